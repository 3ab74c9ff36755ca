package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/testenv"
)

func git(t *testing.T, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
}

// onBranch commits the files to main in a new repository, and starts a branch there.
func onBranch(t *testing.T, files map[string]string) {
	testenv.Program(t, "cc")
	testenv.Program(t, "git")
	inSandbox(t)
	writeFile(t, "config/tensortop/config.toml", "min-time = '0s'")
	git(t, "init", "-q", "-b", "main", "repo")
	t.Chdir("repo")
	commit(t, files)
	git(t, "checkout", "-q", "-b", "change")
}

// edit removes a file whose text is empty.
func edit(t *testing.T, files map[string]string) {
	for name, content := range files {
		if writeFile(t, name, content); content == "" {
			_ = os.Remove(name) // it was just written
		}
	}
}

func commit(t *testing.T, files map[string]string) {
	edit(t, files)
	git(t, "add", "-A")
	git(t, "commit", "-q", "-m", "Edit")
}

// gateBrief runs the gate, at a threshold that only the tests' tenfold changes pass.
func gateBrief(t *testing.T, args ...string) outcome {
	return tensortop(t, append([]string{"compare", "--base", "main", "--threshold", "100%"}, args...)...)
}

func verdictsIn(o outcome) string {
	var gate struct {
		Kernels []struct {
			Name, Verdict string
			GateChanges   []engine.GateChange `json:"gate_changes"`
		}
		Unchanged []string
	}
	if err := json.Unmarshal([]byte(o.stdout), &gate); err != nil {
		o.t.Fatalf("%v\n%s%s", err, o.stdout, o.stderr)
	}
	var lines []string
	for _, k := range gate.Kernels {
		lines = append(lines, strings.TrimSuffix(fmt.Sprint(k.Name, " ", k.Verdict, " ", k.GateChanges), " []"))
	}
	return strings.Join(append(lines, fmt.Sprint("unchanged ", gate.Unchanged)), "\n")
}

func TestTheGateJudgesEachChangedKernel(t *testing.T) {
	const licence = "// This file is known again by its long comment, which no other file of the test has, wherever it moves.\n"
	onBranch(t, map[string]string{
		".gitignore": "build/", "include/times.h": "#define TIMES 1\n", "k/header.c": "#include \"../include/times.h\"\n" + reluTimes("TIMES"),
		"k/same.c": reluTimes("1"), "k/wrong.c": reluTimes("0"), "k/unbuilt.c": reluTimes("("), "k/breaks.c": reluTimes("1"),
		"k/before.c": licence + reluTimes("10"), "k/stripped.c": reluTimes("1"), "k/plain.c": "int plain;\n", "other/slower.c": reluTimes("1"),
		"k/gone.c": "// tensortop: op gelu\nvoid run(const float *in, float *out, int length) {}\n",
	})
	// What main has gained since is not the branch's doing.
	git(t, "checkout", "-q", "main")
	commit(t, map[string]string{"k/same.c": reluTimes("0")})
	git(t, "checkout", "-q", "change")
	commit(t, map[string]string{"include/times.h": "#define TIMES 10\n", "k/wrong.c": reluTimes("1"), "k/gone.c": ""})
	edit(t, map[string]string{
		"k/unbuilt.c": reluTimes("1"), "k/breaks.c": reluTimes(")"), "k/before.c": "", "k/sub/after.c": licence + reluTimes("1"), "k/stripped.c": "int x;\n",
		"k/plain.c": "int edited;\n", "k/untracked.c": reluTimes("2"), "k/build/ignored.c": reluTimes("0"), "other/slower.c": reluTimes("10"),
	})
	t.Chdir("k")
	want := `breaks.c failed
header.c slower
gone.c deleted [the kernel is gone]
stripped.c deleted [the directives were removed]
unbuilt.c fixed
wrong.c fixed
untracked.c new
sub/after.c faster
unchanged [same.c]`
	o := gateBrief(t, "-f", "json").expect(exitFailed, `"renamed_from": "before.c"`, `"passed": false`,
		"Failed: 1 failed, 1 slower, 2 deleted, 2 fixed, 1 new, 1 faster, 1 unchanged; the gate changed for 2 kernels")
	if got := verdictsIn(o); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	gateBrief(t, "wrong.c", "same.c", "gone.c").expect(exitOK, "wrong on the base", "Passed: 1 deleted, 1 fixed, 1 unchanged")
	gateBrief(t, "gone.c", "--strict").expect(exitFailed, "! The gate itself changed: ! gone.c: the kernel is gone", "Failed: 1 deleted")
	rows, err := csv.NewReader(strings.NewReader(gateBrief(t, "same.c", "gone.c", "-f", "csv").stdout)).ReadAll()
	if err != nil || len(rows) != 3 || rows[1][3] != "deleted" || rows[2][3] != "unchanged" {
		t.Errorf("got %q, %v", rows, err)
	}
	for path, want := range map[string]string{"build": "holds no kernel file", "plain.c": "is no kernel file", "typo": "is no file or folder", "../..": "outside the repository"} {
		gateBrief(t, "same.c", path).expect(exitBadInput, want)
	}
}

