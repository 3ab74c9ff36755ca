package ui

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
)

const (
	// Frames come quickly while a change takes effect, and rarely while nothing moves.
	quickFrame, usualFrame   = 80 * time.Millisecond, 300 * time.Millisecond
	frozenFrame, pausedFrame = time.Second, 2 * time.Second
	// longestDoze is how long a closed terminal can go unnoticed.
	longestDoze = 700 * time.Millisecond
	// flushesPerSecond is Bubble Tea's own tick. Each one wakes a thread beside the kernel being timed.
	flushesPerSecond = 15
	// longestWait is how long a frame waits for a turn to end before it is drawn regardless.
	longestWait = 150 * time.Millisecond
	// longestFlush bounds how long measuring waits for a slow terminal.
	longestFlush = 80 * time.Millisecond
	// settle leaves the terminal time to take in a frame before the next turn.
	settle = 2 * time.Millisecond
)

// frameMsg asks for a timed frame. The app calls drawn with whether the screen changed.
type frameMsg struct{ drawn func(changed bool) }

// suspendMsg says that the process was asked to stop, as by kill -TSTP.
type suspendMsg struct{}

// pacer sends timed frames, each in a gap between the monitor's turns.
// Keys do not pass through it: they draw at once.
type pacer struct {
	interval atomic.Int64
	sooner   chan struct{}
}

func newPacer() *pacer {
	p := &pacer{sooner: make(chan struct{}, 1)}
	p.interval.Store(int64(quickFrame))
	return p
}

func (p *pacer) setInterval(interval time.Duration) {
	if before := p.interval.Swap(int64(interval)); int64(interval) < before {
		select {
		case p.sooner <- struct{}{}:
		default:
		}
	}
}

// run returns when the context ends or the terminal closes, and panics if the monitor did.
func (p *pacer) run(ctx context.Context, monitor monitor, out *terminal, send func(tea.Msg)) {
	stops := make(chan os.Signal, 1)
	defer notifyStops(stops)()
	for last := time.Now(); !out.gone(); {
		wait := time.Duration(p.interval.Load()) - time.Since(last)
		select {
		case <-ctx.Done():
			return
		case cause := <-monitor.Panicked():
			panic(cause)
		case <-stops:
			send(suspendMsg{})
		case <-p.sooner:
		case <-time.After(min(wait, longestDoze)):
			if wait <= longestDoze {
				frame(ctx, monitor, out, send)
				last = time.Now()
			}
		}
	}
}

func frame(ctx context.Context, monitor monitor, out *terminal, send func(tea.Msg)) {
	waiting, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	release, err := monitor.Hold(waiting)
	if err != nil {
		release = func() {}
	}
	defer time.AfterFunc(longestFlush, release).Stop()
	defer release()

	shown := make(chan struct{})
	done := sync.OnceFunc(func() { close(shown) })
	send(frameMsg{func(changed bool) {
		if changed {
			out.written.Store(&done)
		} else {
			done()
		}
	}})
	select {
	case <-shown:
		time.Sleep(settle)
	case <-time.After(longestFlush):
	case <-ctx.Done():
	}
}
