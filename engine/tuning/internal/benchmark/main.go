// Benchmark measures the tuning loop's accuracy and speed, and prints
// the verdict tables of docs/figures.md. It needs a C compiler and two idle cores, and for
// the Python rows an interpreter with PyTorch and Triton:
//
//	go run ./engine/tuning/internal/benchmark
//	go run ./engine/tuning/internal/benchmark -only more -busy
//	go run ./engine/tuning/internal/benchmark -only python
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/units"
)

type bench struct {
	folder string
	builds int
	// n, unchanged, saves and reloads are the counts that the flags set.
	n, unchanged, saves, reloads int
	busy                         bool
	options                      tuning.Options
}

// trial is one row of a table. Its run returns the cell.
type trial struct {
	name, title, target string
	run                 func(context.Context) (string, error)
	// idleOnly leaves out the column with a busy loop.
	idleOnly bool
}

func main() {
	engine.ServeWorker()
	b := &bench{options: tuning.DefaultOptions()}
	flag.IntVar(&b.n, "n", 100, "comparisons in each row that has a change to find")
	flag.IntVar(&b.unchanged, "unchanged", 100, "comparisons in each of the three rows on false alarms")
	flag.IntVar(&b.saves, "saves", 30, "saves in each row on the first verdict")
	flag.IntVar(&b.reloads, "reloads", 1000, "saves in the row on leaks")
	flag.BoolVar(&b.busy, "busy", false, "measure again with a busy loop on another core")
	flag.DurationVar(&b.options.Config.MinTime, "time", time.Second, "sampling in each comparison")
	only := flag.String("only", "unchanged,moved,allocates,more,save,resave,tune", "the rows to measure; there are also stutter and leaks, and python for py-call, py-unchanged, py-more, py-save, py-resave, py-triton and py-leaks")
	flag.Parse()
	b.options.Config.MaxTime = b.options.Config.MinTime
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, strings.Split(*only, ","))
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func changed(c engine.Comparison) bool {
	return c.Verdict == engine.VerdictFaster || c.Verdict == engine.VerdictSlower || c.Tail != ""
}

func slower(c engine.Comparison) bool { return c.Verdict == engine.VerdictSlower }

func (b *bench) trials() []trial {
	worseTail := func(c engine.Comparison) bool { return c.Tail == engine.TailWorse }
	plain := withRows(plainRows)
	moved, allocating, stuttering := plain, plain, plain
	moved.moved, allocating.moved, allocating.allocates, stuttering.twentieth = true, true, true, 4*plainRows
	const rare = "at most 1 in 300"
	return append([]trial{
		{name: "unchanged", title: "Unchanged code called a change", target: rare, run: b.counting(b.unchanged, plain, plain, changed)},
		{name: "moved", title: "The same, with each build's code placed at random", target: rare, run: b.counting(b.unchanged, moved, moved, changed)},
		{name: "allocates", title: "The same, for a kernel that also allocates", target: rare, run: b.counting(b.unchanged, allocating, allocating, changed)},
		{name: "more", title: "1.5% more work called slower", target: "95 in 100", run: b.counting(b.n, plain, withRows(plainRows*1.015), slower)},
		{name: "stutter", title: "One call in 20 four times as long, flagged", target: "95 in 100", run: b.counting(b.n, plain, stuttering, worseTail)},
		{name: "save", title: "Save to first verdict, less the compile: a 10% change", target: "0.5 s", run: b.saving(plain, withRows(plainRows*1.1), 0.5)},
		{name: "resave", title: "The same with no change, which takes the most pairs", target: "0.5 s", run: b.saving(plain, plain, 0.5)},
		{name: "tune", title: "`tune` on 64 combinations, less the compile", target: "10 s", run: b.tune, idleOnly: true},
		{name: "leaks", title: "Growth over the second half of the reloads", target: "none", run: b.leaks(plain, withRows(2*plainRows)), idleOnly: true},
	}, b.pythonTrials()...)
}

func (b *bench) run(ctx context.Context, only []string) (err error) {
	if min(b.n, b.unchanged, b.saves) < 1 || b.reloads < 2 {
		return errors.New("-n, -unchanged and -saves must be 1 or more, and -reloads 2 or more")
	}
	if i := slices.Index(only, "python"); i >= 0 {
		only = slices.Delete(only, i, i+1)
		for _, t := range b.pythonTrials() {
			only = append(only, t.name)
		}
	}
	for _, name := range only {
		if !slices.ContainsFunc(b.trials(), func(t trial) bool { return t.name == name }) {
			return fmt.Errorf("there is no row %q; -help lists them", name)
		}
	}
	b.folder, err = os.MkdirTemp("", "tuning-benchmark-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.folder)) }()
	for _, variable := range []string{"TMPDIR", "TMP"} {
		if err := os.Setenv(variable, b.folder); err != nil {
			return err
		}
	}
	if err := b.buildsDiffer(ctx); err != nil {
		return err
	}
	fmt.Println("| | Target | Idle | Busy loop on the other core |\n|---|---|---|---|")
	for _, t := range b.trials() {
		if !slices.Contains(only, t.name) {
			continue
		}
		var busy string
		idle, err := t.run(ctx)
		if err == nil && b.busy && !t.idleOnly {
			busy, err = besideBusyLoop(ctx, t.run)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		fmt.Printf("| %s | %s | %s | %s |\n", t.title, t.target, idle, busy)
	}
	return nil
}

func besideBusyLoop(ctx context.Context, run func(context.Context) (string, error)) (string, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The loop gets a thread beyond those that the benchmark's own work needs.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1))
	go func() {
		for ctx.Err() == nil {
			_ = time.Now()
		}
	}()
	return run(ctx)
}

// counting builds and races two variants n times, afresh each time.
func (b *bench) counting(n int, before, after variant, counts func(engine.Comparison) bool) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		hits, unsure := 0, 0
		for range n {
			old, oldErr := b.write("old", before)
			fresh, err := b.write("new", after)
			if err = errors.Join(oldErr, err); err != nil {
				return "", err
			}
			comparisons, err := tuning.Compare(ctx, old, fresh, b.options)
			if err != nil {
				return "", err
			}
			c := comparisons[0]
			if c.Error != "" {
				return "", errors.New(c.Error)
			}
			if counts(c) {
				hits++
			} else if c.Verdict == engine.VerdictUnsure {
				unsure++
			}
			fmt.Fprintf(os.Stderr, "%s  %.4f (%.4f to %.4f)  %s %s %q\n", units.Time(c.OldMS), c.Ratio, c.Low, c.High, c.Verdict, c.Tail, c.Warnings)
		}
		return fmt.Sprintf("%d in %d; %d unsure", hits, n, unsure), nil
	}
}

func (b *bench) tune(ctx context.Context) (string, error) {
	path := filepath.Join(b.folder, "tunable.c")
	if err := os.WriteFile(path, []byte(tunable), 0o600); err != nil {
		return "", err
	}
	ranking, err := tuning.Tune(ctx, path, tuning.DefaultOptions(), nil)
	if err != nil {
		return "", err
	}
	if slowest := ranking.Candidates[len(ranking.Candidates)-1]; slowest.Error != "" {
		return "", errors.New(slowest.Error)
	}
	return fmt.Sprintf("%s, on kernels of %s and up", units.Time(1000*ranking.RaceSeconds), units.Time(ranking.Candidates[0].MS)), nil
}
