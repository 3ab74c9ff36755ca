package guest

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
)

// PythonVariable names the interpreter, as --python does.
const PythonVariable = "TENSORTOP_PYTHON"

// FindPython returns the interpreter for a file in that folder: the one that was named, else
// the active environment's, else that of a .venv in or above the folder, else the PATH's.
// With no file the folder is "", since listing devices must not run a program that happens to lie nearby.
func FindPython(folder string) (string, error) {
	if named := os.Getenv(PythonVariable); named != "" {
		if python := firstProgram(append(pythonsIn(named), named)); python != "" {
			return python, nil
		}
		return "", &Error{kindMissing, fmt.Sprintf("there is no Python at %s; give --python or %s the path of an interpreter, or of its environment", named, PythonVariable)}
	}
	tried := slices.Concat(pythonsIn(os.Getenv("VIRTUAL_ENV")), pythonsIn(os.Getenv("CONDA_PREFIX")))
	for dir, _ := filepath.Abs(folder); folder != ""; dir = filepath.Dir(dir) {
		tried = append(tried, pythonsIn(filepath.Join(dir, ".venv"))...)
		if dir == filepath.Dir(dir) {
			break
		}
	}
	onPath := []string{"python3", "python"}
	if runtime.GOOS == "windows" {
		slices.Reverse(onPath) // there python3 is mostly a stub that opens the store
	}
	if python := firstProgram(append(tried, onPath...)); python != "" {
		return python, nil
	}
	return "", &Error{kindMissing, "Python was not found: no environment is active, there is no .venv, and python3 is not on the PATH; install Python 3.10 or later, or name it with --python"}
}

func pythonsIn(environment string) []string {
	if environment == "" {
		return nil
	}
	return []string{filepath.Join(environment, "bin", "python"), filepath.Join(environment, "Scripts", "python.exe"), filepath.Join(environment, "python.exe")}
}

// firstProgram follows no link: an environment's interpreter is one, and knows its packages by where it is.
func firstProgram(names []string) string {
	for _, name := range names {
		if found, err := exec.LookPath(name); err == nil {
			if absolute, err := filepath.Abs(found); err == nil {
				return absolute
			}
		}
	}
	return ""
}

// command runs what [sendOwnCode] writes to its input. With no threads, each library chooses its own.
func command(python string, threads int) *exec.Cmd {
	cmd := exec.Command(python, "-c", "import sys; exec(eval(sys.stdin.readline())) # tensortop guest")
	// Whether glibc gives freed pages back, and so faults them in again on every call,
	// depends on all that a process has allocated before. Two versions must not differ by that.
	defaults := []string{"MALLOC_MMAP_THRESHOLD_=33554432", "MALLOC_TRIM_THRESHOLD_=1073741824"}
	cmd.Env = slices.Concat(defaults, os.Environ(), []string{"MPLBACKEND=Agg", "PYTHONWARNINGS=ignore", "NO_COLOR=1"})
	if threads > 0 {
		for _, library := range []string{"OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM"} {
			cmd.Env = append(cmd.Env, fmt.Sprintf("%s_THREADS=%d", library, threads))
		}
	}
	return cmd
}

// sendOwnCode has a new interpreter run that module's serve.
func sendOwnCode(w io.Writer, module string) error {
	files := ownFiles("python")
	if _, err := fmt.Fprintln(w, strconv.QuoteToASCII(files["bootstrap.py"])); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(map[string]any{"module": module, "files": files})
}

// Interpreted reports whether Triton's kernels run under its interpreter, which shows results and not speed.
func (r Runtime) Interpreted() bool {
	return slices.Contains(r.Modules, "triton") && (r.GPU == nil || os.Getenv("TRITON_INTERPRET") == "1")
}

// environment must be set before the modules are imported.
func (r Runtime) environment() map[string]string {
	if r.Interpreted() {
		return map[string]string{"TRITON_INTERPRET": "1"}
	}
	return map[string]string{}
}
