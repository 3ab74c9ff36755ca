package ui

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/backendtest"
	"github.com/tensortop/tensortop/tensor"
)

type fakeSession struct {
	versions []tuning.Version
	pins     []int
	notices  []string
	// diff, if set, is every version's.
	diff []tuning.Line
}

func (f *fakeSession) Versions() []tuning.Version       { return slices.Clone(f.versions) }
func (*fakeSession) Threshold() float64                 { return 0.01 }
func (*fakeSession) IsDemo() bool                       { return false }
func (*fakeSession) Advance() (string, bool)            { return "", false }
func (*fakeSession) Panicked() <-chan any               { return nil }
func (*fakeSession) WriteBest(int) (int, string, error) { return 2, "mm.v2.c", nil }
func (f *fakeSession) Notices() []string                { return f.notices }
func (*fakeSession) Write(number int) (string, error)   { return fmt.Sprintf("mm.v%d.c", number), nil }

func (f *fakeSession) Pin(number int) error {
	for i := range f.versions {
		f.versions[i].Pinned = f.versions[i].Number == number
	}
	f.pins = append(f.pins, number)
	return nil
}

func (f *fakeSession) Diff(number int) []tuning.Line {
	if f.diff != nil {
		return f.diff
	}
	return []tuning.Line{
		{Kind: tuning.Removed, Text: "\tfloat before = 1; // \x1b[2J 处理器"},
		{Kind: tuning.Added, Number: 1, Text: fmt.Sprintf("\tfloat edit%d = 2;%s", number, strings.Repeat(" /* long */", 30))},
		{Kind: tuning.Gap}, {Kind: tuning.Heading, Text: "tile.h"}, {Kind: tuning.Kept, Number: 120, Text: "#define TILE 8"},
	}
}

// The file takes the name of a fake back end, which then stands for its running version.
const watchedFile = "cpu"

func racedVersion(verdict engine.Verdict, ratio float64, tail engine.Tail) tuning.Version {
	c := backendtest.Case("matmul:256")
	return tuning.Version{State: tuning.Raced, Relative: 1, Fastest: 2, Against: 1, Registers: 40, SpillBytes: 16, Answered: time.Second, Races: []tuning.Race{{
		Of: c, Spread: tuning.Spread{FromMS: 0.1, ToMS: 9, Old: []int32{0, 5, 1}, New: []int32{4, 2, 0}},
		Trace: []tuning.Interval{{Pairs: 11, Low: ratio / 2, Ratio: ratio, High: 2 * ratio}, {Pairs: 900, Low: ratio, Ratio: ratio, High: ratio}},
		Comparison: engine.Comparison{
			Case: c.String(), Backend: "cpu", Verdict: verdict, Tail: tail, OldMS: 2, NewMS: 2 * max(ratio, 0.001), OldP99MS: 3, NewP99MS: 8,
			Ratio: ratio, Low: 0.99 * ratio, High: 1.01 * ratio, Pairs: 900, Seconds: 1,
		},
	}}}
}

