// Package suggestion builds and checks the directives that are guessed for a kernel
// file, so that those offered are the ones that work. Start with [Try].
package suggestion

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// patience ends the search for a guess of one op.
	patience = 20 * time.Second
	// mostHangs ends the whole search. One may be the fault of a wrong guess.
	mostHangs = 2
)

type status int

const (
	// failed did not fit, crashed or was wrong, and another guess may do better.
	failed status = iota
	// untried could not be run, and neither could any other.
	untried
	// unchecked ran, with no reference.
	unchecked
	passed
)

// outcome is what came of one guess. Its detail is the case, or else what went wrong.
type outcome struct {
	kernelfile.Guess
	status status
	detail string
}

// Try returns an error that offers directives with the best of its guesses, and what came of it. Any other error is returned as it is.
func Try(ctx context.Context, err error, config schedule.Config) error {
	mistake, ok := errors.AsType[*kernelfile.Error](err)
	if !ok || mistake.Suggestion == nil {
		return err
	}
	t := &trier{suggestion: mistake.Suggestion, config: config}
	best, verdict := t.search(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	tried := *mistake
	tried.Message, tried.Suggestion = mistake.Suggestion.Message(best, verdict), nil
	return &tried
}

type trier struct {
	suggestion *kernelfile.Suggestion
	config     schedule.Config
	// device is looked for once. absent says why there is none.
	device string
	absent error
	hangs  int
}

func (t *trier) search(ctx context.Context) (best kernelfile.Guess, verdict string) {
	var failures []outcome
	for i, start := 0, time.Now(); i < len(t.suggestion.Guesses) && t.hangs < mostHangs && ctx.Err() == nil; i++ {
		g := t.suggestion.Guesses[i]
		if i > 0 && g.Op == t.suggestion.Guesses[i-1].Op && time.Since(start) > patience {
			continue
		}
		o := t.tryWithAdvice(ctx, g)
		switch g = o.Guess; {
		case o.status == passed:
			return g, passedWords(o)
		case o.status == untried:
			return g, "This could not be tried: " + o.detail
		case o.status == unchecked && closest(failures) < 0:
			return g, uncheckedWords(failures)
		case o.status == failed:
			failures = append(failures, o)
		}
	}
	if failures == nil {
		return t.suggestion.Guesses[0], ""
	}
	first := failures[max(closest(failures), 0)]
	return first.Guess, "Tried: it does not pass, so check the call, the sizes and any launch against the code.\n    " + strings.ReplaceAll(first.detail, "\n", "\n    ")
}

// advisedLine finds a line that an error asks for, and that loosens no check.
var advisedLine = regexp.MustCompile("starts at zero: add `(clear)`|Add the line\n +\\S+ tensortop: (dtype .*)")

// tryWithAdvice tries a guess, and again with each line that its failure asks for.
func (t *trier) tryWithAdvice(ctx context.Context, g kernelfile.Guess) outcome {
	for {
		o := t.try(ctx, g)
		match := advisedLine.FindStringSubmatch(o.detail)
		if match == nil || slices.Contains(g.Lines, match[1]+match[2]) {
			return o
		}
		at := 0
		if strings.HasPrefix(g.Lines[0], "op ") {
			at = 1
		}
		g.Lines = slices.Insert(slices.Clone(g.Lines), at, match[1]+match[2])
	}
}

// closest finds a guess that was wrong only by its accuracy, which the user may have meant, or returns -1.
func closest(failures []outcome) int {
	return slices.IndexFunc(failures, func(o outcome) bool {
		return strings.Contains(o.detail, "add `tolerance") || strings.Contains(o.detail, "add `dtype tf32`")
	})
}

func passedWords(o outcome) string {
	words := "Tried: it passed the check at " + o.detail + "."
	severalSizes := func(line string) bool { return strings.HasPrefix(line, "size ") && strings.Contains(line, ",") }
	if !slices.ContainsFunc(o.Lines, severalSizes) {
		return words
	}
	words += "\nEach buffer has every size here, which may make it too large; give each its own."
	if slices.Contains(o.Lines, "clear") {
		words += " It may then need no clear line."
	}
	return words
}

func uncheckedWords(failures []outcome) string {
	words := "Tried: it builds and runs, but nothing checks its result, or these shapes, until it has a reference line."
	if failures == nil {
		return words
	}
	detail, _, _ := strings.Cut(failures[0].detail, "\n")
	if op := failures[0].Op; op != "" {
		return fmt.Sprintf("%s\nIt did not pass as the built-in %s: %s", words, op, detail)
	}
	return fmt.Sprintf("%s\nIt did not pass against the file's plain function: %s", words, detail)
}

func (t *trier) try(ctx context.Context, g kernelfile.Guess) outcome {
	result := func(status status, detail any) outcome { return outcome{g, status, fmt.Sprint(detail)} }
	if slices.ContainsFunc(g.Lines, func(line string) bool { return strings.Contains(line, "?") }) {
		return result(failed, "nothing fits the arguments that are marked ?")
	}
	artifact, err := t.build(ctx, g)
	if mistake, ok := errors.AsType[*kernelfile.Error](err); ok && (mistake.Kind == kernelfile.NoCompiler || mistake.Kind == kernelfile.Compile && g.Op != "") {
		return result(untried, mistake)
	} else if err != nil {
		return result(failed, err)
	}
	defer func() { _ = artifact.Close() }() // at worst a temporary folder stays
	if t.absent != nil && artifact.NoCard == nil {
		return result(untried, t.absent)
	}
	contender := worker.KernelFile(artifact.Name, artifact, t.device)
	target := worker.TargetOf(contender)
	// The function is only guessed to be a kernel, and may as well save its buffer over the user's data.
	target.Folder, err = os.MkdirTemp("", "tensortop-trial-")
	if err != nil {
		return result(untried, err)
	}
	defer func() { _ = os.RemoveAll(target.Folder) }()
	w, err := client.Start(ctx, target, t.config.Threads, t.config.Timeout)
	if err != nil {
		return result(untried, err)
	}
	defer w.Close()
	if artifact.NoCard != nil {
		return result(untried, fmt.Sprintf("it builds, and its arguments fit, but %v", t.absent))
	}
	c := contender.Cases()[0]
	for _, verb := range []protocol.Verb{protocol.Load, protocol.Check} {
		request := protocol.Request{Verb: verb, Op: c.Op.Name, Shape: c.Shape, DType: c.DType(), Mix: protocol.MixOf(c), Seed: t.config.Seed}
		_, err := w.Call(ctx, request, client.Expectation{})
		if fault, ok := errors.AsType[*protocol.Fault](err); ok && fault.Cause == protocol.Hung {
			t.hangs++
		}
		if err != nil && verb == protocol.Load && artifact.Language.InGuest() {
			return result(untried, err) // an import failed, whatever the lines say
		} else if err != nil {
			return result(failed, err)
		}
	}
	if c.Op.Reference == nil {
		return result(unchecked, c)
	}
	return result(passed, c)
}

func (t *trier) build(ctx context.Context, g kernelfile.Guess) (*kernelfile.Artifact, error) {
	file, err := t.suggestion.Read(ctx, g)
	if err != nil {
		return nil, err
	}
	if t.device == "" && t.absent == nil {
		t.device, t.absent = backends.DeviceFor(ctx, client.Find, file.Language.API(), t.config.Backends, t.config.Threads)
	}
	options := kernelfile.Options{Backends: t.config.Backends}
	if g.Shape != nil {
		options.Shapes = []tensor.Shape{g.Shape}
	}
	if t.absent != nil && file.Language == kernelfile.CUDA {
		options.NoCard = &kernelfile.NoCard{}
	}
	return file.Build(ctx, options)
}
