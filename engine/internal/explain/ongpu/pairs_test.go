package ongpu

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/ongpu/internal/ncu"
	"github.com/tensortop/tensortop/engine/internal/explain/ongpu/internal/sass"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

const pairsFile = "testdata/pairs.cu"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needNVCC(t *testing.T) string {
	t.Helper()
	nvcc := os.Getenv("CUDACXX")
	if nvcc == "" {
		testenv.Missing(t, "CUDACXX names no nvcc; source .ci/nvcc-install.sh")
	}
	return nvcc
}

// build is the real compiler's code for every kernel of the pairs.
type build struct {
	capability int
	ptx        string
	cubin      []byte
	functions  map[string]*sass.Function
}

func buildPairs(t *testing.T, capability int) *build {
	t.Helper()
	dir := t.TempDir()
	command := exec.Command(needNVCC(t), "-cubin", "-lineinfo", fmt.Sprint("-arch=sm_", capability), "--keep", "--keep-dir", dir, "-o", filepath.Join(dir, "all.cubin"), pairsFile)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	ptx, err := os.ReadFile(filepath.Join(dir, "pairs.ptx"))
	must(t, err)
	b := &build{capability: capability, ptx: string(ptx)}
	b.cubin, err = os.ReadFile(filepath.Join(dir, "all.cubin"))
	must(t, err)
	b.functions, err = sass.Disassemble(t.Context(), testenv.Program(t, "nvdisasm"), b.cubin, pairsFile)
	must(t, err)
	return b
}

// version is a kernel of the pairs and its launch. By default that is one of 4096 blocks of 256 threads, which takes a millisecond.
type version struct {
	symbol                            string
	blocks, threads, shared, launches int
	hostMS, deviceMS                  float64
	// counted, if set, is what Nsight Compute says of it.
	counted *counted
}

func (b *build) analyse(t *testing.T, name string, versions ...version) *analysis {
	t.Helper()
	c, err := tensor.ParseCase(name)
	must(t, err)
	a := &analysis{of: c, language: kernelfile.CUDA, units: 132, capability: b.capability, hostMS: cmp.Or(versions[0].hostMS, 1.005), deviceMS: cmp.Or(versions[0].deviceMS, 1)}
	call := gpucode.Call{Cubins: [][]byte{b.cubin}}
	for _, v := range versions {
		call.Add(gpucode.Kernel{
			Name: v.symbol, Symbol: v.symbol, Cubin: 1, Launches: cmp.Or(v.launches, 1), Blocks: cmp.Or(v.blocks, 4096), Threads: cmp.Or(v.threads, 256),
			SharedBytes: v.shared, ArrayBytes: gpucode.ArrayBytes(b.ptx, v.symbol), MS: v.deviceMS,
		})
	}
	a.addKernels(call)
	for _, k := range a.kernels {
		if k.code = b.functions[k.Symbol]; k.code == nil || k.Registers == 0 {
			t.Fatalf("the cubin has no %s", k.Symbol)
		}
	}
	a.weighKernels()
	if c := versions[0].counted; c != nil {
		k := a.kernels[0]
		launches, err := ncu.Parse(c.log(k.Symbol, k.Blocks, k.listing(), blamedLine(t, k.Symbol)))
		must(t, err)
		a.takeCounters(launches)
	}
	return a
}

// blamedLine is the one that a comment marks for a kernel, or 0.
func blamedLine(t *testing.T, symbol string) int {
	source, err := os.ReadFile(pairsFile)
	must(t, err)
	return 1 + slices.IndexFunc(strings.Split(string(source), "\n"), func(line string) bool { return strings.HasSuffix(line, "// "+symbol) })
}

