// Package toolkit finds the libraries, headers and programs of NVIDIA's CUDA toolkit. Start with [Library.Open] or [Programs].
package toolkit

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tensortop/tensortop/internal/dynlib"
)

// The major versions of the CUDA toolkit whose libraries can be used.
const oldestMajor, newestMajor = 12, 13

// oldestCapabilityOf13 is the compute capability below which CUDA 13 has no code.
const oldestCapabilityOf13 = 75

// NewestMajor is the newest version of the toolkit that serves a card of that compute capability,
// under a driver of that major version. With 0 for the driver, any will do.
func NewestMajor(driverMajor, capability int) int {
	if capability < oldestCapabilityOf13 {
		return oldestMajor
	}
	return cmp.Or(driverMajor, newestMajor)
}

// Library names one library of NVIDIA's CUDA toolkit.
type Library struct {
	// Unix and Windows are file names, with %d for the major version.
	Unix, Windows string
	// UnixHelper and WindowsHelper match the library that this one expects the
	// system's loader to find. It is loaded first, from the same folder.
	UnixHelper, WindowsHelper string
}

// Open loads the newest version up to a major one, which [NewestMajor] gives.
// It asks the system's loader, then looks where the toolkit, conda and pip install.
func (l Library) Open(newest int) (*dynlib.Library, error) {
	file, helper := l.Unix, l.UnixHelper
	if runtime.GOOS == "windows" {
		file, helper = l.Windows, l.WindowsHelper
	}
	var names []string
	for major := newest; major >= oldestMajor; major-- {
		names = append(names, fmt.Sprintf(file, major))
	}
	lib, err := dynlib.Open(names...)
	if err == nil {
		return lib, nil
	}
	for _, dir := range libraryDirs() {
		for _, name := range names {
			path := filepath.Join(dir, name)
			if _, missing := os.Stat(path); missing != nil {
				continue
			}
			for _, helperPath := range matches(dir, helper) {
				_, _ = dynlib.Open(helperPath) // If it was needed, the library itself will say so.
			}
			if lib, err = dynlib.Open(path); err == nil {
				return lib, nil
			}
		}
	}
	return nil, err
}

// Includes returns the folders of headers that were installed along with a library.
func Includes(lib *dynlib.Library) []string {
	roots := installRoots()
	if filepath.IsAbs(lib.Path) {
		above := filepath.Dir(filepath.Dir(lib.Path))
		roots = slices.Insert(roots, 0, above, filepath.Join(filepath.Dir(above), "cuda_runtime"))
	}
	for _, root := range roots {
		for _, pattern := range []string{"include/cuda_fp16.h", "targets/*/include/cuda_fp16.h", "lib*/python3*/*-packages/nvidia/*/include/cuda_fp16.h"} {
			if headers := matches(root, pattern); len(headers) > 0 {
				dir := filepath.Dir(headers[0])
				// pip puts each of NVIDIA's packages in a folder of its own.
				packages := filepath.Dir(filepath.Dir(dir))
				return slices.Concat([]string{dir}, matches(dir, "cccl"), matches(packages, "cuda_nvcc/include"), matches(packages, "cuda_cccl/include"), matches(packages, "curand/include"))
			}
		}
	}
	return nil
}

// installRoots lists installation prefixes, those that the user chose first.
func installRoots() []string {
	var roots []string
	for _, name := range []string{"CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"} {
		if root := os.Getenv(name); filepath.IsAbs(root) {
			roots = append(roots, root)
		}
	}
	for _, program := range []string{os.Getenv("CUDACXX"), "nvcc", "python3", "python"} {
		if path, err := exec.LookPath(program); err == nil {
			if strings.HasPrefix(program, "python") {
				path = behindShim(path)
			}
			roots = append(roots, filepath.Dir(filepath.Dir(path)), filepath.Dir(path))
		}
	}
	if home, err := os.UserHomeDir(); err == nil {
		roots = append(roots, filepath.Join(home, ".local"))
	}
	if runtime.GOOS == "windows" {
		return roots
	}
	return slices.Concat(roots, matches("/usr/local", "cuda*"), []string{"/opt/cuda", "/opt/conda", "/usr/local"})
}

// shimmed remembers the interpreter behind each shim, since asking starts it.
var shimmed sync.Map

// behindShim returns the interpreter that a shim of pyenv, asdf or mise would start, and any other path as it is.
func behindShim(python string) string {
	if filepath.Base(filepath.Dir(python)) != "shims" {
		return python
	}
	ask, _ := shimmed.LoadOrStore(python, sync.OnceValue(func() string {
		// With -I, no module of the working folder is imported.
		output, _ := exec.Command(python, "-I", "-c", "import sys; print(sys.executable)").Output() // a shim with no version set prints nothing
		return cmp.Or(strings.TrimSpace(string(output)), python)
	}))
	return ask.(func() string)()
}

func libraryDirs() []string {
	patterns := []string{"lib64", "lib", "lib*/python3*/*-packages/nvidia/*/lib"}
	if runtime.GOOS == "windows" {
		patterns = []string{"bin/x64", "bin", "Library/bin", "Lib/site-packages/torch/lib", "Lib/site-packages/nvidia/*/bin", "Lib/site-packages/nvidia/*/bin/x86_64"}
	}
	var dirs []string
	for _, root := range installRoots() {
		for _, pattern := range patterns {
			dirs = append(dirs, matches(root, pattern)...)
		}
	}
	return dirs
}

// matches globs below a folder whose own name is taken literally.
func matches(dir, pattern string) []string {
	paths, _ := fs.Glob(os.DirFS(dir), pattern) // Only a malformed pattern is an error.
	for i, path := range paths {
		paths[i] = filepath.Join(dir, path)
	}
	return paths
}
