// Package kernels holds the one set of kernel sources that OpenCL, CUDA and Metal
// share, and decides which of them to launch for a case, and how.
//
// Start with [Tuning.Plan]. A new family of ops needs its source in src, a file
// that plans it and lists its builds, and a row in planners; go generate then
// writes their PTX.
package kernels

import (
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

//go:generate go run ./generate ptx

//go:embed src ptx
var files embed.FS

// The compute capabilities that PTX is built for. A driver translates it for any later card.
const (
	// SM50 is the oldest that CUDA 12 knows.
	SM50 = 50
	// SM80 is the first to have mma.m16n8k16, cp.async and a conversion to bf16.
	SM80 = 80
)

// Module is one source file built with one set of parameters.
type Module struct {
	// Name tells the builds apart, and names the PTX file.
	Name string
	// Threads is the size of a group, the same for every launch.
	Threads int
	// Capability is the compute capability that the build needs, and 0 if any card will do.
	Capability int
	// SharedBytes is the dynamic shared memory of each group.
	SharedBytes int

	file    string
	defines string
}

// module takes macros as NAME or NAME=VALUE.
func module(name, file string, threads int, macros ...string) Module {
	var defines strings.Builder
	for _, macro := range append(macros, define("THREADS", threads)) {
		fmt.Fprintf(&defines, "#define %s\n", strings.Replace(macro, "=", " ", 1))
	}
	return Module{Name: name, Threads: threads, file: file, defines: defines.String()}
}

func define(name string, value any) string { return fmt.Sprintf("%s=%v", name, value) }

// Source returns text that compiles as CUDA C++ and, unless it is for tensor cores, as OpenCL C.
func (m Module) Source() string {
	if strings.HasPrefix(m.file, "mma_") {
		return m.sourceAfter("mma.h")
	}
	return m.sourceAfter("prelude.h", "elements.h")
}

// MetalSource returns text that compiles as Metal's language.
func (m Module) MetalSource() string { return m.sourceAfter("metal.h", "prelude.h", "elements.h") }

func (m Module) sourceAfter(headers ...string) string {
	source := m.defines
	for _, name := range append(headers, m.file) {
		body, err := files.ReadFile("src/" + name)
		if err != nil {
			panic(err)
		}
		source += fmt.Sprintf("#line 1 %q\n%s", name, body)
	}
	return source
}

// PTX returns the module as NVRTC built it. Only those of [Embedded] have any.
func (m Module) PTX() ([]byte, error) { return files.ReadFile("ptx/" + m.Name + ".ptx") }

// Hold is the CUDA kernel that keeps a stream waiting. Its entry has the module's name.
func Hold() Module { return module("hold", "hold.h", 1) }

// SelfTest is the kernel on which a Metal device proves itself. Its entry has the module's name.
func SelfTest() Module { return module("selftest", "selftest.h", 64, "F16") }

// Embedded lists every module that a CUDA card of one of those compute capabilities may be asked to load.
func Embedded(capabilities ...int) (modules []Module) {
	for _, capability := range capabilities {
		for _, m := range ForNVIDIA(1).WithCapability(capability).modules() {
			if !slices.Contains(modules, m) {
				modules = append(modules, m)
			}
		}
	}
	return modules
}

// modules may list one twice.
func (t Tuning) modules() []Module {
	modules := append(t.tensorCoreModules(), Hold(), t.probeModule(), t.activationModule("copy", tensor.F32))
	for _, family := range slices.Sorted(maps.Keys(planners)) {
		for _, dtype := range dtypes {
			modules = append(modules, planners[family].modules(t, dtype)...)
		}
	}
	return modules
}