var pairs = []struct {
	id, of    string
	good, bad version
	// words are in the change from good to bad.
	words string
}{
	{"spills", "matmul:4096", version{symbol: "sgemm_tiled", shared: 8192}, version{symbol: "sgemm_bounded", shared: 8192}, "now spills"},
	{"spills", "relu", version{symbol: "horner_small"}, version{symbol: "horner_spilling"}, "now spills"},
	{"local-array", "relu", version{symbol: "window_unrolled"}, version{symbol: "window_rolled"}, "now keeps 128 B of arrays in local memory"},
	{"local-array", "relu", version{symbol: "bins_selected"}, version{symbol: "bins_indexed"}, "now keeps 64 B of arrays in local memory"},
	{"double-precision", "relu", version{symbol: "scale"}, version{symbol: "scale_literal"}, "now computes in float64, with 3 instructions in each thread"},
	{"double-precision", "sigmoid", version{symbol: "sigmoid"}, version{symbol: "sigmoid_in_header"}, "now computes in float64"},
	{"double-precision", "softmax", version{symbol: "sum_float"}, version{symbol: "sum_double"}, "in a loop"},
	{"no-tensor-cores", "matmul:4096:f16", version{symbol: "hgemm_wmma"}, version{symbol: "hgemm_floats"}, "no longer multiplies on tensor cores"},
	{"no-tensor-cores", "bmm:f16", version{symbol: "hgemm_wmma"}, version{symbol: "hgemm_pairs"}, "no longer multiplies on tensor cores"},
	{"low-occupancy", "relu", version{symbol: "horner_small"}, version{symbol: "horner_large"}, "registers a thread allow 1 block a multiprocessor, down from"},
	{"low-occupancy", "relu", version{symbol: "scale_staged", shared: 1024}, version{symbol: "scale_staged", shared: 96 << 10}, "96.0 KiB of shared memory a block allows"},
	{"low-occupancy", "relu", version{symbol: "scale_striding"}, version{symbol: "scale_striding", threads: 32, blocks: 32768}, "blocks of 32 threads allow"},
	{"few-blocks", "relu", version{symbol: "scale_striding"}, version{symbol: "scale_striding", blocks: 8}, "now has 8 blocks for 132 multiprocessors, down from 4096"},
	{"few-blocks", "softmax", version{symbol: "sum_float"}, version{symbol: "sum_float", blocks: 132, threads: 128}, "now has 132 blocks"},
	{"few-blocks", "relu", version{symbol: "hgemm_wmma", blocks: 132, threads: 1024, shared: 99 << 10}, version{symbol: "hgemm_wmma", blocks: 64, threads: 1024, shared: 99 << 10}, "down from 132"},
	{"launch-bound", "relu", version{symbol: "scale_striding"}, version{symbol: "scale_striding", launches: 64, blocks: 64, deviceMS: 0.15, hostMS: 0.25}, "a call now makes 64 launches, up from 1"},
	{"launch-bound", "relu", version{symbol: "scale_striding", deviceMS: 0.008, hostMS: 0.013}, version{symbol: "scale_striding", launches: 3, deviceMS: 0.01, hostMS: 0.022}, "3 launches"},
	{"uncoalesced", "relu", version{symbol: "copy_rows", counted: streaming}, version{symbol: "copy_columns", counted: &counted{8, 1, 10, 30, "long_scoreboard"}}, "4.5× the sectors that they need, up from 1.0×"},
	{"uncoalesced", "relu", version{symbol: "copy_rows", counted: streaming}, version{symbol: "store_columns", counted: &counted{8, 1, 10, 70, "drain"}}, "is now less coalesced"},
	{"bank-conflicts", "transpose", version{symbol: "transpose_padded", counted: streaming}, version{symbol: "transpose_square", counted: &counted{1, 32, 23, 90, "mio_throttle"}}, "16.5× the passes that it needs"},
	{"bank-conflicts", "relu", version{symbol: "stage_packed", counted: streaming}, version{symbol: "stage_strided", counted: &counted{1, 8, 20, 80, "barrier"}}, "now has more bank conflicts"},
}

func TestPairs(t *testing.T) {
	t.Parallel()
	// One card is for desks, and the other for data centres.
	capabilities := []int{86}
	if testenv.Exhaustive() {
		capabilities = append(capabilities, 80)
	}
	for _, capability := range capabilities {
		t.Run(fmt.Sprint("sm_", capability), func(t *testing.T) {
			t.Parallel()
			b := buildPairs(t, capability)
			t.Run("the cause comes first", b.testCauses)
			t.Run("good kernels have no finding", b.testGoodKernels)
			t.Run("what is told only as a change", b.testChangesAlone)
			t.Run("a grid that stays is no change", b.testSameGrid)
			t.Run("kernels that come, go and are renamed", b.testCounterparts)
			t.Run("without nvdisasm", b.testWithoutCode)
			t.Run("the listing", b.testListing)
			t.Run("spills beside an array", b.testSpillsBesideAnArray)
		})
	}
}

