package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
)

func ExampleMain() {
	code := Main(context.Background(), []string{"run", "matmull"}, os.Stdout, os.Stdout)
	fmt.Println(code)
	// Output:
	// tensortop: unknown op "matmull"; did you mean matmul? (tensortop ops lists them)
	// 2
}

func TestBadInputExitsTwo(t *testing.T) {
	inSandbox(t)
	writeFile(t, "a.java", "package a")
	for line, want := range map[string]string{
		"compare a.java a.java":             "a.java is no kernel file (.c,",
		"gelo":                              "did you mean gelu?",
		"devcies":                           "did you mean devices?",
		"check sigmod":                      "did you mean sigmoid?",
		"run relu -b gonun":                 "did you mean gonum?",
		"run relu -b opencl:99":             "opencl:99 is absent",
		"run relu:3y4":                      "expected whole numbers",
		"run relu:-1":                       "negative",
		"run relu:1e30":                     "overflows",
		"run relu:1,000":                    "ambiguous",
		"run reduce-sum-2:8x8":              "axis 2 is out of range",
		"run relu:8 relu:1e14":              "needs 728 TiB of memory",
		"run matmul 512":                    "with a colon",
		"run relu --shape x":                "--shape",
		"run gone.c":                        "gone.c",
		"run kernel.f90":                    "no kernel file",
		"run --iters 0":                     "expected 1 or more",
		"run --iters many":                  "expected a whole number",
		"run --min-time 5":                  "with its unit",
		"run --iter 5":                      "did you mean --iters?",
		"run --detailed false":              "--detailed=false",
		"run --format yaml":                 "expected one of table, json",
		"run --save=":                       "expected a value",
		"run --save a/b":                    "cannot name a run",
		"run --sweep":                       "takes one op",
		"run --token-file x":                "no default URL",
		"run --upload runs":                 "URL is malformed",
		"run --input x.npy":                 "take one case",
		"run relu --input x.npy":            "cannot read x.npy",
		"run relu -b cpu,go --output y.npy": "one back end",
		"run relu --output mm.c":            "should end in .npy",
		"run relu:8 --shape 16":             "--shape would change nothing",
		"run relu,gelu":                     "with spaces",
		"run relu:8,gelu:8":                 "with spaces",
		"rnu":                               "did you mean run?",
		"show":                              "one saved run",
		"show before":                       "there are none yet",
		"ops matmul":                        "no arguments",
		"completion tcsh":                   "bash, zsh",
		"run \x1b[2J":                       `\x1b[2J`,
	} {
		if o := tensortop(t, strings.Fields(line)...).expect(exitBadInput, want); o.stdout != "" {
			t.Errorf("%s wrote to stdout: %s", line, o.stdout)
		}
	}
}

func TestCountsAreWrittenLikeSizes(t *testing.T) {
	cmd := new(cobra.Command)
	c := samplingFlags(cmd)
	err := cmd.ParseFlags(strings.Fields("--iters 1e3 --warmup 010 --threads 08 --tokens 2k --seed 18446744073709551615"))
	if err != nil || c.Iters != 1000 || c.Warmup != 10 || c.Threads != 8 || c.Tokens != 2000 || c.Seed != 1<<64-1 {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestExitCodes(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx  context.Context
		work func() error
		code int
		says string
	}{
		{t.Context(), func() error { panic("oops") }, exitInternal, "oops"},
		{ended, func() error { panic("oops") }, exitInternal, "oops"},
		{t.Context(), func() error { return errors.New("") }, exitBadInput, "tensortop:"},
		{ended, ended.Err, exitInterrupted, ""},
		{ended, func() error { return joinErrors(engineError(errors.New("disk full")), ended.Err()) }, exitInterrupted, "disk full"},
		{t.Context(), func() error { return joinErrors(nil, exitWith(exitFailed, nil), errors.New("too large")) }, exitFailed, "too large"},
	} {
		var stderr strings.Builder
		if code := (&app{io.Discard, &stderr}).execute(c.ctx, c.work); code != c.code || !strings.Contains(stderr.String(), c.says) || c.says == "" && stderr.Len() > 0 {
			t.Errorf("want %d and %q, got %d and %q", c.code, c.says, code, stderr.String())
		}
	}
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	inSandbox(t)
	page := tensortop(t, "man").expect(exitOK, ".TH TENSORTOP", `\-\-min\-time`).stdout
	root := (&app{}).commandTree()
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		if cmd.Hidden {
			continue
		}
		path := strings.Fields(cmd.CommandPath())[1:]
		for line := range strings.SplitSeq(tensortop(t, append(path, "--help")...).expect(exitOK, "Examples:").stdout, "\n") {
			if len([]rune(line)) > 80 {
				t.Errorf("%s: too wide: %s", cmd.Name(), line)
			}
		}
		if !strings.Contains(page, cmd.CommandPath()) {
			t.Errorf("the manual page lacks %s", cmd.Name())
		}
	}
	tensortop(t, "--version").expect(exitOK, "tensortop "+engine.Version())
}