// everyOutcome has a version in each state, with what its screen must say.
func everyOutcome() (versions []tuning.Version, says [][]string) {
	add := func(v tuning.Version, phrases ...string) {
		v.Number, v.File, v.Running = len(versions)+1, watchedFile, len(versions) == 1
		v.Name = fmt.Sprint("v", v.Number)
		versions, says = append(versions, v), append(says, phrases)
	}
	add(racedVersion(engine.VerdictIncomparable, 0, ""), "≈ best", "Save a change")
	add(racedVersion(engine.VerdictFaster, 0.25, ""), "than v1", "2.00 ms → 500 µs", "0.247 to 0.253", "of roof", "40 registers", "16 B spilled")
	add(racedVersion(engine.VerdictSlower, 1.02, ""), "1.010 to 1.030", "900 pairs")
	add(racedVersion(engine.VerdictSame, 1, engine.TailWorse), "WORSE TAIL", "p99 3.00 ms → 8.00 ms")
	add(racedVersion(engine.VerdictUnsure, 0.9, ""), "against v1")
	add(tuning.Version{State: tuning.Unbuilt, Problem: "mm.c:4:1: error: \x1b[2J\n    4 | flaot\n      | ^~~~~\n" + strings.Repeat("a note\n", 80) + "the end"}, "mm.c:4:1: error:", "more")
	add(tuning.Version{State: tuning.Wrong, Problem: "last column never written"}, "last column never written", "v2 running")
	add(tuning.Version{State: tuning.Crashed, Problem: "segmentation fault"}, "✗ crashed")
	add(tuning.Version{State: tuning.Hung, Problem: "an endless loop?"}, "✗ hung")
	add(tuning.Version{State: tuning.Refused, Problem: "requires m % 8 == 0"}, "cannot run")
	qualified := func(change func(*tuning.Race)) tuning.Version {
		v := racedVersion(engine.VerdictFaster, 0.5, "")
		v.Races[0].OldAccuracy, v.Races[0].NewAccuracy = &engine.Accuracy{RMS: 2e-8}, &engine.Accuracy{RMS: 3.1e-4}
		change(&v.Races[0])
		return v
	}
	add(qualified(func(r *tuning.Race) {
		r.Caveats, r.NewCaveats, r.Accuracy = []string{"wrong at other shapes", "wrong above 88"}, []string{"wrong above 88"}, engine.AccuracyWorse
	}), "NEW CAVEAT", "wrong above 88", "ACCURACY TRADED FOR SPEED", "RMS error 2.0e-8 → 3.1e-4", "Still wrong at other shapes", "Back ends")
	add(qualified(func(r *tuning.Race) { r.Clock, r.OldDeviceMS, r.NewDeviceMS = engine.ClockDevice, 0.004, 0.002 }),
		"device clock", "4.00 µs → 2.00 µs", "Launch to sync: 2.00 ms → 1.00 ms", "3.1e-4")
	add(tuning.Version{State: tuning.Superseded}, "saved over")
	add(tuning.Version{State: tuning.Checking}, "checking…")
	add(tuning.Version{State: tuning.Building}, "building…")
	return versions, says
}

func watching(t *testing.T, versions []tuning.Version, options Options) (*harness, *fakeSession) {
	s := &fakeSession{versions: versions}
	return newTuningHarness(t, 6, 80, 24, s, options), s
}

func TestTuningShowsEveryOutcomeAtAnySize(t *testing.T) {
	versions, says := everyOutcome()
	random := rand.New(rand.NewPCG(3, 4))
	for _, ascii := range []bool{false, true} {
		r, _ := watching(t, versions, Options{ASCII: ascii})
		for i := range slices.Backward(versions) {
			for _, size := range [][2]int{{80, 24}, {120, 36}, {200, 50}} {
				if r.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]}); !ascii {
					r.expect(append(says[i], fmt.Sprint("edit", i+1))...)
				}
			}
			for _, size := range [][2]int{{73, 41}, {60, 15}, {40, 10}} {
				r.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
				r.expect("p50", "p95", "p99")
			}
			for range randomTries(30) {
				r.Update(tea.WindowSizeMsg{Width: random.IntN(random.IntN(250) + 1), Height: random.IntN(random.IntN(70) + 1)})
				r.expectExactFit()
			}
			r.press("down")
		}
	}
}

func TestTheVerdictGivesTheRateThatItsShareComesFrom(t *testing.T) {
	versions, _ := everyOutcome()
	r, _ := watching(t, versions[:2], Options{})
	p := r.fake.snap.Cases[0].Readings[0].Placement
	p.OneCore, p.Share = true, 1
	r.wait(time.Second)
	for _, size := range [][2]int{{80, 24}, {110, 30}, {200, 50}} {
		r.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
		r.expect("33.6 GFLOP/s · 100% of 1-core roof") // the race's is 67.1
	}
}

func TestTuningKeys(t *testing.T) {
	versions, _ := everyOutcome()
	r, s := watching(t, versions[:6], Options{})
	r.expect("!the end")
	r.press(strings.Repeat("d", 40))
	r.expect("the end")

	r.press("down", "down", "p")
	r.wait(time.Minute)
	r.expect("pinned v4", "unpin")
	if r.press("p"); !slices.Equal(s.pins, []int{4, 0}) {
		t.Errorf("pinned %v", s.pins)
	}
	_, write := r.Update(tea.KeyPressMsg{Code: 'w', Text: "w"})
	r.Update(write())
	r.expect("Wrote the best version to mm.v2.c")
	_, write = r.Update(tea.KeyPressMsg{Code: 'w', Text: "W"})
	r.Update(write())
	r.expect("Wrote the selected version to mm.v4.c")

	// A save is heard of in any view, and takes the selection.
	r.press("1")
	s.versions = versions[:7]
	r.wait(time.Second)
	r.expect("v7: wrong")
	r.press("4")
	r.expect("last column never written")

	s.notices = []string{"cannot store the versions of \x1b[2Jmm.c"}
	r.wait(time.Second)
	r.expect(`cannot store the versions of \x1b[2Jmm.c`)
}