func (b *build) testCauses(t *testing.T) {
	for _, pair := range pairs {
		good, bad := b.analyse(t, pair.of, pair.good), b.analyse(t, pair.of, pair.bad)
		line := blamedLine(t, pair.bad.symbol)
		findings, worse, better := bad.Report().Findings, bad.Changes(good), good.Changes(bad)
		if len(findings) == 0 || findings[0].ID != pair.id || findings[0].Line != line {
			t.Errorf("%+v: want %s at line %d first, got %+v", pair.bad, pair.id, line, findings)
		}
		if len(worse) == 0 || worse[0].ID != pair.id || worse[0].Better || worse[0].Line != line || !strings.Contains(worse[0].Text, pair.words) {
			t.Errorf("to %+v: want %s at line %d first, with %q, got %+v", pair.bad, pair.id, line, pair.words, worse)
		}
		if len(better) == 0 || better[0].ID != pair.id || !better[0].Better {
			t.Errorf("from %+v: want %s first, as better, got %+v", pair.bad, pair.id, better)
		}
		if findings, same := good.Report().Findings, bad.Changes(b.analyse(t, pair.of, pair.bad)); len(findings)+len(same) > 0 {
			t.Errorf("%+v has the findings %+v, and %+v differs from itself by %+v", pair.good, findings, pair.bad, same)
		}
	}
}

func (b *build) testGoodKernels(t *testing.T) {
	for why, a := range map[string]*analysis{
		"the slow path of sinf":              b.analyse(t, "relu", version{symbol: "sine"}),
		"slow paths in a loop":               b.analyse(t, "relu", version{symbol: "rotations"}),
		"printf and assert":                  b.analyse(t, "relu", version{symbol: "talkative"}),
		"float64 outside the loops":          b.analyse(t, "relu", version{symbol: "double_once"}),
		"float64 data":                       b.analyse(t, "relu:1e6:f64", version{symbol: "sum_double"}),
		"loops that stage a tile":            b.analyse(t, "matmul:4096", version{symbol: "sgemm_staging", shared: 8192}),
		"a product of one row":               b.analyse(t, "matmul:1x4096x4096:f16", version{symbol: "hgemm_floats"}),
		"a second pass of one block":         b.analyse(t, "relu", version{symbol: "sum_float", deviceMS: 1}, version{symbol: "sum_double", blocks: 1, deviceMS: 0.01}),
		"stray loads beside long arithmetic": b.analyse(t, "relu", version{symbol: "copy_columns", counted: &counted{8, 1, 78, 50, "not_selected"}}),
		"conflicts that nothing waits for":   b.analyse(t, "transpose", version{symbol: "transpose_square", counted: &counted{1, 32, 10, 20, "long_scoreboard"}}),
	} {
		if findings := a.Report().Findings; len(findings) > 0 {
			t.Errorf("%s: %+v", why, findings)
		}
	}
	tiny := b.analyse(t, "relu:1000", version{symbol: "scale", blocks: 4, deviceMS: 0.0031, hostMS: 0.0079}).Report().Findings
	if len(tiny) != 1 || tiny[0].ID != launchBound {
		t.Errorf("no grid could speed up a kernel this short, but got %+v", tiny)
	}
}

func (b *build) testChangesAlone(t *testing.T) {
	wide, narrow := b.analyse(t, "relu", version{symbol: "scale_wide"}), b.analyse(t, "relu", version{symbol: "scale"})
	line := blamedLine(t, "scale")
	want := explain.Finding{ID: "narrow-vectors", Line: line, Text: fmt.Sprintf("line %d now loads 4 bytes at a time, down from 16", line)}
	if got := narrow.Changes(wide); len(got) != 1 || got[0].Finding != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	two, one := b.analyse(t, "matmul:4096", version{symbol: "sgemm_tiled"}), b.analyse(t, "matmul:4096", version{symbol: "sgemm_tiled"})
	two.kernels[0].Registers, one.kernels[0].Registers = 128, 168
	if got := one.Changes(two); len(got) != 1 || got[0].Text != "168 registers a thread allow 1 block a multiprocessor, down from 2" || one.Report().Findings != nil {
		t.Errorf("got the changes %+v and the findings %+v", got, one.Report().Findings)
	}
}

func changeIDs(changes []explain.Change) (ids []string) {
	for _, c := range changes {
		ids = append(ids, c.ID)
	}
	return ids
}

func (b *build) testSameGrid(t *testing.T) {
	old := b.analyse(t, "relu", version{symbol: "window_unrolled", blocks: 132, threads: 128})
	now := b.analyse(t, "relu", version{symbol: "window_rolled", blocks: 132, threads: 128})
	old.kernels[0].Registers = 255
	if got := slices.Concat(now.Changes(old), old.Changes(now)); !slices.Equal(changeIDs(got), []string{"local-array", "local-array"}) {
		t.Errorf("got %+v", got)
	}
}

