package watcher

import (
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// folderWatcher is the part of [fsnotify.Watcher] that chooses what is watched.
type folderWatcher interface {
	Add(folder string) error
	Remove(folder string) error
	WatchList() []string
	Close() error
}

// listener turns the system's events into two signals. The zero value sends none.
type listener struct {
	system folderWatcher
	// touched is for a change of attributes alone, which is all that touch makes.
	changed, touched chan struct{}
	// names holds the base name of each file, and of what it links to.
	names atomic.Pointer[[]string]
}

// listen takes events in a goroutine of its own, until the system closes their channel.
// On Windows, Add and Remove wait for as long as an event has not been taken.
func listen(system folderWatcher, events <-chan fsnotify.Event, overflows <-chan error) *listener {
	l := &listener{system: system, changed: make(chan struct{}, 1), touched: make(chan struct{}, 1)}
	l.names.Store(new([]string))
	go func() {
		for open := true; open; {
			var event fsnotify.Event
			select {
			case _, open = <-overflows:
				signal(l.changed)
			case event, open = <-events:
				l.pass(event)
			}
		}
	}()
	return l
}

func (l *listener) pass(event fsnotify.Event) {
	switch {
	case !slices.Contains(*l.names.Load(), filepath.Base(event.Name)):
	case event.Op == fsnotify.Chmod:
		signal(l.touched)
	default:
		signal(l.changed)
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// follow watches the files' folders, since a save by rename replaces the file itself.
func (l *listener) follow(paths []string) {
	if l.system == nil {
		return
	}
	var folders, names []string
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			target = path
		}
		folders = append(folders, filepath.Dir(path), filepath.Dir(target))
		names = append(names, filepath.Base(path), filepath.Base(target))
	}
	l.names.Store(&names)
	for _, folder := range l.system.WatchList() {
		if !slices.Contains(folders, folder) {
			_ = l.system.Remove(folder) // a watch too many costs only a scan
		}
	}
	for _, folder := range folders {
		_ = l.system.Add(folder) // polling covers a folder that cannot be watched
	}
}

func (l *listener) close() {
	if l.system != nil {
		_ = l.system.Close() // nothing was written
	}
}
