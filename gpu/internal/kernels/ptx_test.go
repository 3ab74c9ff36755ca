package kernels

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func ptxOf(t *testing.T, m Module) string {
	t.Helper()
	ptx, err := m.PTX()
	if err != nil {
		t.Fatal(err)
	}
	return string(ptx)
}

func TestNoPTXIsLeftOver(t *testing.T) {
	entries, err := files.ReadDir("ptx")
	if modules := len(Embedded(SM50, SM80)); err != nil || len(entries) != modules {
		t.Errorf("%d files for %d modules (%v)", len(entries), modules, err)
	}
}

var (
	wideLoad   = regexp.MustCompile(`ld\.global\.nc\.v4\.[fub]32`)
	wideStore  = regexp.MustCompile(`st\.global\.v4\.[fub]32`)
	halfLoad   = regexp.MustCompile(`ld\.global\.nc\.v2\.[ub]32`)
	singleLoad = regexp.MustCompile(`ld\.global\.(nc\.)?(f32|[ub]16)`)
	unaligned  = regexp.MustCompile(`-(ragged|1)(-|$)`)
)

// Where rows are whole packs, a kernel that is bound by memory moves 16 bytes at a time in every type.
func TestLoadsAre16BytesWide(t *testing.T) {
	for _, m := range Embedded(SM50, SM80) {
		ptx := ptxOf(t, m)
		count := func(instruction *regexp.Regexp) int { return len(instruction.FindAllString(ptx, -1)) }
		wide, single, wideStores := count(wideLoad), count(singleLoad), count(wideStore)
		var ok bool
		switch {
		case m.file == "hold.h", strings.HasPrefix(m.Name, "mma-"), unaligned.MatchString(m.Name):
			continue
		case m.file == "random.h":
			ok = wideStores > 0
		case m.file == "activation.h":
			// The last group takes its ragged end singly.
			ok = wide > 0 && wideStores == wide && single <= 4
		case m.file == "rowwise.h", m.file == "transpose.h":
			// Layernorm looks at its row's first element.
			ok = wide > 0 && wideStores > 0 && (single == 0 || single == 1 && strings.HasPrefix(m.Name, "layernorm"))
		case m.file == "matmul.h":
			ok = wide+count(halfLoad) > 0 && single == 0
		case m.file == "attention.h":
			// Each of q, k and v has a loop for ragged rows.
			ok = wide+count(halfLoad) > 0 && single == 3
		case strings.HasPrefix(m.Name, "weighted"):
			ok = wide > 0 && single == wide
		default:
			ok = wide > 0 && single == 0
		}
		if !ok {
			t.Errorf("%s has %d wide loads, %d single ones and %d wide stores", m.Name, wide, single, wideStores)
		}
	}
}

var spills = regexp.MustCompile(`[1-9]\d* bytes (stack frame|spill)`)

// Unless the run is exhaustive, each architecture takes a different quarter of its modules.
func TestNothingSpills(t *testing.T) {
	if testing.Short() {
		t.Skip("assembles every kernel")
	}
	ptxas := filepath.Join(os.Getenv("CUDA_HOME"), "bin", "ptxas")
	if _, err := os.Stat(ptxas); err != nil || os.Getenv("TENSORTOP_TEST_CUDA_SDK") == "" {
		testenv.Missing(t, "ptxas 12.0 is not installed; source .ci/gpu-install.sh")
	}
	plain, all := Embedded(SM50), Embedded(SM80)
	newer := slices.DeleteFunc(Embedded(SM80), func(m Module) bool { return m.Capability == 0 })
	targets := []struct {
		arch    string
		modules []Module
	}{{"sm_50", plain}, {"sm_80", newer}, {"sm_86", all}, {"sm_90", all}}
	for turn, target := range targets {
		t.Run(target.arch, func(t *testing.T) {
			t.Parallel()
			cubin := filepath.Join(t.TempDir(), "out.cubin")
			for i, m := range target.modules {
				if i%len(targets) != turn && !testenv.Exhaustive() {
					continue
				}
				report, err := exec.Command(ptxas, "-v", "-arch="+target.arch, "-o", cubin, filepath.Join("ptx", m.Name+".ptx")).CombinedOutput()
				if err != nil || !strings.Contains(string(report), " 0 bytes spill stores") || spills.Match(report) {
					t.Errorf("%s: %v\n%s", m.Name, err, report)
				}
			}
		})
	}
}

// C's maths functions take doubles, which most cards run at a 64th of the rate.
func TestNothingIsInDoublePrecision(t *testing.T) {
	for _, m := range Embedded(SM50, SM80) {
		if strings.Contains(ptxOf(t, m), ".f64") {
			t.Errorf("%s uses doubles", m.Name)
		}
	}
}
