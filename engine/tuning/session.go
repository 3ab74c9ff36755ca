package tuning

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/background"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/tensor"
)

// maxVersions bounds a session's history. The oldest go first, but never the
// first of all, nor one that is running, pinned or best, nor a running one's baseline.
const maxVersions = 300

// Audience receives a session's results. Either field may be nil.
type Audience struct {
	// Monitor runs each file's latest good version, and takes turns with the races.
	Monitor *engine.Monitor
	// Verdict is called as soon as a version has one on a case, and again if it changes or gains a caveat.
	Verdict func(Version, engine.Comparison)
}

// Session builds, checks and races one version after another. Its methods are
// safe for concurrent use, and none but Close waits for a kernel.
type Session struct {
	options  Options
	audience Audience
	workers  *workerSource
	group    *background.Group
	// devices lists those that a version has run on. Only the loop uses it.
	devices []string
	// yardsticks has the digest of each that the monitor runs, by name. Only the loop uses it.
	yardsticks map[string]string

	mu         sync.Mutex
	versions   []*versionState
	lastNumber int
	pinned     *versionState
	// running is each file's latest good version.
	running map[string]*versionState
	// current is the version being evaluated, and queue holds those that wait.
	queue         []*versionState
	current       *versionState
	cancelCurrent context.CancelFunc
	// cancelSearch ends the latest search for caveats, or explanation.
	cancelSearch context.CancelFunc
	// lines has one for each file whose versions are stored.
	lines       map[string]*storedLine
	storeWanted chan struct{}
	notices     []string
	// demo is nil unless the session is a demo.
	demo *demoProgress
}

// savedFile is a version as it was saved.
type savedFile struct {
	file string
	// sources has the file itself first.
	sources []source
	// build may be called again later, and builds the same.
	build func(context.Context) (*builtKernel, error)
}

type source = versionstore.Source

// versionState is a version with its sources and its build.
type versionState struct {
	Version
	savedFile
	explainedState
	// built is kept only while a race or the monitor needs it. Only the session's loop uses it.
	built *builtKernel
	// chain is shared by the versions whose Relative is on one scale, in any session.
	chain string
	// caveats is by case, and nil until a search has finished. olderCaveats are the baseline's.
	caveats      map[string][]string
	olderCaveats []string

	// waitingSince is when it was saved, or taken up again.
	waitingSince time.Time

	// line is nil unless it is to be stored. lineNumber counts its file's versions, and claimed is the number that the store gave it.
	line                *storedLine
	lineNumber, claimed int
	// written says that the store has it, and unstored that it has changed since.
	written, unstored bool
	storeError        error
	// shapes replaced the file's own when an earlier version was raced.
	shapes []tensor.Shape
}

func newSession(options Options, audience Audience, workers *workerSource) *Session {
	s := &Session{
		options: options, audience: audience, workers: workers, group: background.NewGroup(), cancelSearch: func() {},
		running: map[string]*versionState{}, yardsticks: map[string]string{}, lines: map[string]*storedLine{}, storeWanted: make(chan struct{}, 1),
	}
	s.group.Go(s.loop)
	s.group.Go(s.storeLoop)
	return s
}

// Panicked delivers the cause of a panic that has stopped the session.
func (s *Session) Panicked() <-chan any { return s.group.Panicked }

// Close ends the session and its workers, and removes all that it built. Its versions can still be read.
func (s *Session) Close() {
	s.group.Stop()
	s.storeAll()
	s.workers.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.versions {
		v.release()
	}
}

func (v *versionState) release() {
	v.built.close()
	v.built = nil
}

func (s *Session) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Threshold returns the smallest change that gets a verdict of faster or slower.
func (s *Session) Threshold() float64 { return s.options.Threshold }

// Versions returns the history, oldest first. Nothing in it changes afterwards.
func (s *Session) Versions() []Version {
	s.mu.Lock()
	defer s.mu.Unlock()
	versions := ranked(s.versions)
	for i, v := range s.versions {
		versions[i].Running, versions[i].Pinned = s.running[v.File] == v, s.pinned == v
		versions[i].Explaining = s.needsExplaining(v) || s.options.Explain && v.State == Racing && v.Explanations == nil
		if v.storeError != nil {
			versions[i].Notes = append(slices.Clip(v.Notes), "not stored: "+v.storeError.Error())
		}
	}
	return versions
}

// ranked copies the versions, and points each good one at the best of its chain.
func ranked(states []*versionState) []Version {
	best, versions := bests(states), make([]Version, len(states))
	for i, v := range states {
		versions[i] = v.Version
		if v.written {
			versions[i].Stored = v.claimed
		}
		if v.Good() {
			versions[i].Fastest, versions[i].Best = best[v.chain].Number, best[v.chain] == v
		}
	}
	return versions
}

// bests returns the fastest version of each chain; of equals, the earliest.
func bests(versions []*versionState) map[string]*versionState {
	best := map[string]*versionState{}
	for _, v := range versions {
		if v.Good() && (best[v.chain] == nil || v.Relative < best[v.chain].Relative) {
			best[v.chain] = v
		}
	}
	return best
}