// scaled has a section for each name, each of which multiplies as the reference does.
func scaled(factor string, names ...string) string {
	const body = "(const float *x, float *y, int n) { for (int i = 0; i < n; i++) y[i] = %s * x[i]; }\n"
	source := "// tensortop: size n = 256\n// tensortop: in x f32[n]\n// tensortop: out y f32[n]\n// tensortop: reference plain(x, y, n)\nvoid plain" + fmt.Sprintf(body, factor)
	for _, name := range names {
		source += "// tensortop: kernel " + name + "\nvoid " + name + fmt.Sprintf(body, factor)
	}
	return source
}

func TestAChangeToTheGateFailsStrict(t *testing.T) {
	onBranch(t, map[string]string{"loose.c": reluTimes("1"), "own.c": scaled("2", "first", "second")})
	edit(t, map[string]string{"loose.c": "// tensortop: tolerance 0.5\n" + reluTimes("1"), "own.c": scaled("3", "second")})
	// The old kernel is wrong only by the new reference, so nothing was fixed.
	want := "own.c#first deleted [the kernel is gone]\nown.c#second new [the reference's code or data changed]\nloose.c same [tolerance: none -> 0.5]\nunchanged []"
	if got := verdictsIn(gateBrief(t, "-f", "json").expect(exitOK)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	plain := []string{"compare", "main:loose.c", "loose.c", "--threshold", "100%", "--strict", "-f", "markdown"}
	tensortop(t, plain...).expect(exitFailed, "> [!WARNING]", "> - In loose.c: tolerance: none -&gt; 0.5", "--strict: the gate itself changed")
}

func TestALostRaceFailsStrict(t *testing.T) {
	// No scan of the reference sees what a constructor sets.
	hidden := strings.Replace(scaled("factor", "fast"), "void plain", "float factor;\n__attribute__((constructor)) void start(void) { factor = 2; }\nvoid plain", 1)
	const small = "# tensortop: op relu\n# tensortop: shape 4 4096\ndef run(x):\n    if x.size == -1:\n        raise MemoryError\n    return x.clip(0)\n"
	python := cmp.Or(os.Getenv("TENSORTOP_TEST_PYTHON"), "python3")
	if exec.CommandContext(t.Context(), python, "-c", "import numpy").Run() != nil {
		testenv.Missing(t, "%s has no NumPy; TENSORTOP_TEST_PYTHON may name one that does", python)
	}
	t.Setenv("TENSORTOP_PYTHON", python)
	onBranch(t, map[string]string{"hidden.c": hidden, "large.py": small})
	edit(t, map[string]string{"hidden.c": strings.Replace(hidden, "= 2;", "= 3;", 1), "large.py": strings.Replace(small, "-1", "4096", 1)})
	want := "hidden.c#fast new [it can no longer be raced at custom:256]\nlarge.py same [it can no longer be raced at relu:4096]\nunchanged []"
	if got := verdictsIn(gateBrief(t, "--strict", "-f", "json").expect(exitFailed)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAnUnsureRaceFailsStrictOnlyIfItLooksSlower(t *testing.T) {
	for ratio, fails := range map[float64]bool{0.5: false, 1.02: false, 1.04: true} {
		gate := tuning.Gate{Kernels: []tuning.GateKernel{{Comparisons: []engine.Comparison{{Verdict: engine.VerdictUnsure, Ratio: ratio}}}}}
		if strict, lax := gateExit(gate, true, 0.03), gateExit(gate, false, 0.03); (strict != nil) != fails || lax != nil {
			t.Errorf("at %v, got %v with --strict and %v without", ratio, strict, lax)
		}
	}
}

func TestAReferenceWithACallLineIsNoKernel(t *testing.T) {
	onBranch(t, map[string]string{
		"own.c": strings.Replace(scaled("2", "fast"), "plain(x, y, n)", "ref.c", 1),
		"ref.c": "// tensortop: call twice(n, x, y)\nvoid twice(int n, const float *x, float *y) {}\n",
	})
	edit(t, map[string]string{"forgot.c": "// tensortop: call f(x)\n"})
	if got, want := verdictsIn(gateBrief(t, "-f", "json").expect(exitFailed)), "forgot.c failed\nunchanged [own.c#fast]"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestAKernelInALibraryIsCheckedAloneAndItsTermsCount(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the build's flags are those of Linux")
	}
	source := "// tensortop: library libk.so\n" + reluTimes("1")
	onBranch(t, map[string]string{"k.c": source})
	gateBrief(t).expect(exitFailed, "build it first", "Failed: 1 failed")
	edit(t, map[string]string{"k.c": "// tensortop: tolerance 0.5\n" + source})
	if out, err := exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "k.c", "-o", "libk.so").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	gateBrief(t, "--strict").expect(exitFailed, "tolerance: none -> 0.5", "git has no build of the base's library", "Failed: 1 new")
}

func TestAKernelThatLinksAnObjectIsAlwaysChecked(t *testing.T) {
	onBranch(t, map[string]string{".gitignore": "*.o", "k.c": "// tensortop: flags repeats.o\nint repeats(void);\n" + reluTimes("repeats()")})
	writeFile(t, "repeats.c", "int repeats(void) { return 0; }\n")
	if out, err := exec.CommandContext(t.Context(), "cc", "-c", "-fPIC", "repeats.c").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	gateBrief(t).expect(exitFailed, "Failed: 1 wrong")
}

func TestAKernelThatCannotRunIsNoPass(t *testing.T) {
	onBranch(t, map[string]string{"k.c": reluTimes("1")})
	tensortop(t, "new", "relu", "k.cl").expect(exitOK)
	edit(t, map[string]string{"k.c": "// tensortop: require n < 8\n" + reluTimes("1")})
	gateBrief(t, "--backend", "opencl:99").expect(exitBadInput, "k.c not run requires n < 8", "k.cl not run", "Failed: 2 not run", "could not run here")
}

func TestTheGateEscapesNames(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no file has such a name there")
	}
	onBranch(t, map[string]string{"# a|*b*\n\x1b[2J.c": reluTimes("1"), "=sum.c": reluTimes("1")})
	edit(t, map[string]string{"# a|*b*\n\x1b[2J.c": "#error ``` <img> \x1b[2J\n" + reluTimes("1")})
	for format, want := range map[string]string{"table": `# a|*b*\n\x1b[2J.c failed`, "markdown": `| # a\|\*b\*\\n\\x1b\[2J.c |`, "csv": "'=sum.c"} {
		out := gateBrief(t, "-f", format).expect(exitFailed, want)
		if strings.Contains(out.stdout+out.stderr, "\x1b") {
			t.Errorf("%s has an escape:\n%q", format, out.stdout+out.stderr)
		}
		for line := range strings.Lines(out.stdout) {
			if format == "markdown" && strings.Contains(line, "<img>") && !strings.HasPrefix(line, "      ") {
				t.Errorf("a message is live Markdown: %s", line)
			}
		}
	}
}

// cancelAt ends a context once a word is written.
type cancelAt struct {
	word   string
	cancel func()
}

func (c cancelAt) Write(p []byte) (int, error) {
	if strings.Contains(string(p), c.word) {
		c.cancel()
	}
	return len(p), nil
}

func TestAnInterruptedGateNamesWhatDidNotRun(t *testing.T) {
	onBranch(t, map[string]string{"a.c": reluTimes("1"), "b.c": reluTimes("1")})
	edit(t, map[string]string{"a.c": "", "b.c": reluTimes("2")})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stdout strings.Builder
	code := Main(ctx, []string{"compare", "--base", "main"}, &stdout, cancelAt{"b.c", cancel})
	outcome{t, nil, code, stdout.String(), ""}.expect(exitInterrupted, "b.c not run interrupted", "Interrupted: 1 not run, 1 deleted")
}

// lastStepOfTheRecipe returns a function that runs it in the current folder, with the test binary as tensortop.
func lastStepOfTheRecipe(t *testing.T) func() outcome {
	bash := testenv.Program(t, "bash")
	page, err := os.ReadFile("../../docs/ci.md")
	_, recipe, _ := strings.Cut(string(page), "```yaml\n")
	recipe, _, _ = strings.Cut(recipe, "```")
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Run string } }
	}
	if err != nil || yaml.Unmarshal([]byte(recipe), &workflow) != nil || !strings.Contains(recipe, "fetch-depth: 0") {
		t.Fatalf("cannot read the recipe: %v\n%s", err, recipe)
	}
	steps := workflow.Jobs["kernels"].Steps
	return func() outcome {
		summary, self := filepath.Join(t.TempDir(), "summary.md"), asProcess(t)
		step := exec.CommandContext(t.Context(), bash, "-e", "-c", `tensortop() { "$0" "$@"; }; `+steps[len(steps)-1].Run, self.Path)
		step.Env = append(self.Env, "GITHUB_BASE_REF=main", "GITHUB_STEP_SUMMARY="+summary)
		log, _ := step.CombinedOutput()    // the exit code tells
		written, _ := os.ReadFile(summary) // as does what is missing
		return outcome{t, step.Args, step.ProcessState.ExitCode(), string(written), string(log)}
	}
}

