package ui

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/themes"
)

func (r *harness) expectExactFit() {
	r.t.Helper()
	lines := strings.Split(r.content, "\n")
	if len(lines) != max(r.height, 1) {
		r.t.Fatalf("%d rows at %dx%d", len(lines), r.width, r.height)
	}
	for _, line := range lines {
		if width := ansi.StringWidthWc(line); r.height > 0 && width != r.width || strings.Contains(line, "\x1b[2J") {
			r.t.Fatalf("a row of %d columns at %dx%d: %q", width, r.width, r.height, line)
		}
	}
}

// randomTries is how many of an exhaustive run's random cases to try.
func randomTries(exhaustive int) int {
	if testenv.Exhaustive() {
		return exhaustive
	}
	return exhaustive / 5
}

// Small sizes are where the arithmetic goes wrong, so they are tried more closely.
func TestEveryViewFitsAnySize(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	screens := []string{"1", "b", "2", "3", "4", "?", "a", "s", "o", "e", "e tab", "e tab tab", "e tab tab tab", "e tab tab tab tab", "e tab tab tab tab tab"}
	for backends := range 9 {
		if !testenv.Exhaustive() && !slices.Contains([]int{0, 1, 3, 8}, backends) {
			continue
		}
		for _, keys := range screens {
			r := newHarness(t, backends, 80, 24, Options{ASCII: backends == 3})
			r.press(strings.Fields(keys)...)
			sizes := [][2]int{{0, 0}, {1, 70}, {250, 1}, {250, 70}, {random.IntN(251), random.IntN(71)}}
			for range randomTries(40) {
				sizes = append(sizes, [2]int{random.IntN(random.IntN(120) + 1), random.IntN(random.IntN(36) + 1)})
			}
			for _, size := range sizes {
				r.Update(tea.WindowSizeMsg{Width: size[0], Height: size[1]})
				r.expectExactFit()
			}
		}
	}
}

func TestPercentilesAreNeverDropped(t *testing.T) {
	for backends := 1; backends <= 8; backends++ {
		r := newHarness(t, backends, 80, 24, Options{})
		for _, width := range []int{12, 35, 36, 37, 40, 60, 73, 80, 110} {
			for _, height := range []int{4, 5, 6, 7, 10, 15, 24, 41} {
				r.Update(tea.WindowSizeMsg{Width: width, Height: height})
				r.expect("p50", "p95", "p99", "1.00 ms", "2.00 ms", "3.00 ms")
			}
		}
	}
}

func TestRandomInputNeverBreaksTheScreen(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	keys := strings.Fields("up down left right tab enter esc space backspace a b c e f l o r s t T x 1 2 3 4 [ ] + - , . ? 显")
	for backends := range 4 {
		r := newHarness(t, 3*backends%9, 100, 30, Options{})
		if backends == 3 {
			r.fake.snap.Cases, r.fake.snap.Selected, r.fake.snap.Sweep = nil, -1, nil
		}
		for range randomTries(600) {
			x, y := random.IntN(130), random.IntN(40)
			switch random.IntN(8) {
			case 0:
				r.Update(tea.WindowSizeMsg{Width: x, Height: y})
			case 1:
				r.Update(tea.MouseClickMsg{X: x, Y: y, Button: tea.MouseLeft})
			case 2:
				r.Update(tea.MouseWheelMsg{X: x, Y: y, Button: tea.MouseWheelDown})
			default:
				r.press(keys[random.IntN(len(keys))])
			}
			r.expectExactFit()
		}
	}
}

func TestAllOfTheLiveViewFits80x24(t *testing.T) {
	r := newHarness(t, 2, 80, 24, Options{})
	r.expect("Ops", "Latency", "Back ends", "Memory", "+ transfers", "Use the GPU: 5.00× faster, transfers included",
		"THROTTLED", "too hot", "97% 88°C 310 W 1980 MHz", "530 MiB", "17% of roof", "? help", "q quit")
	r.Update(tea.WindowSizeMsg{Width: 120, Height: 36})
	r.expect("upload 60.0 µs", "launch 25.0 µs", "kernel 75.0 µs", "download 40.0 µs", "530 MiB/80.0 GiB", "compute-bound, 17% of roof")
}

func TestWithNoGPUTheCPUsAreCompared(t *testing.T) {
	r := newHarness(t, 4, 80, 24, Options{})
	for i := range r.fake.snap.Cases {
		view := &r.fake.snap.Cases[i]
		view.Readings, view.Advice = slices.Delete(view.Readings, 1, 3), &engine.Recommendation{}
	}
	r.fake.snap.Backends, r.fake.snap.NoGPU = slices.Delete(r.fake.snap.Backends, 1, 3), engine.WhyNoGPU(nil)
	r.wait(0)
	r.expect("Use cpu: 30.0× faster than go", "avx2 2T", "noise 2%", engine.WhyNoGPU(nil))
}

