package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/ui/internal/report"
)

// noticeInterval is how often a printed watch looks for trouble with the store.
const noticeInterval = 200 * time.Millisecond

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch FILE...",
		Short: "Check and race a kernel file each time it is saved",
		Long: `Open the dashboard on your kernel. Each save, of the file or of a header, is
built, checked, and raced against the best version and the previous good one,
or against a pinned one. The file is never written.

Each version is stored, and the next watch carries on from there. "history FILE"
lists them, and FILE@3 or FILE@best names one wherever a kernel file is taken.

A file's kernel sections run side by side, each with its own versions.
FILE#NAME is one section alone, or one function.

When stdout is no terminal, or with --format, it starts afresh, and prints a
line for each verdict against the previous good version.`,
		Example: `  tensortop new matmul mm.c && tensortop watch mm.c
  tensortop watch mm.c mm.cl --shape 512
  tensortop watch mm.c --format json | jq .ratio`,
		ValidArgsFunction: completeKernelFiles,
	}
	format, flags, look := formatFlag(cmd, report.Text, report.JSON), raceFlags(cmd, "window", "detailed", "batch", "tokens"), dashboardFlags(cmd)
	cmd.Flag("backend").Usage = "`list` of back ends to run beside it, and its device"
	fresh := cmd.Flags().Bool("fresh", false, "start a new series of versions; none is deleted")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if len(files) == 0 {
			return errors.New("watch needs a kernel file; to start one: tensortop new matmul mm.c")
		}
		options, err := flags.read()
		if err != nil {
			return err
		}
		if !a.hasDashboard() || cmd.Flag("format").Changed {
			return a.watchInLines(cmd.Context(), files, options, *format)
		}
		uiOptions, err := look.options()
		if err != nil {
			return err
		}
		options.Storage, options.RaceBest, options.Explain = tuning.StoreAndResume, true, true
		if *fresh {
			options.Storage = tuning.StoreFresh
		}
		err = monitored(nil, options.Config, func(monitor *engine.Monitor) error {
			uiOptions.Tuning, err = tuning.Watch(files, options, tuning.Audience{Monitor: monitor})
			if err != nil {
				return err
			}
			defer uiOptions.Tuning.Close()
			return showDashboard(cmd.Context(), monitor, uiOptions)
		})
		if session := uiOptions.Tuning; session != nil {
			a.sayNotices(session, new(int))
			_ = a.print(standing(session)) // the terminal may be gone
		}
		return err
	}
	return cmd
}

// standing leaves out a stored version that was only watched for comparison.
func standing(session *tuning.Session) string {
	return report.Standing(slices.DeleteFunc(session.Versions(), func(v tuning.Version) bool { return hasVersionForm(v.File) && v.Stored == 0 }))
}

// sayNotices says the session's notices, but for as many as have been said.
func (a *app) sayNotices(session *tuning.Session, said *int) {
	for _, notice := range session.Notices()[*said:] {
		a.say("note: %s", notice)
		*said++
	}
}

func (a *app) watchInLines(ctx context.Context, files []string, options tuning.Options, format report.Format) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go stopWhenPipeCloses(ctx, a.stdout)
	var shownNotes []string
	var printing sync.Mutex
	options.Storage = tuning.StoreFreshFromOne
	session, err := tuning.Watch(files, options, tuning.Audience{Verdict: func(v tuning.Version, c engine.Comparison) {
		printing.Lock()
		defer printing.Unlock()
		if err := a.printVerdict(c, format); err != nil {
			stop(err)
		}
		if format == report.JSON {
			return
		}
		if strings.Contains(c.Error, "\n") {
			a.say("%s", c.Error)
		}
		notes := slices.Concat(v.Notes, c.Warnings)
		for i, note := range notes {
			if !slices.Contains(shownNotes, note) && !slices.Contains(notes[:i], note) {
				a.say("note: %s", note)
			}
		}
		shownNotes = notes
	}})
	if err != nil {
		return err
	}
	said, polls := 0, time.Tick(noticeInterval)
	defer func() {
		session.Close()
		a.sayNotices(session, &said)
		fmt.Fprint(a.stderr, standing(session))
	}()
	for ctx.Err() == nil {
		select {
		case cause := <-session.Panicked():
			return internalError(cause)
		case <-polls:
			printing.Lock()
			a.sayNotices(session, &said)
			printing.Unlock()
		case <-ctx.Done():
		}
	}
	if err := context.Cause(ctx); errors.Is(err, errBrokenPipe) {
		return nil
	} else if _, writeFailed := errors.AsType[*exitError](err); writeFailed {
		return err
	}
	return ctx.Err()
}

func (a *app) printVerdict(c engine.Comparison, format report.Format) error {
	if format == report.JSON {
		return outputError(json.NewEncoder(a.stdout).Encode(c))
	}
	return a.print(report.VerdictLine(c))
}
