package cli

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func TestExplainSaysWhatChanged(t *testing.T) {
	if runtime.GOOS != "linux" || testing.Short() {
		t.Skip("it samples kernels, which takes Linux and some seconds")
	}
	testenv.Program(t, "cc")
	inSandbox(t)
	writeFile(t, "plain.c", reluTimes("1"))
	writeFile(t, "allocating.c", strings.Replace(reluTimes("1"), "int n) {", "int n) {\nfor (int i = 0; i < 20000; i++) { void *volatile p = __builtin_malloc(64); __builtin_free(p); }", 1)+
		"\n// tensortop: setup idle()\nvoid idle(void) {}\n")
	out := tensortop(t, "explain", "plain.c", "allocating.c", "--min-time", "0", "--threshold", "50%", "-f", "json").expect(exitOK, `"format": 1`, `"verdict": "slower"`)
	var printed struct {
		Explanations []struct {
			File, Case, Backend string
			Warnings            []string
			Findings            []struct {
				ID, Text string
				Line     int
			}
			HotLines []struct {
				Line  int
				Share float64
			} `json:"hot_lines"`
		}
	}
	if err := json.Unmarshal([]byte(out.stdout), &printed); err != nil {
		t.Fatal(err)
	}
	e := printed.Explanations[0]
	if e.File != "allocating.c" || e.Case != "relu:4096" || e.Backend != "cpu" || e.Findings[0].ID != "allocates" || e.Findings[0].Line != 4 ||
		!strings.HasSuffix(e.Findings[len(e.Findings)-1].ID, "-bound") || e.HotLines[0].Line != 4 || e.HotLines[0].Share < 0.5 ||
		!slices.Contains(e.Warnings, "setup idle() is not timed") {
		t.Errorf("got %s", out.stdout)
	}
}

func TestExplainRefusesWhatItCannotExplain(t *testing.T) {
	testenv.Program(t, "cc")
	inSandbox(t)
	writeFile(t, "never.c", reluTimes("0"))
	tensortop(t, "explain", "never.c").expect(exitFailed, "never.c on relu:4096", "never written")
	tensortop(t, "explain", "gone.c").expect(exitBadInput, "gone.c", "no such file")
	tensortop(t, "explain", "matmul").expect(exitBadInput, "matmul is no kernel file")
	tensortop(t, "explain").expect(exitBadInput, "explain takes a kernel file")
}
