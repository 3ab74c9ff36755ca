package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/testenv"
)

// withStoredVersions gives k.c, which is not on the disk, five versions. The second is the best, and the third did not build.
func withStoredVersions(t *testing.T) {
	fixture, err := filepath.Abs("../../engine/tuning/testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	inSandbox(t)
	history, err := tuning.ReadHistory("k.c")
	if err == nil {
		err = os.CopyFS(history.Folder, os.DirFS(fixture))
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestHistoryAndShowGiveStoredVersions(t *testing.T) {
	withStoredVersions(t)
	tensortop(t, "history", "./k.c").expect(exitOK, "best", "x faster than @1", "did not build", "x slower than @2", "500 versions")
	var listed struct {
		Versions []struct {
			Number   int
			Best     bool
			OverBest *float64 `json:"over_best"`
		}
	}
	out := tensortop(t, "history", "k.c", "-f", "json").expect(exitOK).stdout
	if err := json.Unmarshal([]byte(out), &listed); err != nil || len(listed.Versions) != 5 || !listed.Versions[1].Best || listed.Versions[2].OverBest != nil {
		t.Errorf("%v: %s", err, out)
	}
	tensortop(t, "show", "k.c@best").expect(exitOK, "again < TIMES", "its own times.h")
	tensortop(t, "__complete", "run", "k.c@").expect(exitOK, "k.c@5 k.c@best")

	writeFile(t, "a.f90", "end")
	for want, args := range map[string][]string{
		"latest stored version is 5":    {"show", "k.c@6"},
		"such as k.c@best":              {"show", "k.c"},
		"are for saved runs":            {"show", "k.c@1", "-f", "json"},
		"a.f90 is no kernel file":       {"show", "a.f90"},
		"no file other.c":               {"history", "other.c"},
		"k.c@1 is one version":          {"history", "k.c@1"},
		"one kernel file":               {"history", "k.c", "relu"},
		"both a git revision and":       {"run", "HEAD:k.c@1"},
		"k.c@1 has nothing to tune":     {"tune", "k.c@1"},
		"cannot tell the language from": {"new", "relu", "k.c@9"},
	} {
		tensortop(t, args...).expect(exitBadInput, want)
	}
}

func TestAFileOrARunOfAVersionsNameWins(t *testing.T) {
	withStoredVersions(t)
	writeFile(t, "k.c@1", "// the real one")
	tensortop(t, "show", "k.c@1").expect(exitOK, "the real one")
	tensortop(t, "check", "k.c@1").expect(exitFailed, "no directives")
	tensortop(t, "run", "relu:64", "--backend=go", "--min-time=1ms", "--save=k.c@2").expect(exitOK)
	tensortop(t, "show", "k.c@2").expect(exitOK, "relu:64", "p50")
	tensortop(t, "compare", "k.c@2", "k.c@2").expect(exitOK, "unpaired")
}

func TestAStoredVersionIsBuiltWithItsOwnHeader(t *testing.T) {
	testenv.Program(t, "cc")
	withStoredVersions(t)
	writeFile(t, "times.h", "#error today's header")
	tensortop(t, "compare", "k.c@4", "k.c@best", "--min-time=0").expect(exitOK, "x faster")
}
