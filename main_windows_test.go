package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/internal/testenv"
)

// These tests run the whole program as a user of Windows would. CI runs them under Wine.

const asProgram = "TENSORTOP_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
	}
	m.Run()
}

// desk is a user's folders.
type desk struct {
	*testing.T
	work, temp  string
	environment []string
}

func newDesk(t *testing.T) *desk {
	home := t.TempDir()
	d := &desk{T: t, work: filepath.Join(home, "my kernels"), temp: filepath.Join(home, "my temp")}
	d.environment = append(os.Environ(), asProgram+"=1", "TMP="+d.temp, "XDG_DATA_HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	d.must(errors.Join(os.Mkdir(d.work, 0o700), os.Mkdir(d.temp, 0o700)))
	return d
}

func (d *desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// write saves a file with Windows' line ends, and returns its path, drive and all.
func (d *desk) write(name, content string) string {
	path := filepath.Join(d.work, name)
	d.must(os.WriteFile(path, []byte(strings.ReplaceAll(content, "\n", "\r\n")), 0o600))
	return path
}

type program struct {
	*desk
	cmd *exec.Cmd
	// printed is stderr, and stdout too unless the test reads that.
	printed *strings.Builder
	ended   chan struct{}
}

func (d *desk) start(stdout *os.File, args ...string) program {
	self, err := os.Executable()
	p := program{d, exec.CommandContext(d.Context(), self, args...), new(strings.Builder), make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = d.work, d.environment, p.printed, p.printed
	if stdout != nil {
		p.cmd.Stdout = stdout
		defer func() { d.must(stdout.Close()) }()
	}
	d.must(cmp.Or(err, p.cmd.Start()))
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // the exit code tells
	}()
	d.Cleanup(func() { <-p.ended })
	return p
}

// expect waits for the program, which must also leave no temporary file.
func (p program) expect(code int, words ...string) {
	p.Helper()
	<-p.ended
	printed := strings.Join(strings.Fields(p.printed.String()), " ")
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.Fatalf("%v exited with %d, want %d:\n%s", p.cmd.Args[1:], got, code, p.printed)
	}
	for _, word := range words {
		if !strings.Contains(printed, word) {
			p.Errorf("%v did not print %q:\n%s", p.cmd.Args[1:], word, p.printed)
		}
	}
	if left, err := os.ReadDir(p.temp); err != nil || len(left) > 0 {
		p.Errorf("%v left %v (%v)", p.cmd.Args[1:], left, err)
	}
}

func (d *desk) run(args ...string) program { return d.start(nil, args...) }

const noWait = "--min-time=0"

func TestDevices(t *testing.T) {
	d := newDesk(t)
	d.environment = append(d.environment, "GOMAXPROCS=1")
	var list struct {
		Devices []struct {
			Backend, Reason string
			Device          struct{ Threads int }
		}
	}
	r, w, err := os.Pipe()
	d.must(err)
	p := d.start(w, "devices", "--format=json")
	d.must(cmp.Or(json.NewDecoder(r).Decode(&list), r.Close()))
	p.expect(0)
	if len(list.Devices) < 5 || list.Devices[0].Backend != "cpu" {
		t.Errorf("got %+v", list)
	}
	for _, row := range list.Devices {
		if strings.Contains(row.Reason, "listing its devices failed") || row.Backend == "cpu" && row.Device.Threads != 1 {
			t.Errorf("got %+v", row)
		}
	}
}

func TestRunAndCheck(t *testing.T) {
	d := newDesk(t)
	d.run("run", "matmul:64", "--backend=cpu,go,gonum", noWait).expect(0, "windows/", "matmul:64x64x64", "GFLOP/s", "gonum")
	d.run("check", "matmul:33", "softmax:7x100:bf16", "--backend=cpu,go").expect(0, "4 ok")
	d.run("run", "matmul:0x", noWait).expect(2)
}

func TestADriveIsNoShapeOrName(t *testing.T) {
	d := newDesk(t)
	suite, data := d.write("mine.toml", "cases = [\n  \"relu:100\",\n]\n"), filepath.Join(d.work, "y.npy")
	d.run("check", suite+":bf16", "--backend=cpu").expect(0, "relu:100:bf16", "1 ok")
	d.run("run", "relu:100", "--backend=cpu", noWait, "--output", data).expect(0)
	d.run("run", "gelu", "--backend=cpu", noWait, "--input", data).expect(0, "gelu:100")
}

func TestSavedRuns(t *testing.T) {
	d := newDesk(t)
	save := func(more ...string) program {
		return d.run(append([]string{"run", "relu:100", "--backend=cpu", noWait, "--save"}, more...)...)
	}
	save("before", "--label=first").expect(0, `runs\before.json`)
	save("before").expect(2, "--force")
	save("before", "--force", "--label=second").expect(0)
	save("nul").expect(2, "cannot name a run")
	d.run("history").expect(0, "before", "second", "relu:100")
	d.run("show", "before", "--format=json").expect(0, `"os": "windows"`, `"status": "ok"`)
	path := filepath.Join(d.work, "elsewhere.json")
	save(path).expect(0)
	d.run("compare", path, "elsewhere.json").expect(0, "relu:100")
}

func TestAClosedPipe(t *testing.T) {
	d := newDesk(t)
	r, w, err := os.Pipe()
	d.must(cmp.Or(err, r.Close()))
	d.start(w, "check", "relu:100", "--backend=cpu").expect(141)
}

type language struct {
	file, compiler string
	// relu does its work that many times, and gives negative inputs that value.
	relu string
	// endless says which process it runs in, and never returns.
	endless string
}

var languageC = language{file: "k.c", compiler: "gcc", relu: `// tensortop: op relu
// tensortop: shape 4096
void run(const float *x, float *y, int n) {
    for (volatile int again = 0; again < %d; again++)
        for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? %d : x[i];
}
`, endless: `// tensortop: op relu
// tensortop: shape 64
#include <process.h>
#include <stdio.h>
void run(const float *x, float *y, int n) {
    FILE *note = fopen("pid", "w");
    fprintf(note, "%d.", _getpid());
    fclose(note);
    for (volatile int forever = 1; forever;) {}
}
`}

var languageGo = language{file: "k.go", compiler: "go", relu: `// tensortop: op relu
// tensortop: shape 4096
package kernel

func Run(x, y []float32, n int) {
	for again := 0; again < %d; again++ {
		for i, value := range x {
			if value < 0 {
				value = %d
			}
			y[i] = value
		}
	}
}
`, endless: `// tensortop: op relu
// tensortop: shape 64
package kernel

import (
	"os"
	"strconv"
)

func Run(x, y []float32, n int) {
	os.WriteFile("pid", []byte(strconv.Itoa(os.Getpid())+"."), 0o600)
	for {
	}
}
`}

func inEachLanguage(t *testing.T, test func(*desk, language)) {
	for _, language := range []language{languageC, languageGo} {
		t.Run(language.file, func(t *testing.T) {
			testenv.Program(t, language.compiler)
			test(newDesk(t), language)
		})
	}
}

// watch returns a function that requires the next verdict, and one that closes the output, which ends the program.
func (d *desk) watch(path string) (await func(verdict string), end func(words ...string)) {
	r, w, err := os.Pipe()
	d.must(err)
	p, lines := d.start(w, "watch", path, "--format=json", "--min-time=100ms"), bufio.NewScanner(r)
	await = func(verdict string) {
		d.Helper()
		if !lines.Scan() || !strings.Contains(lines.Text(), `"verdict":"`+verdict+`"`) {
			d.Fatalf("want %s, got %s", verdict, lines.Text())
		}
	}
	return await, func(words ...string) {
		d.Helper()
		d.must(r.Close())
		p.expect(0, words...)
	}
}

func TestWatchAndCompare(t *testing.T) {
	inEachLanguage(t, func(d *desk, language language) {
		path := d.write(language.file, fmt.Sprintf(language.relu, 100, 0))
		await, end := d.watch(path)
		await("incomparable")
		d.write(language.file, fmt.Sprintf(language.relu, 1, 0))
		await("faster")
		d.write(language.file, fmt.Sprintf(language.relu, 1, 7))
		await("wrong")
		end("the best is v2")

		d.run("history", language.file).expect(0, "@1", "@3")
		d.run("compare", path+"@best", language.file+"@1", "--min-time=100ms").expect(1, "slower")
		d.run("compare", language.file+"@2", path).expect(3, "is 7, wanted 0")
	})
}

// Windows lets no one write to a DLL that is loaded.
func TestAWatchedLibraryCanBeRebuilt(t *testing.T) {
	gcc, d := testenv.Program(t, languageC.compiler), newDesk(t)
	build := func(repeats int) {
		cmd := exec.Command(gcc, "-shared", d.write("k.c", fmt.Sprintf(languageC.relu, repeats, 0)), "-o", filepath.Join(d.work, "k.dll"))
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
	}
	build(100)
	await, end := d.watch(d.write("k.h", `// tensortop: op relu
// tensortop: shape 4096
// tensortop: library k.dll
void run(const float *x, float *y, int n);
`))
	await("incomparable")
	build(1)
	await("faster")
	end("the best is v2")
}

// startEndless returns the process that a kernel runs in, once that is in the middle of a call.
func (d *desk) startEndless(language language) (program, *os.Process) {
	p := d.run("check", d.write(language.file, language.endless), "--timeout=1h")
	for {
		note, _ := os.ReadFile(filepath.Join(d.work, "pid")) // not there yet
		if digits, whole := strings.CutSuffix(string(note), "."); whole {
			pid, _ := strconv.Atoi(digits)
			worker, err := os.FindProcess(pid)
			d.must(err)
			return p, worker
		}
		select {
		case <-p.ended:
			d.Fatalf("the kernel was never called:\n%s", p.printed)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func TestAKilledWorker(t *testing.T) {
	testenv.Program(t, languageC.compiler)
	p, worker := newDesk(t).startEndless(languageC)
	p.must(worker.Kill())
	p.expect(3, "killed by another process")
}

func TestAKilledParentTakesItsKernel(t *testing.T) {
	inEachLanguage(t, func(d *desk, language language) {
		p, kernel := d.startEndless(language)
		d.must(p.cmd.Process.Kill())
		_, err := kernel.Wait()
		d.must(err)
	})
}

func TestAHungKernel(t *testing.T) {
	inEachLanguage(t, func(d *desk, language language) {
		d.run("run", d.write(language.file, language.endless), "--timeout=200ms").expect(3, "hung")
	})
}

func TestMistakesInAGoModuleArePlaced(t *testing.T) {
	testenv.Program(t, languageGo.compiler)
	d := newDesk(t)
	d.must(os.Mkdir(filepath.Join(d.work, "last"), 0o700))
	d.write("go.mod", "module example.com/mine\n\ngo 1.21\n")
	d.write("k.go", `// tensortop: op relu
// tensortop: shape 64
package kernel

import "example.com/mine/last"

func Run(x, y []float32, n int) { y[0] = last.Of(x) }
`)
	const last = "package last\n\nfunc Of(x []float32) float32 { return x[%s] }\n"
	d.write(`last\last.go`, fmt.Sprintf(last, "n"))
	d.run("check", "k.go").expect(3, ` last/last.go:3:41: undefined: n`)
	d.write(`last\last.go`, fmt.Sprintf(last, "len(x)"))
	d.run("check", "k.go").expect(3, `panicked at last/last.go:3, from k.go:7: index out of range`)
}
