//go:build unix

package ui

import (
	"bytes"
	"fmt"
	"image/color"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/tensortop/tensortop/engine/runs"
	"github.com/tensortop/tensortop/themes"
	"github.com/tensortop/tensortop/ui/internal/ptytest"
)

func TestSmallTerminalsKeepThePercentiles(t *testing.T) {
	t.Parallel()
	term := startLight(t, ptytest.Options{})
	for _, size := range [][2]int{{73, 41}, {60, 15}, {1, 1}, {40, 10}, {0, 0}, {250, 70}} {
		term.Resize(size[0], size[1])
		if size[0] >= 40 {
			// The corner shows that the frame is one of this size.
			term.Await(`p50 .* p95 .* p99 `, percentilesOf("go"), fmt.Sprintf(`(?m)^╰.{%d}╯\n.*quit *$`, size[0]-2))
		}
	}
	term.Send("q")
	if code := term.ExitCode(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	term.AwaitRestored()
}

func sameColor(a, b color.Color) bool {
	return a != nil && color.RGBAModel.Convert(a) == color.RGBAModel.Convert(b)
}

func TestTheThemeFollowsTheBackground(t *testing.T) {
	t.Parallel()
	// A terminal that never answers gets a background painted, so that it is readable whatever it was.
	for background, want := range map[color.Color]themes.Theme{color.White: themes.Default(false), color.Black: themes.Default(true), nil: themes.Default(true)} {
		term := startLight(t, ptytest.Options{Background: background})
		term.Until("the theme "+want.Name, func() bool { return sameColor(term.Cell(0, 5).Style.Bg, want.Background) })
		term.Close()
	}
}

func TestColorsSuitTheTerminal(t *testing.T) {
	t.Parallel()
	sixteen, indexed, full := regexp.MustCompile(`\x1b\[(\d+;)*[34][0-7][;m]`), regexp.MustCompile(`[34]8;5;`), regexp.MustCompile(`[34]8;2;`)
	for env, want := range map[string][3]bool{
		"NO_COLOR=yes":                   {},
		"NO_COLOR=0":                     {},
		"TERM=xterm COLORTERM=":          {true, false, false},
		"TERM=xterm-256color COLORTERM=": {false, true, false},
	} {
		term := startLight(t, ptytest.Options{Env: strings.Fields(env)})
		raw := term.Raw()
		got := [3]bool{sixteen.Match(raw) && !indexed.Match(raw), indexed.Match(raw), full.Match(raw)}
		if got != want {
			t.Errorf("%s: 16, 256 and 24-bit colours used: %v, want %v", env, got, want)
		}
		term.Close()
	}
}

func TestTheCLocaleGetsASCII(t *testing.T) {
	t.Parallel()
	term := startLight(t, ptytest.Options{Width: 120, Height: 36, Env: []string{"LC_ALL=C"}})
	for _, step := range [][2]string{{"2", "Sizes"}, {"4", "watch"}, {"?", "this help"}} {
		term.Send(step[0])
		term.Await(step[1])
	}
	raw := term.Raw()
	if i := slices.IndexFunc(raw, func(b byte) bool { return b > '~' }); i >= 0 {
		t.Errorf("not ASCII: %q", raw[i:min(i+20, len(raw))])
	}
}

func TestShowKeepsAnAwkwardNameAlignedAndInert(t *testing.T) {
	t.Parallel()
	term := ptytest.Start(t, ptytest.Options{Width: 120, Height: 36, Env: []string{actVariable + "=show"}}, os.Args[0])
	term.Await(regexp.QuoteMeta(`显卡\x1b[31m\x1b]0;x\x07 unchecked`), percentilesOf(`▸显卡\S*`))
	term.Until("a straight right edge", func() bool {
		for y := 1; y < 35; y++ {
			if !slices.Contains([]string{"│", "╮", "╯"}, term.Cell(119, y).Content) {
				return false
			}
		}
		return true
	})
	if bytes.Contains(term.Raw(), []byte("\x1b]0;x")) {
		t.Error("the name's escape reached the terminal")
	}
	term.Send("q")
	if code := term.ExitCode(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func savedRun(t testing.TB, term *ptytest.Terminal) (path string, run *runs.Run) {
	t.Helper()
	term.Send("w")
	term.Await("Saved")
	paths, err := filepath.Glob(filepath.Join(term.Home, "tensortop", "*", "*.json"))
	if err != nil || len(paths) != 1 {
		t.Fatalf("saved runs: %v, %v", paths, err)
	}
	if run, err = runs.DefaultStore().Load(paths[0]); err != nil {
		t.Fatal(err)
	}
	return paths[0], run
}

func TestSuspendRepaintsAndLeavesNoLongSample(t *testing.T) {
	t.Parallel()
	const away = 5 * time.Second
	term := ptytest.Start(t, ptytest.Options{Env: []string{"PS1=ready>"}}, "sh", "-i")
	term.Await("ready>")
	term.Send(binary(t) + " relu:1e6 --backend go --window 1h\n")
	term.Await(percentilesOf("go"))
	term.Send("\x1a")
	term.Await(`(?i)stopped|suspended`)
	term.AwaitRestored()
	time.Sleep(away)
	term.Send("fg\n")
	clock := regexp.MustCompile(`● \d+:\d+`)
	resumedAt := clock.FindString(term.Await(percentilesOf("go"), clock.String()))
	term.Await("!"+resumedAt, clock.String())
	_, run := savedRun(t, term)
	if r := run.Results[0]; r.Latency == nil || r.Latency.MaxMS >= float64(away.Milliseconds()) {
		t.Errorf("after the stop: %s %s %+v", r.Status, r.Error, r.Latency)
	}
}

func TestSuspendWithoutAShellGoesOn(t *testing.T) {
	t.Parallel()
	term := startLight(t, ptytest.Options{})
	term.Send("\x1a")
	term.Await("no shell")
}

func workersOf(t testing.TB, term *ptytest.Terminal) (workers []*process.Process) {
	t.Helper()
	term.Until("a worker", func() bool {
		workers, _ = (&process.Process{Pid: int32(term.Process.Pid)}).Children() // one that ends meanwhile is an error
		return len(workers) > 0
	})
	return workers
}

func awaitGone(term *ptytest.Terminal, workers []*process.Process) {
	term.Until("the workers gone", func() bool {
		return !slices.ContainsFunc(workers, func(w *process.Process) bool {
			status, err := w.Status()
			return err == nil && !slices.Contains(status, process.Zombie)
		})
	})
}

func TestClosingTheTerminalEndsEverything(t *testing.T) {
	t.Parallel()
	for _, noSignals := range []bool{false, true} {
		term := startLight(t, ptytest.Options{NoSignals: noSignals})
		workers := workersOf(t, term)
		term.Send(" ") // paused, it writes nothing, so no failed write tells it
		term.Await("PAUSED")
		term.Close()
		if code := term.ExitCode(); code != 130 {
			t.Errorf("exit code %d", code)
		}
		awaitGone(term, workers)
	}
}

func TestSignalsRestoreTheTerminal(t *testing.T) {
	for _, signal := range []syscall.Signal{0, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGABRT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			term := startLight(t, ptytest.Options{Background: color.Black})
			if signal == 0 {
				term.Send("\x03")
			} else if err := term.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			term.AwaitRestored()
			if code := term.ExitCode(); code != 130 {
				t.Errorf("exit code %d", code)
			}
		})
	}
}

func TestPanicsRestoreTheTerminal(t *testing.T) {
	t.Parallel()
	for key, cause := range map[string]string{"2": "a view's fault", " ": "the monitor's fault"} {
		term := ptytest.Start(t, ptytest.Options{Env: []string{actVariable + "=panic"}}, os.Args[0])
		term.Await("Latency")
		term.Send(key)
		if code := term.ExitCode(); code == 0 {
			t.Error("the panic was swallowed")
		}
		term.Until(cause, func() bool { return bytes.Contains(term.Raw(), []byte(cause)) })
		term.AwaitRestored()
	}
}

func TestOutputThatIsNoDashboardIsPlainAndEnds(t *testing.T) {
	t.Parallel()
	for _, line := range []string{`%s > "$HOME/out" && cat "$HOME/out"`, `%s | head -1`, `TERM=dumb %s`} {
		command := fmt.Sprintf(line, binary(t)+" relu:1e3 --backend go --iters 5 --min-time 0") + "; echo ended $?"
		term := ptytest.Start(t, ptytest.Options{}, "sh", "-c", strings.Replace(command, "--min-time 0", "--min-time 0 2>/dev/null", 1))
		term.Await(`\w.*\n(?s:.*)ended 0`)
		if bytes.Contains(term.Raw(), []byte("\x1b")) {
			t.Errorf("%s wrote escapes: %q", line, term.Raw())
		}
	}
}
