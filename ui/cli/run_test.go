package cli

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/internal/testenv"
)

// briefRun takes three samples, on cpu unless the line names back ends.
func briefRun(t *testing.T, line string) outcome {
	if !strings.Contains(line, " -b ") && !strings.Contains(line, ".c ") {
		line += " -b cpu"
	}
	return tensortop(t, strings.Fields("run --min-time 0 --iters 3 "+line)...)
}

func (o outcome) run() *runs.Run {
	o.t.Helper()
	run, err := runs.Parse([]byte(o.stdout))
	if err != nil {
		o.t.Fatalf("%q: %v\n%s", o.args, err, o.stderr)
	}
	return run
}

func statuses(run *runs.Run) string {
	var all []string
	for _, r := range run.Results {
		all = append(all, fmt.Sprint(r.Case(), " ", r.Backend, " ", r.Status))
	}
	return strings.Join(all, ", ")
}

// schemaCheck also refuses any field that the schema leaves out.
func schemaCheck(t *testing.T) func(document string) {
	source, err := os.ReadFile("../../docs/run.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	strict, _ := jsonschema.UnmarshalJSON(strings.NewReader(strings.ReplaceAll(string(source), `"properties":`, `"additionalProperties": false, "properties":`)))
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("run.json", strict); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("run.json")
	return func(document string) {
		t.Helper()
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
		if err == nil {
			err = schema.Validate(value)
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestRunPrintsWhatTheSchemaSays(t *testing.T) {
	conforms := schemaCheck(t)
	fixture, _ := os.ReadFile("../../engine/runs/testdata/format1.json")
	conforms(string(fixture))
	inSandbox(t)
	writeFile(t, "mine.toml", "cases = ['relu:64', 'matmul:8']")
	o := briefRun(t, "matmul:8 mine.toml -b go,gonum -f json --batch 8 --tokens 2").expect(exitOK)
	conforms(o.stdout)
	run := o.run()
	if got := statuses(run); got != "matmul:8x8x8 go ok, matmul:8x8x8 gonum ok, relu:64 go ok, relu:64 gonum unsupported" {
		t.Error(got)
	}
	if r := run.Results[0]; len(r.SamplesMS) != 3 || *r.Throughput.TokensPerSec != 2*r.Throughput.SamplesPerSec || len(run.Recommendations) != 2 {
		t.Errorf("%+v", run)
	}
	conforms(briefRun(t, "relu --shape 0 --detailed=false -f json").expect(exitOK, `"memory": null`).stdout)
}

func TestWithNoTerminalTheRootActsAsRun(t *testing.T) {
	inSandbox(t)
	tensortop(t, "relu:64", "--min-time=0", "-b", "go").expect(exitOK, "p50 p95 p99", "Op Shape CPU (us) GPU (us) Winner Speedup", "N/A CPU N/A")
}

func TestASoftwareDeviceAdvisesOnlyWhenNamed(t *testing.T) {
	conforms := schemaCheck(t)
	if testing.Short() {
		t.Skip("compiles for OpenCL")
	}
	inSandbox(t)
	var software string
	for _, row := range engine.Devices(t.Context(), 0) {
		if row.Device.Kind == "software" && strings.HasPrefix(row.Backend, "opencl") {
			software = row.Backend
		}
	}
	if software == "" {
		testenv.Missing(t, "there is no software OpenCL device")
	}
	o := briefRun(t, "relu:64 -f json --save named -b cpu,"+software).expect(exitOK, `"software": true`)
	conforms(o.stdout)
	tensortop(t, "show", "named").expect(exitOK, software+" (software)", "with transfers", "* "+software+" is a software device")
	briefRun(t, "relu:64 -b all -f json").expect(exitOK, `"software": false`)
}

func TestASweepWalksFromSmallToLarge(t *testing.T) {
	work, err := new(app).readWorkload(t.Context(), engine.OpenKernelFile, []string{"matmul"}, nil, nil, engine.DefaultConfig())
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := new(app).applyOneOpFlags(t.Context(), work.jobs, &runOptions{sweep: true}, false)
	if err != nil || len(jobs) < 6 || !slices.IsSortedFunc(jobs, func(a, b engine.Job) int { return a.Case.Shape[0] - b.Case.Shape[0] }) {
		t.Errorf("%v, %v", jobs, err)
	}
}

func TestOneBadKernelStopsNoOther(t *testing.T) {
	testenv.Program(t, "cc")
	conforms := schemaCheck(t)
	inSandbox(t)
	const head = "// tensortop: op relu\n// tensortop: shape 100\nvoid run(const float *x, float *y, int n) {"
	writeFile(t, "right.c", head+"for (int i = 0; i < n; i++) y[i] = x[i] < 0 ? 0 : x[i]; }")
	writeFile(t, "empty.c", head+"}")
	writeFile(t, "typo.c", head)
	o := briefRun(t, "empty.c typo.c right.c --shape 33 -f json").expect(exitFailed, "typo.c: failed", "empty.c: wrong")
	conforms(o.stdout)
	if got := statuses(o.run()); got != "unknown: typo.c failed, relu:33 empty.c wrong, relu:33 right.c ok" {
		t.Error(got)
	}
	tensortop(t, "check", "empty.c", "typo.c", "right.c").expect(exitFailed, "ok relu:100 right.c", "1 ok, 1 wrong, 1 failed")

	briefRun(t, "right.c --save a").expect(exitOK)
	briefRun(t, "./right.c typo.c --save b").expect(exitFailed)
	if o := tensortop(t, "compare", "a", "b").expect(exitFailed, "not built typo.c failed"); strings.Contains(o.stdout, "incomparable") {
		t.Error(o.stdout)
	}
	writeFile(t, "own.c", "// tensortop: size n = 8\n// tensortop: out y f32[n]\nvoid run(float *y, int n) { while (n--) y[n] = 1; }")
	tensortop(t, "check", "own.c").expect(exitOK, "unchecked", "ran, with no reference")
}

func TestCheck(t *testing.T) {
	inSandbox(t)
	tensortop(t, "check", "tanh:9", "-b", "go,gonum").expect(exitOK, "ok tanh:9 go", "1 ok, 1 unsupported")
	var verdicts struct{ Checks []engine.CheckResult }
	o := tensortop(t, "check", "tanh", "--shape", "9", "-b", "go", "-f", "json").expect(exitOK)
	if err := json.Unmarshal([]byte(o.stdout), &verdicts); err != nil || len(verdicts.Checks) != 1 || verdicts.Checks[0].Passed < 2 {
		t.Errorf("%+v, %v", verdicts, err)
	}
}

func TestSavedRuns(t *testing.T) {
	inSandbox(t)
	tensortop(t, "history").expect(exitOK, "No saved runs")
	first := briefRun(t, "relu:64 tanh:64 --save before --label old -f json").expect(exitOK, "Saved")
	if shown := tensortop(t, "show", "before", "-f", "json").expect(exitOK); shown.stdout != first.stdout {
		t.Errorf("show printed\n%s\nand run\n%s", shown.stdout, first.stdout)
	}
	briefRun(t, "relu:64 --save before").expect(exitBadInput, "already exists")
	briefRun(t, "relu:64 --save after").expect(exitOK)
	briefRun(t, "relu:65 --save other.json").expect(exitOK)
	writeFile(t, "data/tensortop/runs/cut.json", first.stdout[:300])
	tensortop(t, "history").expect(exitOK, "before", "old", "after", "relu:64 cpu 2", "tanh:64 cpu 1", "cut.json")
	if o := tensortop(t, "history", "TANH", "-f", "json").expect(exitOK, "tanh:64"); strings.Contains(o.stdout, "after") {
		t.Error(o.stdout)
	}
	tensortop(t, "history", "gelu").expect(exitOK, "No saved run has gelu")
	tensortop(t, "history", "before").expect(exitBadInput, "tensortop show")
	tensortop(t, "show", "cut").expect(exitBadInput, "cut.json", "truncated")
	tensortop(t, "show", "befor").expect(exitBadInput, "did you mean before?")
	tensortop(t, "compare", "before", "before", "-f", "json").expect(exitOK, `"paired": false`, `"verdict": "same"`)
	tensortop(t, "compare", "before", "other.json").expect(exitBadInput, "nothing to compare")
	briefRun(t, "relu:65 --save before --force").expect(exitOK)
	tensortop(t, "show", "before", "-f", "csv").expect(exitOK, "relu,65,")
}

func TestAnUnwritablePathFailsBeforeMeasuring(t *testing.T) {
	inSandbox(t)
	writeFile(t, "data", "a file where the folder should be")
	for _, line := range []string{"relu:8 --save a", "relu:8 --save no/a.json", "relu:8 --output no/y.npy"} {
		if o := briefRun(t, line).expect(exitFailed, "cannot"); o.stdout != "" {
			t.Errorf("%s measured: %s", line, o.stdout)
		}
	}
	briefRun(t, "relu:8").expect(exitOK)
}

func TestUploadSavesFirstAndKeepsTheTokenOut(t *testing.T) {
	inSandbox(t)
	const token = "tok-en.123"
	var accepted atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if _, err := runs.Parse(body); err != nil || r.Header.Get("Authorization") != "Bearer "+token || r.URL.Path != "/runs" {
			http.Error(w, "refused "+r.Header.Get("Authorization"), http.StatusForbidden)
			return
		}
		accepted.Add(1)
	}))
	defer server.Close()
	t.Setenv(tokenVariable, token)
	refused := briefRun(t, "relu:8 -f json --upload "+server.URL+"/elsewhere").expect(exitFailed, "403", "To send it later")
	paths, _ := filepath.Glob("data/tensortop/runs/*.json")
	if len(paths) != 1 || strings.Contains(refused.stdout+refused.stderr, token) {
		t.Fatalf("saved %v, and printed %s%s", paths, refused.stdout, refused.stderr)
	}
	t.Setenv(tokenVariable, "stale")
	writeFile(t, "token", "\uFEFF"+token+"\r\n")
	tensortop(t, "show", paths[0], "--upload", server.URL+"/runs", "--token-file", "token").expect(exitOK, "Uploaded")
	if o := tensortop(t, "show", paths[0], "--upload", server.URL, "--token-file", token).expect(exitBadInput); strings.Contains(o.stderr, token) || accepted.Load() != 1 {
		t.Errorf("%d accepted; %s", accepted.Load(), o.stderr)
	}
}

func npyOf(descr, shape string, elements any) string {
	fields := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", descr, shape)
	data, _ := binary.Append([]byte(fields), binary.LittleEndian, elements)
	return "\x93NUMPY\x01\x00" + string([]byte{byte(len(fields)), 0}) + string(data)
}

func expectNPY(t *testing.T, path, shape string, elements any) {
	t.Helper()
	got, err := os.ReadFile(path)
	want, _ := binary.Append([]byte("\n"), binary.LittleEndian, elements)
	if err != nil || !strings.HasSuffix(string(got), string(want)) || !strings.Contains(string(got), shape) {
		t.Errorf("%s is %q, %v; want %v", path, got, err, elements)
	}
}

func TestOwnData(t *testing.T) {
	inSandbox(t)
	nan := uint32(0x7FC00000)
	writeFile(t, "a.npy", npyOf("<f8", "(2, 3)", []float64{1, 2, 3, 4, 5, 6.5}))
	writeFile(t, "b.npy", npyOf("<f4", "(3, 1)", []float32{1, 10, 100}))
	writeFile(t, "nan.npy", npyOf("<f4", "(3,)", []uint32{0, nan, 0xFF800000}))
	briefRun(t, "matmul --input a.npy --input b.npy --output c.npy").expect(exitOK, "matmul:2x3x1", "a.npy holds float64")
	expectNPY(t, "c.npy", "(2, 1, )", []float32{321, 704})
	briefRun(t, "reduce-argmin-0 --input nan.npy --output c.npy").expect(exitOK)
	expectNPY(t, "c.npy", "'<i4'", []int32{1})
	for line, want := range map[string]string{
		"matmul --input a.npy --input a.npy":       "expected MxK and KxN",
		"matmul --input a.npy":                     "one --input for each of: a, b",
		"relu:5 --input a.npy":                     "leave the shape out",
		"relu --input a.npy --output ./a.npy":      "is an input too",
		"relu:8 --output stale.npy -b gonum":       "stale.npy was not written",
		"rand-normal --input a.npy --output c.npy": "has no input",
	} {
		briefRun(t, line).expect(exitBadInput, want)
	}
}

func TestOwnDataGivesAKernelFileItsSizes(t *testing.T) {
	testenv.Program(t, "cc")
	inSandbox(t)
	writeFile(t, "scale.c", `// tensortop: size cols = 64, rows = 32
// tensortop: in x f32[rows, cols]
// tensortop: in by i32[cols]
// tensortop: out y f32[rows, cols]
void run(const float *x, const int *by, float *y, int cols, int rows) {
	for (int i = 0; i < rows * cols; i++) y[i] = x[i] * by[i % cols];
}`)
	writeFile(t, "x.npy", npyOf("<f4", "(1, 2)", []float32{3, 4}))
	writeFile(t, "by.npy", npyOf("<i8", "(2,)", []int64{-1, 2}))
	briefRun(t, "scale.c --input x.npy --input by.npy --output y.npy").expect(exitOK, ":2x1", "unchecked")
	expectNPY(t, "y.npy", "(1, 2, )", []float32{-3, 8})
}

func TestABuildErrorIsPrintedOnce(t *testing.T) {
	inSandbox(t)
	writeFile(t, "k.c", "// tensortop: op relu\n// tensortop: tolerance lots\n")
	for _, format := range []string{"json", "csv", "markdown", "bench"} {
		o := tensortop(t, "run", "k.c", "-f", format).expect(exitFailed, "k.c: failed; the reason is in the "+format+" output")
		if !strings.Contains(o.stdout, "k.c:2") || strings.Contains(o.stderr, "k.c:2") {
			t.Errorf("%s gave\n%s\nand on stderr\n%s", format, o.stdout, o.stderr)
		}
	}
}
