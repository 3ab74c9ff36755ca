// Package demo is one matmul at each step of being tuned, mistakes included.
// Each folder under steps has a kernel file that watch takes as it stands. They are
// compiled in, so the demo needs no compiler. Start with [Steps].
package demo

import (
	"cmp"
	"embed"
	"fmt"
	"runtime"
	"strings"

	"github.com/klauspost/cpuid/v2"

	columns "github.com/tensortop/tensortop/engine/internal/demo/steps/columns"
	hasty "github.com/tensortop/tensortop/engine/internal/demo/steps/hasty"
	naive "github.com/tensortop/tensortop/engine/internal/demo/steps/naive"
	reordered "github.com/tensortop/tensortop/engine/internal/demo/steps/reordered"
	tiled "github.com/tensortop/tensortop/engine/internal/demo/steps/tiled"
	"github.com/tensortop/tensortop/tensor"
)

// Case is what the steps are raced on.
const Case = op + ":256"

// KernelFile is the name of every step's Go file.
const KernelFile = "matmul.go"

// op is what every step computes.
const op = "matmul"

// widestTile divides every size that the steps can take.
const widestTile = 16

//go:embed steps
var sources embed.FS

// Step is one version of the matmul. It is a [tensor.Backend].
type Step struct {
	Name, Caption string
	matmul        func(a, b, c []float32, m, k, n int)
	// assembly names a second source file, if there is one.
	assembly string
}

// Steps lists the versions in order. The last needs AVX2 or NEON, and is left out without.
func Steps() []Step {
	steps := []Step{
		{Name: "naive", matmul: naive.Run, Caption: "Start from the textbook triple loop."},
		{Name: "reordered", matmul: reordered.Run, Caption: "Swap two loops, so that memory is read in order."},
		{Name: "columns", matmul: columns.Run, Caption: "A guess: go down the columns instead. Is it better?"},
		{Name: "hasty", matmul: hasty.Run, Caption: "Keep a tile of sums in registers, with an off-by-one."},
		{Name: "tiled", matmul: tiled.Run, Caption: "Fix the loop's bound, and the tile gets its time."},
	}
	return append(steps, simdSteps()...)
}

// File is one of a step's sources.
type File struct{ Name, Text string }

// Files returns the step's kernel file, and then its assembly if it has any.
func (s Step) Files() (files []File) {
	for _, name := range []string{KernelFile, s.assembly} {
		if name != "" {
			text, _ := sources.ReadFile("steps/" + s.Name + "/" + name) // it was compiled from them
			files = append(files, File{name, strings.ReplaceAll(string(text), "\r\n", "\n")})
		}
	}
	return files
}

// Device implements [tensor.Backend].
func (s Step) Device() tensor.Device {
	return tensor.Device{Name: cmp.Or(cpuid.CPU.BrandName, runtime.GOARCH), Kind: tensor.CPU, Detail: "Go", Threads: 1}
}

// Supports implements [tensor.Backend].
func (s Step) Supports(c tensor.Case) error {
	if c.Op.Name != op {
		return fmt.Errorf("%w: the demo's kernel is a %s", tensor.ErrUnsupported, op)
	}
	for _, size := range c.Sizes {
		if size.Value == 0 || size.Value%widestTile != 0 {
			return fmt.Errorf("%w: the demo's kernel needs multiples of %d", tensor.ErrUnsupported, widestTile)
		}
	}
	return nil
}

// Prepare implements [tensor.Backend].
func (s Step) Prepare(p *tensor.Problem) (tensor.Kernel, error) {
	if err := s.Supports(p.Case); err != nil {
		return nil, err
	}
	a, b, c := p.Tensors[0].F32(), p.Tensors[1].F32(), p.Tensors[2].F32()
	m, k, n := p.Size("m"), p.Size("k"), p.Size("n")
	return kernel(func() { s.matmul(a, b, c, m, k, n) }), nil
}

// Close implements [tensor.Backend].
func (s Step) Close() error { return nil }

type kernel func()

func (k kernel) Run(calls int) error {
	for range calls {
		k()
	}
	return nil
}

func (kernel) Rest()           {}
func (kernel) Reserved() int64 { return 0 }
func (kernel) Close() error    { return nil }
