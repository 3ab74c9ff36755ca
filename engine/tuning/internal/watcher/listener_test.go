package watcher

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
)

// windowsEvents has one thread, as fsnotify has on Windows: it serves a request only once its pending event is taken.
type windowsEvents chan fsnotify.Event

func (e windowsEvents) Add(folder string) error {
	e <- fsnotify.Event{Name: filepath.Join(folder, "k.c"), Op: fsnotify.Write}
	return nil
}

func (e windowsEvents) Remove(folder string) error { return e.Add(folder) }
func (e windowsEvents) WatchList() []string        { return []string{"old"} }
func (e windowsEvents) Close() error               { close(e); return nil }

// The bubble fails the test on a deadlock, and on a goroutine that outlives Close.
func TestTrackingDoesNotWaitForEventsToBeTaken(t *testing.T) {
	path := filepath.Join(t.TempDir(), "k.c")
	synctest.Test(t, func(t *testing.T) {
		system := make(windowsEvents)
		w := &Watcher{events: listen(system, system, nil)}
		defer w.Close()
		w.Track([]string{path}, time.Now())
		start := time.Now()
		if must(t, w.sleep(t.Context(), time.Hour)); time.Since(start) > 0 {
			t.Error("an event that came during Track was lost")
		}
	})
}
