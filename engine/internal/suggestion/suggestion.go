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
	// mostSupplied bounds the sources and headers that are looked for.
	mostSupplied = 4
)

type status int

const (
	// failed did not fit, crashed or was wrong, and another guess may do better.
	failed status = iota
	// unbuilt was refused by the compiler or the linker.
	unbuilt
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
	offered := t.suggestion
	best, verdict := t.search(ctx)
	for _, next := range mistake.Suggestion.Next {
		if best.status != unbuilt {
			break
		}
		t.suggestion, t.supplied = next, nil
		if other, words := t.search(ctx); other.status != unbuilt {
			offered, best, verdict = next, other, words
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	tried := *mistake
	tried.Message, tried.Suggestion = offered.Message(best.Guess, verdict, best.status == passed), nil
	return &tried
}

type trier struct {
	suggestion *kernelfile.Suggestion
	config     schedule.Config
	// device is looked for once. absent says why there is none.
	device string
	absent error
	hangs  int
	// supplied are the lines that the build has been found to need.
	supplied []string
}

// search returns the best of one function's guesses, and words for what came of it.
func (t *trier) search(ctx context.Context) (best outcome, verdict string) {
	var failures []outcome
	for i, start := 0, time.Now(); i < len(t.suggestion.Guesses) && t.hangs < mostHangs && ctx.Err() == nil; i++ {
		g := t.suggestion.Guesses[i]
		if i > 0 && g.Op == t.suggestion.Guesses[i-1].Op && time.Since(start) > patience {
			continue
		}
		switch o := t.tryWithAdvice(ctx, g); {
		case o.status == passed:
			return o, passedWords(o)
		case o.status == untried, o.status == unbuilt && failures == nil && (g.Op != "" || i+1 == len(t.suggestion.Guesses)):
			return o, "This could not be tried: " + firstLines(o.detail)
		case o.status == unchecked && closest(failures) < 0:
			return o, uncheckedWords(failures)
		case o.status != unchecked:
			failures = append(failures, o)
		}
	}
	if failures == nil {
		return outcome{Guess: t.suggestion.Guesses[0]}, ""
	}
	first := failures[max(closest(failures), 0)]
	return first, "Tried: it does not pass. The fault may well be in the guess, so check the call, the sizes and any launch against the code.\n    " + firstLines(first.detail)
}

// firstLines indents the start of a failure, which may be a compiler's whole log.
func firstLines(detail string) string {
	const most = 6
	lines := strings.Split(detail, "\n")
	if len(lines) > most {
		lines = append(lines[:most], "...")
	}
	return strings.Join(lines, "\n    ")
}

// advisedLine finds a line that an error asks for, and that loosens no check.
var advisedLine = regexp.MustCompile("starts at zero: add `(clear)`|Add the line\n +\\S+ tensortop: (dtype .*)|OpenMP needs its flag: .*(flags -fopenmp)")

// tryWithAdvice tries a guess, and again with each line that its failure asks for.
func (t *trier) tryWithAdvice(ctx context.Context, g kernelfile.Guess) outcome {
	for g = g.With(t.supplied...); ; {
		o, line := t.try(ctx, g), ""
		if match := advisedLine.FindStringSubmatch(o.detail); match != nil {
			line = slices.Max(match[1:]) // the others are empty
		} else if o.status == unbuilt && len(t.supplied) < mostSupplied {
			line = t.suggestion.Supply(ctx, o.detail)
		}
		if line == "" || slices.Contains(g.Lines, line) {
			return o
		}
		if o.status == unbuilt {
			t.supplied = append(t.supplied, line)
		}
		g = g.With(line)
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
	words := "Tried: it builds and runs, but nothing checks its result, these shapes, or what is in and out, until it has a reference line."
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
	switch mistake, known := errors.AsType[*kernelfile.Error](err); {
	case known && mistake.Kind == kernelfile.NoCompiler:
		return result(untried, mistake)
	case known && (mistake.Kind == kernelfile.Compile || strings.Contains(mistake.Message, "the compiler does not see")):
		return result(unbuilt, mistake)
	case err != nil:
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
	if fault, ok := errors.AsType[*protocol.Fault](err); ok && fault.InSource {
		return result(unbuilt, err) // a device's own compiler runs in the worker
	} else if err != nil {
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