// recovered is a good change, a failed experiment and a step back from it. The machine
// sped up meanwhile, so the last has the shortest time of all, and is not the best.
func recovered() (versions []tuning.Version) {
	for i, ratio := range []float64{0, 0.25, 4, 1.25} {
		v := racedVersion(engine.VerdictSlower, ratio, "")
		v.Number, v.Name, v.File, v.Best, v.Running = i+1, fmt.Sprint("v", i+11), watchedFile, i == 1, i == 3
		v.Relative, v.Against, v.AgainstBest = []float64{1, 0.25, 1, 0.3125}[i], min(i, 2), i > 0
		versions = append(versions, v)
	}
	versions[1].Races[0].Verdict = engine.VerdictFaster
	last := &versions[3]
	last.Races[0].OldMS, last.Races[0].NewMS = 0.08, 0.1
	last.Previous, last.PreviousRaces = 3, []engine.Comparison{racedVersion(engine.VerdictFaster, 0.3125, "").Races[0].Comparison}
	return versions
}

func TestAVerdictLeadsWithTheBestAndTheListHasOneScale(t *testing.T) {
	r, _ := watching(t, recovered(), Options{})
	for _, size := range [][2]int{{80, 24}, {140, 42}} {
		r.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
		r.expect("v14 against v12, the best", "than v12, the best", "3.20× faster than v13, the previous", "GFLOP/s")
		r.expect("Versions against ★ v12", "speed", "1.25× slower", "4.00× slower", "!4.00× faster", "!500 µs")
	}
	r.press("down", "down")
	r.expect("than v11, the best before it", "!the previous")
}

func TestAStoredVerdictSaysSo(t *testing.T) {
	versions := recovered()
	for i := range versions {
		v := &versions[i]
		v.Earlier, v.Running, v.Saved, v.Races[0].Of = true, false, time.Date(2020, 3, 4, 5, 6, 0, 0, time.UTC), tensor.Case{}
	}
	r, _ := watching(t, versions, Options{})
	for range versions {
		r.expect("stored; saved 4 Mar 05:06", "!GFLOP/s")
		r.press("down")
	}
}

func TestALongDiffScrolls(t *testing.T) {
	versions, _ := everyOutcome()
	s := &fakeSession{versions: versions[:2]}
	for number := 1; number <= 200; number++ {
		s.diff = append(s.diff, tuning.Line{Kind: tuning.Kept, Number: number, Text: fmt.Sprintf("<line %d>", number)})
	}
	s.diff[99].Kind = tuning.Added
	r := newTuningHarness(t, 1, 80, 24, s, Options{})
	r.expect("<line 99>", "+ <line 100>", "!<line 98>", "↓ 96 more")
	r.wheel("<line 100>", 2)
	r.expect("<line 101>", "!<line 100>", "↓ 94 more")
	r.press("u")
	r.expect("<line 98>", "!<line 97>")
	r.press(strings.Repeat("d", 40))
	r.expect("<line 200>", "! more")

	// A taller panel shows more above the end, and nothing past it.
	r.Update(tea.WindowSizeMsg{Width: 80, Height: 60})
	r.expect("<line 180>", "<line 200>")
	r.press("e", strings.Repeat("u", 80))
	r.expect("<line 1>", "!Versions")

	// Another version opens at its first change again.
	r.press("down")
	r.expect("+ <line 100>", "!<line 1>")
}

func TestTheWheelScrollsThePanelUnderIt(t *testing.T) {
	versions, _ := everyOutcome()
	r, _ := watching(t, versions[:6], Options{})
	r.wheel("edit6", 99)
	r.expect("mm.c:4:1: error:", "#define TILE 8", "!float before")
	r.wheel("mm.c:4:1: error:", 99)
	r.expect("the end", "!mm.c:4:1: error:")
	r.wheel("Versions", 1)
	r.expect("edit5")
	r.wheel("Versions", -1)
	r.expect("mm.c:4:1: error:")
}
