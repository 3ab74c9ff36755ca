// Package toolchain runs the C, C++ and CUDA compilers, and the go command, never through a shell.
//
// Start with [Job.Run], which builds a shared library.
package toolchain

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tensortop/tensortop/internal/toolkit"
)

// Dialect says which compiler a file needs. One links the objects of those before it.
type Dialect int

// The dialects.
const (
	C Dialect = iota
	CXX
	CUDA
)

// Missing is the error of a compiler that is not installed. It says what to install.
type Missing string

func (m Missing) Error() string { return string(m) }

// compiler is a command, such as "cc" or "ccache gcc".
type compiler struct {
	dialect Dialect
	command []string
	// system is the GOOS that it builds for. Flags follow it, so that any system's can be tested on another.
	system string
}

func find(d Dialect) (compiler, error) {
	variable, title, names := "CC", "C", []string{"cc", "gcc", "clang"}
	switch d {
	case CXX:
		variable, title, names = "CXX", "C++", []string{"c++", "g++", "clang++"}
	case CUDA:
		variable, title, names = "CUDACXX", "CUDA", toolkit.Programs("nvcc", "")
	case C:
	}
	if chosen := strings.TrimSpace(os.Getenv(variable)); chosen != "" {
		for _, command := range [][]string{{chosen}, strings.Fields(chosen)} {
			if path, err := absoluteProgram(command[0]); err == nil {
				return compiler{d, append([]string{path}, command[1:]...), runtime.GOOS}, nil
			}
		}
		return compiler{}, Missing(fmt.Sprintf("the %s compiler %q, named by $%s, was not found; correct or unset %s, or %s", title, chosen, variable, variable, advice(d)))
	}
	for _, name := range names {
		if path, err := absoluteProgram(name); err == nil {
			return compiler{d, []string{path}, runtime.GOOS}, nil
		}
	}
	return compiler{}, Missing(fmt.Sprintf("no %s compiler was found; %s, or set $%s", title, advice(d), variable))
}

func advice(d Dialect) string {
	switch {
	case d == CUDA:
		return "install nvcc from the CUDA toolkit (conda install -c conda-forge cuda-nvcc)"
	case runtime.GOOS == "darwin":
		return "install clang (xcode-select --install)"
	case runtime.GOOS == "windows":
		return "install gcc from MSYS2, or LLVM's clang"
	case d == CXX:
		return "install g++ or clang (apt install g++, dnf install gcc-c++)"
	}
	return "install gcc or clang (apt install gcc, dnf install gcc)"
}

// Identity names the compiler that a dialect would get, for keying a cache.
func Identity(d Dialect) (string, error) {
	c, err := find(d)
	return strings.Join(c.command, " "), err
}

// optionalFlags are flags that some compilers lack. Of each list, the first that is accepted is used.
func (c compiler) optionalFlags() [][]string {
	flags := [][]string{
		{"-march=native", "-mcpu=native"},
		// Without it, two versions of a C++ file share their statics.
		{"-fno-gnu-unique"},
	}
	// With it, a huge local array faults at the stack's end and cannot step over it.
	// Windows has that by default, and there the flag crashes GCC 8 to 12.2.
	if c.system != "windows" {
		flags = append(flags, []string{"-fstack-clash-protection"})
	}
	return flags
}

// accepted remembers which of optionalFlags each compiler takes.
var accepted sync.Map

func (c compiler) acceptedFlags(ctx context.Context, j *Job) []string {
	key := strings.Join(c.command, " ")
	if flags, ok := accepted.Load(key); ok {
		return flags.([]string)
	}
	var flags []string
	for _, choices := range c.optionalFlags() {
		flags = append(flags, choices[0])
	}
	if !c.accepts(ctx, j, flags...) {
		flags = nil
		for _, choices := range c.optionalFlags() {
			if i := slices.IndexFunc(choices, func(flag string) bool { return c.accepts(ctx, j, flag) }); i >= 0 {
				flags = append(flags, choices[i])
			}
		}
	}
	if ctx.Err() == nil {
		accepted.Store(key, flags)
	}
	return flags
}

func (c compiler) accepts(ctx context.Context, j *Job, flags ...string) bool {
	cmd := j.command(ctx, c, slices.Concat(flags, []string{"-Werror", "-fsyntax-only", "-x", "c", "-"}))
	cmd.Stdin = strings.NewReader("int x;\n")
	return runWithChildren(cmd) == nil
}

func absoluteProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}