func TestASoftwareDeviceIsLabelledEverywhere(t *testing.T) {
	for _, size := range [][2]int{{40, 10}, {80, 24}, {200, 50}} {
		for _, keys := range []string{"1", "2", "3", "o"} {
			r := newHarness(t, 3, size[0], size[1], Options{})
			r.press("left", keys)
			screen := r.plain()
			if keys != "o" && strings.Count(screen, "opencl:0") != strings.Count(screen, "opencl:0 s") {
				t.Errorf("an unlabelled name:\n%s", screen)
			}
			r.expect("opencl:0 s")
		}
	}
}

func TestChangesWithinTheDriftAreMarked(t *testing.T) {
	r := newHarness(t, 1, 120, 36, Options{})
	r.press("b")
	r.fake.snap = fakeSnapshot(1)
	now := &r.fake.snap.Cases[0].Readings[0]
	now.Latency.P50MS, now.Latency.P95MS, now.Latency.P99MS, now.TurnP50sMS = 1.02, 1.5, 6, []float64{0.92, 0.97, 1.02, 1.07, 1.12}
	r.wait(0)
	r.expect("≈+2.0%", " -25%", " +100%", "baseline p50")
	now.Cold = true
	r.wait(0)
	r.expect("not comparable", "!+100%", "!baseline p50")
}

func TestFreezingHoldsTheDisplayAlone(t *testing.T) {
	r := newHarness(t, 1, 120, 36, Options{})
	r.press("f")
	r.fake.snap = fakeSnapshot(1)
	r.fake.snap.Cases[0].Readings[0].Latency.P99MS = 7.77
	r.wait(65 * time.Second)
	r.expect("FROZEN 1:05", "!7.77 ms", "!PAUSED")
	r.press("down")
	r.expect("gelu 1000000")
	r.press("up", "f")
	r.expect("!FROZEN", "7.77 ms")
}

func TestUnitsDoNotJump(t *testing.T) {
	r := newHarness(t, 1, 80, 24, Options{})
	for _, step := range []struct {
		ms   float64
		want string
	}{{0.8, "800 µs"}, {0.99, "990 µs"}, {1.01, "1.01 ms"}, {0.99, "0.99 ms"}} {
		r.fake.snap.Cases[0].Readings[0].Latency.P50MS = step.ms
		r.wait(0)
		r.expect(step.want)
	}
}

func TestZoomReachesEverything(t *testing.T) {
	r := newHarness(t, 1, 120, 36, Options{})
	r.fake.snap.Elapsed = 10 * time.Minute
	r.press("+", "+")
	for _, want := range []string{"last 10s", "last 30s", "last 60s", "last 5m", "last 15m", "since the start", "since the start"} {
		r.expect(want)
		r.press("-")
	}
	r.press("+")
	r.expect("last 15m")
}

func TestTheMouse(t *testing.T) {
	r := newHarness(t, 4, 120, 36, Options{})
	r.click("gelu")
	r.click("cuda:0")
	r.expect("gelu 1000000 · cuda:0")
	r.wheel("matmul", -1)
	r.expect("matmul 256x256x256 · cuda:0")
	r.click("] size")
	r.expectCall("cases [matmul:512x512x512 gelu:1000000 reduce-argmin-1:4096x512x64]")
	r.click("Memory")
	r.expect("!Latency")
	r.click("Memory")
	r.click("pause")
	r.expect("Latency", "PAUSED")
}

func TestSweepMarksTheCrossover(t *testing.T) {
	r := newHarness(t, 2, 120, 36, Options{})
	r.press("2")
	r.expect("GPU wins from 256", "The GPU overtakes the CPU at 256, or at 128 without transfers")
	r.press("down")
	r.expectCall("sweep gelu:1000000")
}

func TestAMissingRoofIsAskedForAtOnce(t *testing.T) {
	r := newHarness(t, 1, 80, 24, Options{})
	r.fake.snap.Cases, r.fake.snap.Selected, r.fake.calls = nil, -1, nil
	if r.wait(0); len(r.fake.calls) > 0 {
		t.Errorf("with every roof known: %q", r.fake.calls)
	}
	r.fake.snap.Backends[0].Roof = nil
	r.press("l")
	r.expectCall("roofs")
}

