package tuning

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tensortop/tensortop/engine"
)

// mostVersions bounds a session's history. The oldest go first, but never the
// first of all, nor one that is running, pinned or best.
const mostVersions = 300

// Audience is who follows a session. Either may be nil.
type Audience struct {
	// Monitor runs each file's latest good version, and takes turns with the races.
	Monitor *engine.Monitor
	// Verdict is called as soon as a version has one on a case, and again if it changes.
	Verdict func(Version, engine.Comparison)
}

// Session builds, checks and races one version after another. Its methods are
// safe for concurrent use, and none but Close waits for a kernel.
type Session struct {
	options  Options
	audience Audience
	venue    *venue
	ctx      context.Context
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	wake     chan struct{}
	panicked chan any
	// devices lists those that a version has run on. It belongs to the loop.
	devices []string

	mu       sync.Mutex
	records  []*record
	numbered int
	pinned   *record
	// running is each file's latest good version.
	running map[string]*record
	// queue waits behind current, which abandon gives up.
	queue   []*record
	current *record
	abandon context.CancelFunc
	// lesson is nil unless the session is a demo.
	lesson *demoPlace
}

// draft is a version as it was saved.
type draft struct {
	file string
	// sources has the file itself first.
	sources []source
	// build may be called again later, and builds the same.
	build func(context.Context) (*entry, error)
}

type source struct{ path, text string }

// record is a version, and what only the session knows of it.
type record struct {
	Version
	draft
	// built is kept only while a race or the monitor needs it. It belongs to the session's loop.
	built *entry
	// chain is the number of the version that Relative refers to.
	chain int
}

func newSession(options Options, audience Audience, v *venue) *Session {
	s := &Session{
		options: options, audience: audience, venue: v,
		wake: make(chan struct{}, 1), panicked: make(chan any, 1), running: map[string]*record{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.spawn(s.loop)
	return s
}

// spawn hands a panic to [Session.Panicked], so that a terminal can be restored first.
func (s *Session) spawn(task func()) {
	s.tasks.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.stop()
				select {
				case s.panicked <- cause:
				default:
				}
			}
		}()
		task()
	})
}

// Panicked delivers the cause if a fault of the session's own has stopped it.
func (s *Session) Panicked() <-chan any { return s.panicked }

// Close ends the session and its workers, and removes all that it built.
func (s *Session) Close() {
	s.stop()
	s.tasks.Wait()
	s.venue.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.records {
		r.release()
	}
}

func (r *record) release() {
	r.built.close()
	r.built = nil
}

func (s *Session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Threshold returns the smallest change that the session calls one.
func (s *Session) Threshold() float64 { return s.options.Threshold }

// Versions returns the history, oldest first. Nothing in it changes afterwards.
func (s *Session) Versions() []Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	best := s.bests()
	versions := make([]Version, len(s.records))
	for i, r := range s.records {
		versions[i] = r.Version
		versions[i].Running, versions[i].Best, versions[i].Pinned = s.running[r.File] == r, best[r.chain] == r, s.pinned == r
	}
	return versions
}

// bests returns the fastest version of each chain; of equals, the earliest.
func (s *Session) bests() map[int]*record {
	best := map[int]*record{}
	for _, r := range s.records {
		if r.Good() && (best[r.chain] == nil || r.Relative < best[r.chain].Relative) {
			best[r.chain] = r
		}
	}
	return best
}

func (s *Session) find(number int) *record {
	if i := slices.IndexFunc(s.records, func(r *record) bool { return r.Number == number }); i >= 0 {
		return s.records[i]
	}
	return nil
}

// Pin makes a good version the baseline of every later race, and races what is
// running against it. Number 0 goes back to each file's previous good version.
func (s *Session) Pin(number int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.find(number)
	if number != 0 && (r == nil || !r.Good()) {
		return fmt.Errorf("v%d has no time, so it cannot be the baseline", number)
	}
	if s.pinned = r; r == nil {
		return nil
	}
	for _, other := range s.records {
		waiting := slices.ContainsFunc(s.queue, func(queued *record) bool { return queued.File == other.File })
		newer := s.current != nil && s.current.File == other.File && s.current != other
		if s.running[other.File] == other && other != r && other.Against != number && !waiting && !newer {
			s.enqueue(other)
		}
	}
	return nil
}

func (s *Session) submit(d draft, saved time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.numbered++
	r := &record{Version: Version{Number: s.numbered, File: d.file, Saved: saved, State: Building}, draft: d}
	s.records = append(s.records, r)
	s.enqueue(r)
}

// enqueue puts r in the place of whatever is waiting or under way for its file.
func (s *Session) enqueue(r *record) {
	s.queue = slices.DeleteFunc(s.queue, func(queued *record) bool {
		if queued.File == r.File && !queued.Good() {
			queued.State = Superseded
		}
		return queued.File == r.File
	})
	if s.current != nil && s.current.File == r.File {
		s.abandon()
	}
	s.queue = append(s.queue, r)
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Session) loop() {
	for s.ctx.Err() == nil {
		ctx, abandon := context.WithCancel(s.ctx)
		if r := s.next(abandon); r != nil {
			s.try(ctx, r)
			s.tidy()
		} else {
			select {
			case <-s.wake:
			case <-ctx.Done():
			}
		}
		abandon()
	}
}

func (s *Session) next(abandon context.CancelFunc) *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 {
		s.current, s.abandon, s.queue = s.queue[0], abandon, s.queue[1:]
	}
	return s.current
}

// tidy frees the builds that nothing runs, and forgets the oldest versions.
func (s *Session) tidy() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
	best, excess := s.bests(), len(s.records)-mostVersions
	// Bests of long-abandoned chains must not pile up.
	wanted := map[*record]bool{}
	for _, r := range s.running {
		wanted[best[r.chain]] = true
	}
	s.records = slices.DeleteFunc(s.records, func(r *record) bool {
		if r == s.pinned || s.running[r.File] == r {
			return false
		}
		r.release()
		if excess <= 0 || r.Number == 1 || wanted[r] || slices.Contains(s.queue, r) {
			return false
		}
		excess--
		return true
	})
}
