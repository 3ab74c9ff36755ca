package kernelfile_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/testenv"
)

const (
	inLibrary   = "// tensortop: library build/libk.so\n"
	declaresRun = "void run(const float *x, float *y, int n);\n"
)

// link is the user's own build. It makes a shared library of some text, in a project's build folder.
func link(t *testing.T, project, library, source, text string, flags ...string) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the flags are those of Linux")
	}
	writeIn(t, project, source, text, filepath.Join("build", filepath.Dir(library), ".made"), "")
	compiler := testenv.Program(t, map[string]string{".c": "cc", ".cpp": "c++"}[filepath.Ext(source)])
	cmd := exec.CommandContext(t.Context(), compiler, append([]string{"-shared", "-fPIC", "-g", source, "-o", filepath.Join("build", library)}, flags...)...)
	cmd.Dir = project
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

// Both versions are in this one process, as they are in a race's worker.
func TestTwoVersionsOfALibraryShareNothing(t *testing.T) {
	t.Parallel()
	for name, runPath := range map[string]string{"relative": "$ORIGIN/../dep", "absolute": "PROJECT/build/dep"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			project := realFolder(t)
			path := writeIn(t, project, "k.h", relu+"// tensortop: library build/lib/libk.so\n"+declaresRun)
			var versions []*kernelfile.File
			for _, digit := range []string{"1", "2"} {
				link(t, project, "dep/d.so", "d.c", "int hundreds(void) { return "+digit+"00; }")
				link(t, project, "lib/libk.so.1.0", "k.cpp", `extern "C" int hundreds();
					inline int &tens() { static int n = `+digit+`0; return n; }
					extern "C" `+writing("hundreds() + tens()++ + "+digit),
					"-Wl,-soname,libk.so.1", "-Lbuild/dep", "-l:d.so", "-Wl,-rpath,"+strings.Replace(runPath, "PROJECT", project, 1))
				_ = os.Symlink("libk.so.1.0", filepath.Join(project, "build/lib/libk.so.1")) // there the second time
				_ = os.Symlink("libk.so.1", filepath.Join(project, "build/lib/libk.so"))
				versions = append(versions, read(t, path))
			}
			if !slices.Contains(versions[0].Dependencies(), filepath.Join(project, "build/dep/d.so")) {
				t.Errorf("would watch only %v", versions[0].Dependencies())
			}
			if err := os.RemoveAll(filepath.Join(project, "build")); err != nil {
				t.Fatal(err)
			}
			first, second, again := build(t, versions[0], nil), build(t, versions[1], nil), build(t, versions[0], nil)
			if got := []float32{written(t, first), written(t, second), written(t, again)}; !slices.Equal(got, []float32{111, 222, 111}) {
				t.Errorf("got %v", got)
			}
			if first.Digest != again.Digest || first.Digest == second.Digest {
				t.Errorf("the digests are %s, %s and %s", first.Digest, second.Digest, again.Digest)
			}
		})
	}
}