func (b *build) testCounterparts(t *testing.T) {
	product := version{symbol: "hgemm_wmma", deviceMS: 1}
	alone := b.analyse(t, "relu", product)
	beside := b.analyse(t, "relu", product, version{symbol: "horner_spilling", deviceMS: 2})
	if got := beside.Changes(alone); !slices.Equal(changeIDs(got), []string{libraryCall, "spills"}) || got[0].Text != "a call now spends 67% of its time in horner_spilling" {
		t.Errorf("the product is still on tensor cores, but got %+v", got)
	}
	if got := alone.Changes(beside); len(got) != 1 || !got[0].Better || got[0].Text != "a call no longer runs horner_spilling, which took 67% of its time" {
		t.Errorf("got %+v", got)
	}

	// The two templates change places in the order of time.
	old := b.analyse(t, "relu", product, version{symbol: "sum_float", deviceMS: 0.5})
	now := b.analyse(t, "relu", product, version{symbol: "sum_double", deviceMS: 2})
	old.kernels[0].Name, old.kernels[1].Name = "product<float>", "sum<float>"
	now.kernels[0].Name, now.kernels[1].Name = "sum<double>", "product<double>"
	if got := now.Changes(old); !slices.Equal(changeIDs(got), []string{"double-precision"}) {
		t.Errorf("got %+v", got)
	}
}

func (b *build) testWithoutCode(t *testing.T) {
	for symbol, want := range map[string]string{"horner_spilling": "spills", "window_rolled": "local-array", "sine": "", "sgemm_tiled": ""} {
		a := b.analyse(t, "matmul:4096", version{symbol: symbol})
		a.kernels[0].code = nil
		var got string
		for _, finding := range a.Report().Findings {
			got += finding.ID
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func (b *build) testListing(t *testing.T) {
	report := b.analyse(t, "relu", version{symbol: "horner_spilling"}).Report()
	var flagged, labels int
	for _, in := range report.Code {
		if isLocal := strings.Contains(in.Text, "LDL") || strings.Contains(in.Text, "STL"); in.Flagged != isLocal || strings.Contains(in.Text, ".L_") || in.Share != 0 {
			t.Errorf("got %+v", in)
		}
		if in.Flagged {
			flagged++
		} else if in.Text == "L1:" {
			labels++
		}
	}
	if flagged == 0 || labels != 1 || report.HotLines != nil {
		t.Errorf("%d are flagged, %d are the first label, and nothing measured the lines %v", flagged, labels, report.HotLines)
	}
}

func (b *build) testSpillsBesideAnArray(t *testing.T) {
	a := b.analyse(t, "relu", version{symbol: "bins_spilling"})
	found := map[string]explain.Finding{}
	for _, f := range a.Report().Findings {
		found[f.ID] = f
	}
	if array := found["local-array"]; !strings.Contains(array.Text, "1.00 KiB") || !strings.Contains(array.Text, "with 6 loads and stores") ||
		array.Line != blamedLine(t, "bins_spilling") || !strings.Contains(found["spills"].Text, "spills 12 registers") {
		t.Errorf("got %+v", found)
	}
}

// A host function's kernels are read from its library, and nvcc's log tells each one's spills from its arrays.
func TestAHostFunctionsKernels(t *testing.T) {
	t.Parallel()
	library := filepath.Join(t.TempDir(), "pairs.so")
	log, err := exec.Command(needNVCC(t), "-shared", "-Xcompiler=-fPIC", "-cudart=none", "-lineinfo", "-arch=sm_86", "-Xptxas=-v", "-o", library, pairsFile).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	testenv.Program(t, "nvdisasm")
	artifact := &kernelfile.Artifact{Name: pairsFile, Library: library, Usages: gpucode.Usages(string(log))}
	a := &analysis{language: kernelfile.CUDA, units: 132, capability: 86}
	call := a.hostFunction(artifact)
	a.addKernels(call)
	must(t, a.disassemble(t.Context(), explain.Subject{Artifact: artifact, Alone: func(work func() error) error { return work() }}, call.Cubins))
	want := map[string][2]int{"horner_spilling": {blamedLine(t, "horner_spilling"), 0}, "window_rolled": {0, blamedLine(t, "window_rolled")}, "scale": {}}
	for _, k := range a.kernels {
		spills, _ := readSpills(k)
		arrays, _ := readArrays(k)
		if lines, ok := want[k.Name]; ok && lines == [2]int{spills.line, arrays.line} {
			delete(want, k.Name)
		}
	}
	if len(want) > 0 || a.missing != nil {
		t.Errorf("the lines of spills and arrays are not %v, or %q is missing", want, a.missing)
	}
}