// bestOfFile returns the fastest of a good version's chain that is of its own file, but never the one excepted.
func (s *Session) bestOfFile(of, except *versionState) *versionState {
	return bests(slices.DeleteFunc(slices.Clone(s.versions), func(v *versionState) bool { return v.File != of.File || v == except }))[of.chain]
}

func (s *Session) find(number int) *versionState {
	if i := slices.IndexFunc(s.versions, func(v *versionState) bool { return v.Number == number }); i >= 0 {
		return s.versions[i]
	}
	return nil
}

// Pin makes a good version the baseline of every later race, and races what is
// running against it. Number 0 goes back to each file's previous good version.
func (s *Session) Pin(number int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.find(number)
	if v == nil && number != 0 {
		return fmt.Errorf("the session has no version %d", number)
	} else if v != nil && !v.Good() {
		return fmt.Errorf("%s has no time, so it cannot be the baseline", v.Name)
	}
	s.pinned = v
	if v == nil {
		return nil
	}
	for _, other := range s.versions {
		waiting := slices.ContainsFunc(s.queue, func(queued *versionState) bool { return queued.File == other.File })
		newer := s.current != nil && s.current.File == other.File && s.current != other
		if s.running[other.File] == other && other != v && other.Against != number && !waiting && !newer {
			s.enqueue(other)
		}
	}
	return nil
}

func (s *Session) submit(d savedFile, saved time.Time) {
	v, claimed := &versionState{Version: Version{File: d.file, Saved: saved, State: Building}, savedFile: d, waitingSince: saved}, false
	s.locked(func() { v.line = s.lines[d.file] })
	if v.line != nil {
		v.lineNumber, claimed = v.line.claim()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastNumber++
	v.Number, v.Name = s.lastNumber, versionName(s.lastNumber)
	if v.line == nil {
		v.lineNumber = 1
		if before := s.latest(d.file, anyVersion); before != nil {
			v.lineNumber += before.lineNumber
		}
	}
	if s.options.Storage.countsByFile() {
		v.Name = versionName(v.lineNumber)
	}
	if claimed && v.Name != versionName(v.lineNumber) && v.line.id == 0 {
		s.notices = append(s.notices, fmt.Sprintf("%s is stored as %s, since stored numbers only rise", v.label(), kernelname.At(v.File, strconv.Itoa(v.lineNumber))))
	}
	if claimed {
		v.setClaimed(v.lineNumber)
	}
	s.versions = append(s.versions, v)
	s.markUnstored(v)
	s.enqueue(v)
}

// enqueue replaces any version of the same file that is waiting or being evaluated.
func (s *Session) enqueue(v *versionState) {
	s.queue = slices.DeleteFunc(s.queue, func(queued *versionState) bool {
		if queued.File == v.File && !queued.Good() {
			queued.State = Superseded
		}
		return queued.File == v.File
	})
	if s.current != nil && s.current.File == v.File {
		s.cancelCurrent()
	}
	s.cancelSearch()
	s.queue = append(s.queue, v)
	s.group.Wake()
}

func (s *Session) loop() {
	for s.group.Context.Err() == nil {
		ctx, cancel := context.WithCancel(s.group.Context)
		if v := s.next(cancel); v != nil {
			s.evaluate(ctx, v)
			s.locked(func() { s.markUnstored(v) })
			s.prune()
		} else if v := s.findRunning(func(v *versionState) bool { return v.caveats == nil }); v != nil {
			if err := s.searchCaveats(ctx, v); err != nil {
				(&evaluation{Session: s, version: v, notes: v.Notes}).fail(err)
			}
		} else if v := s.findRunning(s.needsExplaining); v != nil {
			s.explain(ctx, v)
		} else {
			s.group.Idle(time.Time{})
		}
		cancel()
	}
}

// findRunning returns a running version of which wanted is true, or nil.
func (s *Session) findRunning(wanted func(*versionState) bool) *versionState {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, v := range s.running {
		if wanted(v) {
			return v
		}
	}
	return nil
}

func (s *Session) next(cancel context.CancelFunc) *versionState {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.queue) > 0 {
		s.current, s.cancelCurrent, s.queue = s.queue[0], cancel, s.queue[1:]
	}
	return s.current
}

// prune frees the builds that nothing runs, and forgets the oldest versions.
func (s *Session) prune() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = nil
	best, excess := bests(s.versions), len(s.versions)-maxVersions
	// Keep the best only of chains that still have a running version, or they would pile up.
	wanted, baselines := map[*versionState]bool{}, map[int]bool{}
	for _, file := range slices.Concat(slices.Collect(maps.Keys(s.running)), slices.Collect(maps.Keys(s.lines))) {
		if v := s.lastGood(file, nil); v != nil {
			wanted[v], wanted[best[v.chain]], wanted[s.bestOfFile(v, nil)] = true, true, true
			baselines[v.Against] = true
		}
	}
	s.versions = slices.DeleteFunc(s.versions, func(v *versionState) bool {
		// The next save races the best, and must not wait for its build.
		if v == s.pinned || s.running[v.File] == v || s.options.RaceBest && wanted[v] {
			return false
		}
		v.release()
		if excess <= 0 || v.Number == 1 || wanted[v] || baselines[v.Number] || slices.Contains(s.queue, v) {
			return false
		}
		excess--
		return true
	})
}