func TestWaysToCallALibrary(t *testing.T) {
	t.Parallel()
	project := realFolder(t)
	link(t, project, "libk.so", "all.cpp", `extern "C" `+writing("1")+"namespace nn { void scaled(float *y, double by) { y[0] = by; } }"+
		`extern "C" void step(float *y) { y[0] = 5; }`)
	for name, c := range map[string]struct {
		file, text string
		want       float32
	}{
		"undeclared":        {"a.h", "", 1},
		"in a namespace":    {"b.hpp", "// tensortop: call nn::scaled(y, 2)\nnamespace nn { void scaled(float *y, double by); }", 2},
		"a tuned argument":  {"c.hpp", "// tensortop: tune BY = 3, 4\n// tensortop: call nn::scaled(y, BY)\nnamespace nn { void scaled(float *y, double by); }", 3},
		"through own code":  {"d.c", "// tensortop: call f(y)\n" + declaresRun + "static void f(float *y) { run(y, y, 1); y[0] += 3; }", 4},
		"named as in libc":  {"f.h", "// tensortop: call step(y)\nvoid step(float *y);", 5},
		"in its own source": {"e.c", writing("99"), 1},
	} {
		if got := written(t, build(t, read(t, writeIn(t, project, c.file, relu+inLibrary+c.text)), nil)); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	// Only directives can make a version of a library's own source.
	before := read(t, filepath.Join(project, "e.c"))
	edited := read(t, writeIn(t, project, "e.c", "\n"+relu+inLibrary+writing("98")))
	resized := read(t, writeIn(t, project, "e.c", relu+inLibrary+"// tensortop: shape 8\n"+writing("98")))
	if before.Fingerprint() != edited.Fingerprint() || before.Fingerprint() == resized.Fingerprint() {
		t.Error("a fingerprint must follow the directives, and not the code")
	}
	if err := os.Chtimes(resized.Path, time.Time{}, time.Now().Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	wantAll(t, strings.Join(build(t, read(t, resized.Path), nil).Warnings, "\n"), "e.c was saved after build/libk.so was built")
	// A file that borrows directives is built from its own code.
	plain, err := kernelfile.ReadBorrowing(t.Context(), writeIn(t, project, "plain.c", writing("7")), before)
	if err != nil || written(t, build(t, plain, nil)) != 7 {
		t.Errorf("a borrower ran the library: %v", err)
	}
}

func TestMistakesWithALibrary(t *testing.T) {
	t.Parallel()
	project := realFolder(t)
	link(t, project, "libk.so", "all.cpp", `extern "C" void rum() {} extern "C" void alpha() {} void mangled(float *y) {}`)
	writeIn(t, project, "build/libk.a", "!<arch>\n", "build/k.dll", "MZ")
	for _, c := range []struct{ file, text, says string }{
		{"k.h", inLibrary + declaresRun, "build/libk.so has no function called run. It exports rum, alpha, mangled."},
		{"k.h", inLibrary + "// tensortop: call mangled(y)\nvoid mangled(float *);", `as a C++ function; mark it extern "C"`},
		{"k.hpp", inLibrary + "// tensortop: call alpha()\nvoid alpha();", "as C where this is C++"},
		{"k.h", inLibrary + "// tensortop: call alpha(y)\n", "alpha is not declared"},
		{"k.c", inLibrary + reluBody, "nothing in build/libk.so would be timed"},
		{"k.h", inLibrary + "// tensortop: tune TILE = 4, 8\n// tensortop: call alpha()\n#define TILE 4\nvoid alpha();", "TILE cannot be tuned, since build/libk.so is already built"},
		{"k.h", "// tensortop: library build/libq.so\n", "k.h:3: cannot use build/libq.so: there is no such file; build it first"},
		{"k.h", "// tensortop: library build/libk.a\n", "no shared library"},
		{"k.h", "// tensortop: library build/k.dll\n", "built for windows"},
		{"k.h", "// tensortop: library build\n", "not a plain file"},
		{"k.cl", inLibrary + "// tensortop: grid n\n__kernel " + reluBody, "cannot be launched"},
		{"k.rs", `extern "C" fn run() {}`, "needs a line that names the library"},
		{"k.rs", inLibrary + "// tensortop: call alpha(x)\nextern \"C\" fn alpha(x: &[f32]) {}", "only pointers and plain numbers"},
		{"k.zig", inLibrary + "// tensortop: call alpha(x)\nexport fn alpha(x: [*]const f64) void {}", "takes x as double *, but x is f32"},
	} {
		wantAll(t, mistakeIn(t, writeIn(t, project, c.file, relu+c.text)).Message, c.says)
	}
	commit(t, project)
	if mistake := mistakeIn(t, "HEAD:"+filepath.Join(project, "k.zig")); !kernelfile.IsBadInput(mistake) || !strings.Contains(mistake.Message, "git worktree add") {
		t.Errorf("a revision gave %v", mistake)
	}
}

func TestALibraryMayHoldTheReferenceAndItsCrashHasALine(t *testing.T) {
	t.Parallel()
	project := realFolder(t)
	link(t, project, "libk.so", "k.c", reluBody+strings.Replace(reluBody, "run", "plain", 1)+"void crash(void) {\n*(volatile int *)0 = 1;\n}\n")
	const declared = copyOp + inLibrary + declaresRun + "void plain(const float *, float *, int);\nvoid crash(void);\n// tensortop: reference plain(x, y, n)\n"
	wantRight(t, writeIn(t, project, "k.h", declared))
	if r := measure(t, writeIn(t, project, "k.h", declared+"// tensortop: call crash()\n")); r.Status == engine.OK || !strings.Contains(r.Error, "crashed at k.c:4") {
		t.Errorf("%s: %s", r.Status, r.Error)
	}
}

// CI need not have Rust.
func TestTheRustExample(t *testing.T) {
	t.Parallel()
	home, _ := os.UserHomeDir()
	rustc, err := exec.LookPath("rustc")
	if err != nil {
		rustc, err = exec.LookPath(filepath.Join(home, ".cargo", "bin", "rustc"))
	}
	if err != nil || runtime.GOOS != "linux" || exec.CommandContext(t.Context(), rustc, "--version").Run() != nil {
		t.Skip("this needs rustc, on Linux")
	}
	project := t.TempDir()
	source := filepath.Join(project, "src", "lib.rs")
	if err := errors.Join(os.CopyFS(filepath.Dir(source), os.DirFS(examples+"/rust/src")), os.MkdirAll(filepath.Join(project, "target", "release"), 0o700)); err != nil {
		t.Fatal(err)
	}
	library := filepath.Join(project, "target", "release", "librmsnorm.so")
	if out, err := exec.CommandContext(t.Context(), rustc, "--edition=2021", "--crate-type=cdylib", "-O", "-Dwarnings", source, "-o", library).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	wantFlawless(t, source)
}