func TestTheCIRecipe(t *testing.T) {
	runStep := lastStepOfTheRecipe(t)
	onBranch(t, map[string]string{"kernels/relu.c": reluTimes("10"), "kernels/other.c": reluTimes("1")})
	commit(t, map[string]string{"kernels/relu.c": reluTimes("1")})
	origin, _ := filepath.Abs(".")
	git(t, "clone", "-q", "--depth", "1", "file://"+filepath.ToSlash(origin), "../runner")
	t.Chdir("../runner")
	git(t, "checkout", "-q", "--detach")
	runStep().expect(exitBadInput, `no revision "origin/main"`, "git fetch origin main:refs/remotes/origin/main", "fetch-depth: 0")
	git(t, "fetch", "-q", "origin", "main:refs/remotes/origin/main")
	runStep().expect(exitBadInput, "too shallow", "git fetch --unshallow")
	git(t, "fetch", "-q", "--unshallow")
	gateBrief(t).expect(exitBadInput, "did you mean origin/main?")
	runStep().expect(exitOK, "**Passed: 1 faster, 1 unchanged**", "| kernels/relu.c | relu:4096 | cpu |")
	commit(t, map[string]string{"kernels/relu.c": reluTimes("100")})
	runStep().expect(exitRegression, "**Failed: 1 slower, 1 unchanged**")
}

func TestASuiteOfKernelFilesIsCheckedAsMarkdown(t *testing.T) {
	testenv.Program(t, "cc")
	inSandbox(t)
	edit(t, map[string]string{"team/all.toml": "cases = ['k/good_one.c', 'k/bad.c']", "team/k/good_one.c": reluTimes("1"), "team/k/bad.c": reluTimes("(")})
	tensortop(t, "check", "team/all.toml", filepath.Join("team", "k", "good_one.c"), "-f", "markdown").
		expect(exitFailed, "**1 ok, 1 failed**", "| case | back end | status |", `good\_one.c | ok |`, "bad.c:4:")
}
