package tuning

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/schedule"
)

func TestTheLoopSurvivesEveryMistake(t *testing.T) {
	inFolder(t)
	options := brief()
	options.Config.Backends = []string{"go"}
	monitor, err := engine.NewMonitor(nil, options.Config)
	must(t, err)
	defer monitor.Close()
	live := func() engine.Reading { return monitor.Snapshot().Cases[0].Readings[0] }

	const name = "my kernel.c"
	right := repeated("TIMES") + "\n"
	right = strings.Replace(right, "// tensortop: shape 24\n", "// tensortop: shape 24\n#include \"times.h\"\n", 1)
	save(t, "times.h", "#define TIMES 20\n")
	save(t, name, right)
	s, err := Watch([]string{name}, options, Audience{Monitor: monitor})
	must(t, err)
	defer s.Close()
	waitSettled(t, s, 1)
	eventually(t, "the first version in the monitor", func() bool { return live().Status == engine.OK })

	mistakes := []struct {
		source string
		state  State
		says   string
	}{
		{inC("flaot x;", ""), Unbuilt, name + ":4:"},
		{strings.Replace(inC("", ""), "j < n", "j < n - 1", 1), Wrong, "last column never written"},
		{inC("*(volatile int *)0 = 1;", ""), Crashed, "segmentation fault"},
		{"// tensortop: op matmul\n// tensortop: shap 8\n", Unbuilt, name + ":2"},
		{strings.Replace(inC("", ""), ", int n)", ")", 1), Unbuilt, ""},
		{strings.Replace(inC("", ""), "] = sum", "] += sum", 1), Wrong, "add `clear`"},
	}
	if testing.Short() {
		mistakes = mistakes[:3]
	}
	for i, mistake := range mistakes {
		save(t, name, mistake.source)
		if v := waitSettled(t, s, i+2); v.State != mistake.state || !strings.Contains(v.Problem, mistake.says) || v.Races != nil {
			t.Errorf("mistake %d gave %+v", i, v)
		}
		if r := live(); r.Backend != name || r.Status != engine.OK || len(r.History) == 0 || len(r.Marks) != 0 {
			t.Errorf("after mistake %d the monitor has %+v", i, r.Result)
		}
	}

	mended := len(mistakes) + 2
	save(t, name, right)
	if v := waitSettled(t, s, mended); v.Against != 1 || v.Races[0].Verdict != engine.VerdictSame {
		t.Errorf("the mended file gave %+v", v)
	}
	save(t, "times.h", "#define TIMES 1\n")
	if v := waitSettled(t, s, mended+1); v.Races[0].Verdict != engine.VerdictFaster || !v.Best {
		t.Errorf("the changed header gave %+v", v)
	}
	if lines := s.Diff(mended + 1); !slices.Equal(lines, []Line{{Heading, 0, "times.h"}, {Removed, 0, "#define TIMES 20"}, {Added, 1, "#define TIMES 1"}}) {
		t.Errorf("its diff is %v", lines)
	}
	if marks := live().Marks; len(marks) != 2 {
		t.Errorf("two reloads left %d marks", len(marks))
	}

	// The first version's build is long gone, and its header has changed.
	must(t, s.Pin(1))
	if v := waitSettled(t, s, mended+1); v.Against != 1 || v.Races[0].Verdict != engine.VerdictFaster {
		t.Errorf("against the pinned version it is %+v", v)
	}
	number, path, err := s.WriteBest(2)
	must(t, err)
	if number != mended+1 || contentOf(t, path) != right || contentOf(t, name) != right || len(s.Versions()) != mended+1 {
		t.Errorf("wrote v%d to %s, with history %s", number, path, history(s))
	}
}

func TestAnOlderFileMovedInWhileWatchStartsIsNotMissed(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "backup.c", "// tensortop: op older\n")
	save(t, "mm.c", "// tensortop: op newer\n")
	s, b := fakeSession(t, Audience{}), &builder{Options: brief()}
	first := &watchedFile{name: "mm.c", builder: b, fingerprints: map[string]string{}}
	first.read(t.Context())
	must(t, os.Rename("backup.c", "mm.c"))
	s.follow(first)
	if v := waitSettled(t, s, 1); !strings.Contains(v.Problem, "older") {
		t.Errorf("got %+v", v)
	}
}

func TestWritingOutNeverOverwrites(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.Mkdir("src", 0o700))
	save(t, "tile.h", "now")
	for _, c := range []struct{ header, want string }{
		{"now", "src/mm.v3.c"}, {"now", "src/mm.v3-2.c"}, {"then", "src/mm.v3/src/mm.c"}, {"then", "src/mm.v3-2/src/mm.c"},
	} {
		path, err := writeOut([]source{{Path: filepath.FromSlash("src/mm.c"), Text: "best"}, {Path: "tile.h", Text: c.header}}, "v3")
		if err != nil || filepath.ToSlash(path) != c.want || contentOf(t, path) != "best" {
			t.Errorf("wrote %s, %v; want %s", path, err, c.want)
		}
	}
	if contentOf(t, "src/mm.v3/tile.h") != "then" || contentOf(t, "tile.h") != "now" {
		t.Error("the version's own header was not kept apart")
	}
}

func TestTheDemoRacesItsSteps(t *testing.T) {
	data := t.TempDir()
	t.Setenv("XDG_DATA_HOME", data)
	s := Demo(nil)
	defer s.Close()
	s.options.Config.MinTime, s.options.Config.MaxTime = 0, schedule.TurnLength
	steps := 0
	for _, ok := s.Advance(); ok; _, ok = s.Advance() {
		steps++
		if v := waitSettled(t, s, steps); v.Good() == (steps == 4) || len(s.Diff(steps)) == 0 {
			t.Errorf("step %d gave %+v", steps, v)
		}
	}
	if _, ok := s.Advance(); steps < 5 || !ok || waitSettled(t, s, 1).Against != 0 || len(s.Versions()) != 1 {
		t.Errorf("after %d steps, starting over gave %s", steps, history(s))
	}
	if stored, _ := os.ReadDir(data); len(stored) > 0 {
		t.Errorf("the demo stored %v", stored)
	}
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return string(content)
}
