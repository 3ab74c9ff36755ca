// Package watcher reports each save of a set of files, once. The system's
// events only say when to look: what counts is that the files differ from the
// last scan and have stopped changing. Start with [New], then [Watcher.Wait].
package watcher

import (
	"context"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"
)

// hashedBytes bounds what one scan reads of a file.
const hashedBytes = 1 << 20

// Timing is how a watcher waits.
type Timing struct {
	// Poll is the time between scans, for mounts that send no events.
	Poll time.Duration
	// Settle is how long files must stay as they are for a save to be over.
	Settle time.Duration
	// Grace is the same for a file that has gone or been emptied, as editors do on the way.
	Grace time.Duration
	// PollOnly ignores the system's events.
	PollOnly bool
}

// DefaultTiming merges the writes of one save, and still answers within a quarter of a second.
func DefaultTiming() Timing {
	return Timing{Poll: 150 * time.Millisecond, Settle: 60 * time.Millisecond, Grace: time.Second}
}

// fileState tells one state of a file from another. The zero value is a missing file.
type fileState struct {
	size, modified int64
	// sum catches a change that a coarse or cached modification time hides.
	sum uint32
}

func stateOf(path string) fileState {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return fileState{}
	}
	file, err := os.Open(path)
	if err != nil {
		return fileState{}
	}
	defer func() { _ = file.Close() }() // it was only read
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, io.LimitReader(file, hashedBytes)); err != nil {
		return fileState{}
	}
	return fileState{info.Size(), info.ModTime().UnixNano(), sum.Sum32()}
}

// Watcher is for one goroutine at a time.
type Watcher struct {
	timing Timing
	events *listener
	seen   map[string]fileState
}

// New returns a watcher of no files yet.
func New(timing Timing) *Watcher {
	w := &Watcher{timing: timing, events: &listener{}}
	if timing.PollOnly {
		return w
	}
	// Where the system refuses, polling does it all.
	if system, err := fsnotify.NewWatcher(); err == nil {
		w.events = listen(system, system.Events, system.Errors)
	}
	return w
}

// Track replaces the set of files, which the caller began to read at the given
// time. A new file that was written since then counts as saved.
func (w *Watcher) Track(paths []string, read time.Time) {
	seen := map[string]fileState{}
	for _, path := range paths {
		state, known := w.seen[path]
		if !known {
			state = stateOf(path)
			if written := time.Unix(0, state.modified); written.After(read) && written.Before(time.Now()) {
				state.modified = 0
			}
		}
		seen[path] = state
	}
	w.seen = seen
	w.events.follow(paths)
}

// Wait returns once a save is over, with the time at which it was last seen to
// change something, or else with the context's error.
func (w *Watcher) Wait(ctx context.Context) (time.Time, error) {
	latest, changed := w.seen, time.Time{}
	for {
		if now := w.scan(); !maps.Equal(now, latest) {
			latest, changed = now, time.Now()
		}
		wait := w.timing.Poll
		if !maps.Equal(latest, w.seen) {
			left := w.quietNeeded(latest) - time.Since(changed)
			if left <= 0 {
				w.seen = latest
				return changed, nil
			}
			wait = min(wait, left)
		}
		if err := w.sleep(ctx, wait); err != nil {
			return time.Time{}, err
		}
	}
}

func (w *Watcher) scan() map[string]fileState {
	now := make(map[string]fileState, len(w.seen))
	for path := range w.seen {
		now[path] = stateOf(path)
	}
	return now
}

func (w *Watcher) quietNeeded(now map[string]fileState) time.Duration {
	for path, state := range now {
		if state.size == 0 && w.seen[path].size > 0 {
			return w.timing.Grace
		}
	}
	return w.timing.Settle
}

// sleep ends early on an event that may concern a tracked file.
func (w *Watcher) sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	var settled <-chan time.Time
	for {
		select {
		case <-w.events.touched:
			// A scan's own reading may send this too, so the next one waits.
			if settled == nil {
				settled = time.After(w.timing.Settle)
			}
		case <-w.events.changed:
			return nil
		case <-settled:
			return nil
		case <-timer.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close frees what the system holds for the watcher.
func (w *Watcher) Close() { w.events.close() }
