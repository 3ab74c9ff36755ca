package stats

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(1, math.Abs(b)) }

func TestKnownFigures(t *testing.T) {
	hundred := make([]float64, 100)
	for i := range hundred {
		hundred[i] = float64(100 - i)
	}
	if s, _ := Summarize(hundred); !near(s.P50, 50.5) || !near(s.P95, 95.05) || !near(s.P99, 99.01) || hundred[0] != 100 {
		t.Errorf("1 to 100 gave %+v", s)
	}
	if s, _ := Summarize([]float64{2, 4, 4, 4, 5, 5, 7, 9}); s.Mean != 5 || s.Std != 2 {
		t.Errorf("got %+v, want mean 5 and deviation 2", s)
	}
	if s, _ := Summarize([]float64{42.5}); s != (Summary{1, 42.5, 0, 42.5, 42.5, 42.5, 42.5, 42.5}) {
		t.Errorf("one sample gave %+v", s)
	}
	if five := []float64{1, 2, 3, 4, 5}; Percentile(five, 0.5) != 3 || Percentile(five, 0.75) != 4 {
		t.Errorf("1 to 5 gave p50 %v and p75 %v", Percentile(five, 0.5), Percentile(five, 0.75))
	}
}

func TestBadSamplesAreNamed(t *testing.T) {
	for want, samples := range map[string][]float64{"no samples": nil, "-1": {1, -1}, "NaN": {math.NaN()}, "+Inf": {math.Inf(1)}} {
		if _, err := Summarize(samples); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v", samples, err)
		}
	}
}

func TestTurnsGiveTheFiguresOfOneSortedList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sample := rapid.OneOf(rapid.Float64Range(0, 1e3), rapid.SampledFrom([]float64{0, 1, 2}))
		turns := rapid.SliceOfN(rapid.SliceOfN(sample, 1, 30), 1, 12).Draw(t, "turns")
		var w Window
		for _, turn := range turns {
			if err := w.Add(0, turn); err != nil {
				t.Fatal(err)
			}
		}
		all := slices.Concat(turns...)
		if !slices.Equal(w.Samples(1000), all) {
			t.Errorf("the samples came back as %v", w.Samples(1000))
		}
		slices.Sort(all)
		mean, variance := moments(all)
		got := w.Summary()
		if got.P50 != Percentile(all, 0.5) || got.P95 != Percentile(all, 0.95) || got.P99 != Percentile(all, 0.99) || !near(got.Mean, mean) || !near(got.Std, math.Sqrt(variance)) {
			t.Errorf("got %+v for %v", got, all)
		}
	})
}

func TestWindowKeepsItsSpanAndAHundredSamples(t *testing.T) {
	for perTurn, want := range map[int]int{1: 100, 50: 21 * 50} {
		w := Window{Span: 2 * time.Second}
		var early Window
		for i := range 500 {
			if err := w.Add(time.Duration(i)*100*time.Millisecond, slices.Repeat([]float64{float64(i)}, perTurn)); err != nil {
				t.Fatal(err)
			}
			if i == 9 {
				early = w
			}
		}
		if w.Count() != want || early.Summary().Max != 9 {
			t.Errorf("%d a turn: kept %d, want %d; an early copy has %+v", perTurn, w.Count(), want, early.Summary())
		}
	}
}

func TestEvenSelectionAndHistogram(t *testing.T) {
	var w Window
	for _, turn := range [][]float64{{0, 1, 2}, {3, 4, 5, 6, 7}} {
		if err := w.Add(0, turn); err != nil {
			t.Fatal(err)
		}
	}
	if got := w.Samples(4); !slices.Equal(got, []float64{0, 2, 4, 6}) {
		t.Errorf("selected %v", got)
	}
	if got := w.Histogram([]float64{1, 2, 5, 6}); !slices.Equal(got, []int{2, 3, 3}) {
		t.Errorf("counted %v", got)
	}
}

func TestADayOfHistoryIsSmallAndKeepsItsSpike(t *testing.T) {
	const step, spikeAt = 100 * time.Millisecond, time.Hour
	var h History
	for at := time.Duration(0); at < 24*time.Hour; at += step {
		p := Point{From: at, To: at + step, P99: 1}
		if at == spikeAt {
			p.P99 = 100
		}
		h.Add(p)
	}
	points := h.Points()
	spike := points[slices.IndexFunc(points, func(p Point) bool { return p.P99 == 100 })]
	if len(points) > 4000 || spike.From > spikeAt || spike.To <= spikeAt || spike.To-spike.From > 6*time.Minute {
		t.Errorf("%d points, the spike in %+v", len(points), spike)
	}
}
