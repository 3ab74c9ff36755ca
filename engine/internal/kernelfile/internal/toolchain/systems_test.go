package toolchain

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func jobWith(t *testing.T, flags ...string) *Job {
	dir := t.TempDir()
	return &Job{Dir: dir, Temp: dir, Output: filepath.Join(dir, "k.out"), Flags: flags}
}

func put(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

// With -###, Clang prints the linker's command for any target, and runs nothing.
func TestTheMathLibraryIsLinkedOnlyWhereThereIsOne(t *testing.T) {
	clang := testenv.Program(t, "clang")
	for _, c := range []struct {
		system, target, flag string
		want                 bool
	}{
		{"linux", "x86_64-linux-gnu", "-O2", true},
		{"darwin", "arm64-apple-macos13", "-O2", true},
		{"windows", "x86_64-pc-windows-msvc", "-O2", false},
		{"windows", "x86_64-pc-windows-msvc", "-lm", false},
		{"windows", "x86_64-w64-mingw32", "-O2", false},
	} {
		j := jobWith(t, c.flag)
		put(t, filepath.Join(j.Dir, "k.o"), "")
		log, err := j.linkWith(t.Context(), compiler{C, []string{clang, "-###", "--target=" + c.target}, c.system}, []string{"k.o"})
		if got := strings.Contains(log, `"-lm"`) || strings.Contains(log, `"m.lib"`); err != nil || got != c.want || !strings.Contains(log, `"k.o"`) {
			t.Errorf("%s with %s: %v\n%s", c.target, c.flag, err, log)
		}
	}
	if flags := (compiler{dialect: CUDA, system: "windows"}).forLinking([]string{"-Llib"}); !slices.Equal(flags, []string{"-Llib"}) {
		t.Errorf("nvcc on Windows gets %v", flags)
	}
}

// appleClang refuses -fopenmp in its driver, as Apple's does.
const appleClang = `#!/bin/sh
for flag; do
	case "$before $flag" in "-Xpreprocessor -fopenmp") ;; *" -fopenmp") echo "clang: error: unsupported option '-fopenmp'"; exit 1;; esac
	before=$flag
done
exec clang "$@"
`

func TestApplesClangGetsOpenMPFromHomebrew(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in needs a shell, and a machine without Homebrew")
	}
	clang, j, brew := testenv.Program(t, "clang"), jobWith(t, "-fopenmp"), t.TempDir()
	apple := compiler{C, []string{filepath.Join(j.Dir, "cc")}, "darwin"}
	put(t, apple.command[0], appleClang)
	put(t, filepath.Join(j.Dir, "k.c"), "#include <omp.h>\nvoid f(int *y) {\n#pragma omp parallel\n*y = FROM_HOMEBREW;\n}\n")
	t.Setenv("CONDA_PREFIX", "")
	t.Setenv("HOMEBREW_PREFIX", brew)
	if _, err := j.compileWith(t.Context(), apple, "k.c", "-S"); !errors.As(err, new(Missing)) || !strings.Contains(err.Error(), "brew install libomp") {
		t.Errorf("without libomp: %v", err)
	}
	put(t, filepath.Join(brew, "opt/libomp/include/omp.h"), "#define FROM_HOMEBREW 1\n")
	put(t, filepath.Join(brew, "opt/libomp/lib/libomp.dylib"), "")
	if code, err := j.compileWith(t.Context(), apple, "k.c", "-S", "-g0", "-o", "-"); err != nil || !strings.Contains(code, "__kmpc_fork_call") {
		t.Errorf("the pragma was ignored: %v\n%s", err, code)
	}
	apple.command = append(apple.command, "-###", "--target=arm64-apple-macos13")
	put(t, filepath.Join(j.Dir, "k.o"), "")
	log, err := j.linkWith(t.Context(), apple, []string{"k.o"})
	if lib := filepath.Join(brew, "opt/libomp/lib"); err != nil || !strings.Contains(log, `"-lomp"`) || !strings.Contains(log, `"-rpath" "`+lib+`"`) {
		t.Errorf("libomp is not linked: %v\n%s", err, log)
	}
	if flags, err := j.flagsFor(t.Context(), compiler{C, []string{clang}, "darwin"}); err != nil || !slices.Equal(flags, j.Flags) {
		t.Errorf("LLVM's own clang gets %v, %v", flags, err)
	}
}