func TestTheRooflineSaysWhatItsRoofLeavesOut(t *testing.T) {
	r := newHarness(t, 1, 80, 24, Options{})
	const note = "the vector units' roof, which leaves out Apple's matrix unit, 16-bit NEON"
	r.fake.snap.Backends[0].Roof.Note = note
	r.press("3")
	r.wait(time.Second)
	r.expect(note)
}

func TestNothingCoversPartOfTheRoofsLegend(t *testing.T) {
	r := newHarness(t, 1, 80, 24, Options{})
	r.press("3")
	const legend = "L2 150 GB/s to 1.00 MiB"
	r.expect(legend, "memory 30.0 GB/s", "peak 200 GFLOP/s")
	reading, hidden := &r.fake.snap.Cases[1].Readings[0], 0
	for intensity := 1.0; intensity < 100; intensity *= 1.2 {
		for gflops := 3.0; gflops < 30; gflops *= 1.3 {
			reading.Placement.Intensity, reading.Placement.GFLOPS = intensity, gflops
			r.wait(time.Second)
			screen := r.plain()
			if strings.Contains(screen, legend) {
				continue
			}
			if hidden++; strings.Contains(screen, "1.00 MiB") || strings.Contains(screen, "150 GB/s") {
				t.Fatalf("the legend is partly covered:\n%s", screen)
			}
		}
	}
	if hidden == 0 {
		t.Error("no case ever stood on the legend")
	}
}

func TestAChosenThemeIgnoresTheBackground(t *testing.T) {
	r := newHarness(t, 1, 80, 24, Options{Theme: &themes.Theme{Name: "bare"}})
	r.Update(tea.BackgroundColorMsg{Color: themes.Default(false).Background})
	if r.press("t", "T"); r.themes.current.Name != "bare" {
		t.Errorf("the theme is %s", r.themes.current.Name)
	}
}

func TestEveryKeyIsInTheHelpAndTheManual(t *testing.T) {
	manual, err := os.ReadFile("../docs/dashboard.md")
	if err != nil {
		t.Fatal(err)
	}
	r := newHarness(t, 1, 80, 24, Options{})
	r.press("?")
	for _, b := range r.bindings() {
		r.expect(b.Help().Desc)
		if !strings.Contains(string(manual), "`"+b.Help().Key+"`") {
			t.Errorf("the manual lacks the key %s", b.Help().Key)
		}
	}
}

func TestTheTourLoopsThroughEveryView(t *testing.T) {
	if testing.Short() {
		t.Skip("it races real kernels")
	}
	session := tuning.Demo(nil)
	defer session.Close()
	r := newHarness(t, 2, 80, 24, Options{Tuning: session})
	var tabs []int
	captions, theme := map[string]bool{}, r.themes.current.Name
	for len(slices.Compact(slices.Clone(tabs))) < 6 {
		r.wait(longestScene / 2)
		tabs, captions[r.tour.caption] = append(tabs, r.tab), true
		r.expect(strings.Fields(r.tour.caption)[0], "!Theme:")
	}
	if got := slices.Compact(tabs); !slices.Equal(got, []int{liveTab, sweepTab, rooflineTab, liveTab, tuningTab, liveTab}) || len(captions) < 14 {
		t.Errorf("the tour showed the views %v under %d captions", got, len(captions))
	}
	if r.themes.current.Name != theme || r.snapshot().Baseline != nil || r.fake.snap.Config.Threads != 0 {
		t.Errorf("the tour left the theme %s, the baseline %v and %d threads", r.themes.current.Name, r.snapshot().Baseline, r.fake.snap.Config.Threads)
	}
}

// The engine's history is bounded. This shows that nothing in the model grows beside it.
func TestDaysOfFramesCostNoMore(t *testing.T) {
	r := newHarness(t, 2, 80, 24, Options{})
	allocations := func(elapsed time.Duration) float64 {
		r.fake.snap.Elapsed = elapsed
		return testing.AllocsPerRun(3, func() { r.wait(usualFrame) })
	}
	r.press("-", "-", "-", "-", "-", "-", "-")
	early := allocations(time.Hour)
	kept := len(r.snapshot().TimeUnits)
	for i := range 50 {
		r.fake.snap.Cases[0].Readings[0].Op = fmt.Sprint(i)
		r.wait(usualFrame)
	}
	if late := allocations(30 * 24 * time.Hour); late > 1.2*early || len(r.snapshot().TimeUnits) > kept {
		t.Errorf("%v allocations a frame after an hour and %v after a month, with %d units kept", early, late, len(r.snapshot().TimeUnits))
	}
}

func BenchmarkFrame(b *testing.B) {
	r := newHarness(b, 4, 200, 50, Options{})
	b.ReportAllocs()
	for b.Loop() {
		r.wait(usualFrame)
	}
}
