package tuning

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/text"
)

// Storage says whether [Watch] keeps versions under the user's data folder, where
// [ReadHistory] and names such as "mm.c@3" find them.
type Storage int

// The kinds of storage. None of them deletes a line.
const (
	StoreNothing Storage = iota
	// StoreAndResume carries on each file's latest line of versions.
	StoreAndResume
	// StoreFresh starts a new line.
	StoreFresh
	// StoreFreshFromOne does too, but names versions by [Version.Number], whatever they are stored as.
	StoreFreshFromOne
)

// countsByFile reports whether each file's versions are named by a count of its own.
func (s Storage) countsByFile() bool { return s == StoreAndResume || s == StoreFresh }

// storedLine is where one file's new versions go.
type storedLine struct {
	store versionstore.Store
	limit versionstore.Limit
	// refusal, if set, is why nothing may be stored.
	refusal error

	mu sync.Mutex
	// last is the highest number that a version has had, whether or not it could be stored.
	last int
	// lastUnclaimed is that of the newest version that has none in the store yet, or 0.
	lastUnclaimed int
	// id is the stored number of the line's first version. The session's lock guards it.
	id int
	// notice is that of the latest failure to write, until all is stored again. Only storeAll uses it.
	notice string
}

// claim gives a new version its number. That is only its name if the store cannot
// be written, or while an older version, which must get a lower one, has yet to claim.
func (l *storedLine) claim() (number int, claimed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.last++
	if l.refusal == nil && l.lastUnclaimed == 0 {
		if number, err := l.store.Claim(l.last); err == nil {
			l.last = number
			return number, true
		}
	}
	l.lastUnclaimed = l.last
	return l.last, false
}

// claimLate is for a version that claim only named.
func (l *storedLine) claimLate(named int) (number int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal != nil {
		return 0, l.refusal
	}
	number, err = l.store.Claim(named)
	if err == nil && named == l.lastUnclaimed {
		l.lastUnclaimed = 0
	}
	return number, err
}

// Notices lists, oldest first, what the user should know about the stored versions, such as a full disk.
func (s *Session) Notices() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.notices)
}

func (s *Session) notify(format string, args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if notice := fmt.Sprintf(format, args...); !slices.Contains(s.notices, notice) {
		s.notices = append(s.notices, notice)
	}
}

// markUnstored has the version written again. The session must be locked.
func (s *Session) markUnstored(v *versionState) {
	// That an earlier version cannot run today, or is saved over, takes nothing from its stored verdict.
	if v.line == nil || v.Earlier && v.State != Wrong {
		return
	}
	v.unstored = true
	select {
	case s.storeWanted <- struct{}{}:
	default:
	}
}

// storeLoop writes apart from the races, so that no verdict waits for the disk.
func (s *Session) storeLoop() {
	for {
		select {
		case <-s.storeWanted:
			s.storeAll()
		case <-s.group.Context.Done():
			return
		}
	}
}

// storeAll also tries again those that failed, in case the disk has room now.
func (s *Session) storeAll() {
	var waiting []*versionState
	s.locked(func() {
		waiting = slices.DeleteFunc(slices.Clone(s.versions), func(v *versionState) bool { return !v.unstored })
	})
	for len(waiting) > 0 {
		line, file := waiting[0].line, waiting[0].File
		s.storeLine(line, file, slices.DeleteFunc(slices.Clone(waiting), func(v *versionState) bool { return v.line != line }))
		waiting = slices.DeleteFunc(waiting, func(v *versionState) bool { return v.line == line })
	}
}

// storeLine claims numbers in the order of the saves, so one that fails to claim holds back the rest.
func (s *Session) storeLine(line *storedLine, file string, waiting []*versionState) {
	var claimError, failure error
	grown := false
	for _, v := range waiting {
		if v.claimed == 0 && claimError == nil {
			var number int
			if number, claimError = line.claimLate(v.lineNumber); claimError == nil {
				s.locked(func() { v.setClaimed(number) })
			}
		}
		err := claimError
		if v.claimed > 0 {
			err = s.store(v)
		}
		grown, failure = grown || err == nil && !v.written, cmp.Or(failure, err)
		s.locked(func() { v.storeError, v.written, v.unstored = err, v.written || err == nil, v.unstored || err != nil })
	}
	s.noteFailure(line, file, failure)
	if grown {
		s.pruneStore(line, file)
	}
}

// noteFailure gives a notice when a failure begins, changes or ends, so that the last one is true.
func (s *Session) noteFailure(line *storedLine, file string, failure error) {
	notice := ""
	if failure != nil {
		notice = fmt.Sprintf("cannot store the versions of %s: %v", file, failure)
	}
	if notice != line.notice {
		line.notice = notice
		s.locked(func() { s.notices = append(s.notices, cmp.Or(notice, "the versions of "+file+" are all stored now")) })
	}
}

func (s *Session) store(v *versionState) (err error) {
	store := v.line.store
	if v.line.refusal != nil {
		return v.line.refusal
	}
	// The user, or another watch's pruning, may have removed it since. A record alone would be damage.
	if !v.written || !store.HasSources(v.claimed) {
		if err := store.PutSources(v.claimed, v.sources); err != nil {
			return err
		}
	}
	var record versionstore.Record
	s.locked(func() {
		v.unstored = false
		record, err = s.recordOf(v)
	})
	if err == nil {
		err = store.PutRecord(record)
	}
	return err
}

func (v *versionState) setClaimed(number int) {
	v.claimed = number
	if v.line.id == 0 {
		v.line.id = number
	}
}

func (s *Session) pruneStore(line *storedLine, file string) {
	removed, stillOver, err := line.store.Prune(line.limit)
	limit := fmt.Sprintf("the limit of %d stored versions or %s", line.limit.Versions, text.Bytes(line.limit.Bytes))
	if removed > 0 {
		s.notify("%s reached %s, so its oldest were removed; the best and the latest of each line stay", file, limit)
	}
	if err != nil && !errors.Is(err, versionstore.ErrNewer) {
		s.notify("cannot keep %s within %s: %v", file, limit, err)
	} else if stillOver {
		s.notify("%s is over %s, as the best and the latest of each line stay; they are in %s", file, limit, line.store.Dir)
	}
}