func TestHelpListsOnlyTheFlagsThatBearOnACommand(t *testing.T) {
	inSandbox(t)
	page := strings.ReplaceAll(tensortop(t, "man").stdout, `\-`, "-")
	for _, c := range []struct{ command, flag, value string }{
		{"run", "--window", "3s"}, {"", "--iters", "3"}, {"ops", "--config", "none.toml"}, {"completion bash", "--config", "none.toml"},
	} {
		path := strings.Fields(c.command)
		_, section, _ := strings.Cut(page, "\n.SS \\&tensortop "+c.command)
		if c.command == "" {
			section = page
		}
		section, _, _ = strings.Cut(section, "\n.SS ")
		offered := tensortop(t, append(append([]string{cobra.ShellCompRequestCmd}, path...), "--")...).expect(exitOK, "--help").stdout
		for _, shown := range []string{tensortop(t, append(path, "--help")...).stdout, section, offered} {
			if strings.Contains(shown, c.flag) {
				t.Errorf("%q lists %s:\n%s", c.command, c.flag, shown)
			}
		}
		tensortop(t, append(path, c.flag, c.value, "--help")...).expect(exitOK)
	}
	tensortop(t, "run", "--help").expect(exitOK, "--config", "--iters")
}

func TestCompletion(t *testing.T) {
	inSandbox(t)
	writeFile(t, "data/tensortop/runs/before.json", "")
	writeFile(t, "config/tensortop/suites/nightly.toml", "")
	for line, want := range map[string]string{
		"sig": "sigmoid", "run ge": "gelu-tanh", "check pa": "paths", "run ni": "nightly", "run --backend cpu,go": "cpu,gonum",
		"-b open": "opencl", "run --format m": "markdown", "show b": "before", "--baseline b": "before", "run --input x": "npy",
		"watch x": "metal", "tune x": "zig", "explain x": "cuh",
	} {
		tensortop(t, append([]string{cobra.ShellCompRequestCmd}, strings.Fields(line)...)...).expect(exitOK, want)
	}
	tensortop(t, "completion", "bash").expect(exitOK, "__start_tensortop")
}

func TestCatalogues(t *testing.T) {
	inSandbox(t)
	writeFile(t, "config/tensortop/suites/nightly.toml", "cases = ['relu:8', 'random']")
	writeFile(t, "config/tensortop/suites/broken.toml", "cases = ['rellu']")
	tensortop(t, "ops").expect(exitOK, "reduce-sum-full 4096x512x64", "paths 16 cases", "nightly 3 cases", "did you mean relu")
	tensortop(t, "ops", "-f", "json").expect(exitOK, `"default_shape": [4096,512,64]`)
	tensortop(t, "devices").expect(exitOK, "gonum cpu", "cuda", "opencl")
	tensortop(t, "devices", "--format", "JSON").expect(exitOK, `"backend": "go", "found": true`)
}

func TestProgress(t *testing.T) {
	show := func(width int, remaining time.Duration) string {
		var out strings.Builder
		now := time.Unix(0, 0)
		m := &progressMeter{line: statusLine{w: &out, width: func() int { return width }}, now: func() time.Time { return now }, started: now}
		for i, name := range []string{"matmul:8", "matmul:8", "relu:8"} {
			now = now.Add(100 * time.Millisecond)
			m.show(engine.Progress{Case: name, Done: i / 2, Total: 2, Fraction: float64(i) / 4, Remaining: remaining})
		}
		m.line.clear()
		return out.String()
	}
	if got := show(0, time.Second); got != "" {
		t.Errorf("a short run logged %q", got)
	}
	if got := show(0, 90*time.Second); got != "1/2 matmul:8, about 1m30s left\n2/2 relu:8, about 1m30s left\n" {
		t.Errorf("a long run logged %q", got)
	}
	if got, want := show(31, time.Minute), "\r[....................] 1/2 mat\r[##########..........] 2/2 rel\r"+strings.Repeat(" ", 30)+"\r"; got != want {
		t.Errorf("a narrow terminal got %q", got)
	}
}
