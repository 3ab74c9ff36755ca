package engine

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// Monitor measures cases again and again, one worker at a time. Its methods
// are safe for concurrent use, and none but Hold and Close waits for a kernel.
type Monitor struct {
	ctx   context.Context
	stop  context.CancelFunc
	tasks sync.WaitGroup
	// floor is held by whoever may use the processor. Waiters get it in order.
	floor chan struct{}
	wake  chan struct{}
	pid   int

	mu       sync.Mutex
	config   Config
	clock    pausableClock
	cases    []tensor.Case
	selected string
	entrants []*entrant
	// room is the host memory that all workers together may hold.
	room int64
	// fairTime is where the schedule stands; see liveLane.due.
	fairTime  time.Duration
	lastSlot  int
	sweep     *liveSweep
	wantRoofs bool

	searching     bool
	noGPU, notice string
	host          HostMemory
	hostRead      time.Time
	panicked      chan any
}

// NewMonitor starts measuring the cases and returns at once; GPUs join as they
// are found. With no back ends in the config it uses those on the CPU and the
// best device. Call [Monitor.Close] when done.
func NewMonitor(cases []tensor.Case, config Config) (*Monitor, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	m := &Monitor{config: config, floor: make(chan struct{}, 1), wake: make(chan struct{}, 1), pid: os.Getpid(), searching: true, panicked: make(chan any, 1)}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.clock.since = time.Now()
	_ = m.admit(portableBackends(config.Threads)) // what is not among them may yet be found
	if err := m.SetCases(cases); err != nil {
		m.stop()
		return nil, err
	}
	m.spawn(m.schedule)
	m.spawn(m.search)
	return m, nil
}

// spawn hands a panic to [Monitor.Panicked], so that a terminal can be restored first.
func (m *Monitor) spawn(task func()) {
	m.tasks.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				m.stop()
				select {
				case m.panicked <- cause:
				default:
				}
			}
		}()
		task()
	})
}

// Panicked delivers the cause if a fault of the monitor's own has stopped it.
func (m *Monitor) Panicked() <-chan any { return m.panicked }

// Close stops measuring, and ends every worker.
func (m *Monitor) Close() {
	m.stop()
	m.tasks.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range m.entrants {
		e.stop()
	}
}

// change applies an edit, and brings the lanes and the schedule in line with it.
func (m *Monitor) change(edit func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	m.arrange()
	m.nudge()
}

func (m *Monitor) nudge() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// Hold waits for the turn in progress to end, and keeps the next from starting
// until release is called. Drawing or measuring in that gap disturbs no sample.
func (m *Monitor) Hold(ctx context.Context) (release func(), err error) {
	select {
	case m.floor <- struct{}{}:
		return sync.OnceFunc(func() { <-m.floor }), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// SetCases replaces the list of cases; those that stay keep their history. If
// the selected case goes, the one in its place is selected. A new case that
// would not fit in memory is an [*InputError], and nothing changes.
func (m *Monitor) SetCases(cases []tensor.Case) (err error) {
	free := usableMemory()
	m.change(func() {
		if err = m.setCases(cases, free); err == nil {
			m.postponeRoofs()
		}
	})
	return err
}

func (m *Monitor) setCases(cases []tensor.Case, free int64) error {
	for _, e := range m.entrants {
		free += e.hostBytes()
	}
	var unique []tensor.Case
	for _, c := range cases {
		if err := fits(c, tensor.Device{}, free); err != nil && indexOfCase(m.cases, c.String()) < 0 {
			return err
		}
		if indexOfCase(unique, c.String()) < 0 {
			unique = append(unique, c)
		}
	}
	if len(unique) > 0 && indexOfCase(unique, m.selected) < 0 {
		place := min(max(indexOfCase(m.cases, m.selected), 0), len(unique)-1)
		m.selected = unique[place].String()
	}
	m.cases, m.room = unique, free
	return nil
}

func indexOfCase(cases []tensor.Case, key string) int {
	return slices.IndexFunc(cases, func(c tensor.Case) bool { return c.String() == key })
}

// Select gives a case half of the time, and first claim on memory. It gives up
// any slow case that [Monitor.Force] started.
func (m *Monitor) Select(c tensor.Case) {
	m.change(func() {
		if indexOfCase(m.cases, c.String()) < 0 || m.selected == c.String() {
			return
		}
		m.selected = c.String()
		m.eachLane(func(l *liveLane) {
			if l.runner.builtin() && !l.SkipSlow && l.callTime > slowCall {
				l.SkipSlow = true
				l.skip()
			}
		})
	})
}

// Force runs a case on the back ends that skipped it as too slow, and tries
// again those on which it failed.
func (m *Monitor) Force(c tensor.Case) {
	m.change(func() {
		m.eachLane(func(l *liveLane) {
			if l.key == c.String() && !l.going() {
				l.SkipSlow = l.SkipSlow && l.status != Skipped
				l.retry()
			}
		})
	})
}

// Pause stops or resumes measuring. A turn that spans a pause is dropped.
func (m *Monitor) Pause(paused bool) {
	m.change(func() {
		m.clock.pause(paused)
		for _, e := range m.entrants {
			if paused {
				e.flight.abandonTurn()
			}
		}
	})
}

// Reset forgets all samples, history and roofs, and tries failed cases again.
func (m *Monitor) Reset() {
	m.change(func() {
		for _, e := range m.entrants {
			e.flight.abandonTurn()
			e.usage.Peak, e.roof, e.roofRounds = e.usage.Allocated, nil, 0
		}
		m.eachLane(func(l *liveLane) { l.reset(m.config.Window) })
		m.clock = pausableClock{since: time.Now(), paused: m.clock.paused}
	})
}

// Configure changes how samples are taken, such as Threads or Cold, and starts
// every case afresh so that old and new samples never mix. Backends is ignored;
// see [Monitor.Enable].
func (m *Monitor) Configure(config Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	m.change(func() {
		config.Backends = m.config.Backends
		m.postponeRoofs()
		for _, e := range m.entrants {
			e.dropLanes()
			if config.Threads != m.config.Threads || config.Timeout != m.config.Timeout {
				e.dismiss()
				e.roof, e.roofRounds = nil, 0
			}
		}
		if m.config = config; m.sweep != nil {
			m.sweep = newLiveSweep(m.sweep.of, m.sweep.jobs)
		}
	})
	return nil
}

// Enable switches one of the snapshot's back ends on or off.
func (m *Monitor) Enable(backend string, on bool) {
	m.change(func() {
		if e := m.entrant(backend); e != nil {
			e.enabled, e.chosen = on, true
			m.postponeRoofs()
		}
	})
}

// Enter adds a contender and its cases. One that has the name of an earlier
// contender takes its place, and its history, with a mark.
func (m *Monitor) Enter(c Contender) (err error) {
	free := usableMemory()
	m.change(func() {
		e := m.entrant(c.Name())
		if e != nil && e.builtin() {
			err = badInput("%s is the name of a back end; choose another", c.Name())
			return
		}
		cases := slices.Clone(m.cases)
		if e != nil {
			cases = slices.DeleteFunc(cases, func(old tensor.Case) bool { return m.onlyFor(e, old, c) })
		}
		for _, entered := range c.Cases() {
			if i := indexOfCase(cases, entered.String()); i >= 0 {
				cases[i] = entered
			} else {
				cases = append(cases, entered)
			}
		}
		if err = m.setCases(cases, free); err != nil {
			return
		}
		if e == nil {
			guests := slices.IndexFunc(m.entrants, func(e *entrant) bool { return e.builtin() })
			m.entrants = slices.Insert(m.entrants, guests, newEntrant(&runner{contender: c}, true))
			return
		}
		e.replace(c, m.clock.elapsed(), m.config.Window)
	})
	return err
}

// onlyFor reports whether a case was there just for the version that next replaces.
func (m *Monitor) onlyFor(e *entrant, c tensor.Case, next Contender) bool {
	lists := func(contender Contender) bool { return indexOfCase(contender.Cases(), c.String()) >= 0 }
	return lists(e.contender) && !lists(next) &&
		!slices.ContainsFunc(m.entrants, func(other *entrant) bool { return other != e && lists(other.contender) })
}

// pausableClock counts the time spent measuring.
type pausableClock struct {
	since  time.Time
	before time.Duration
	paused bool
}

func (c *pausableClock) elapsed() time.Duration {
	if c.paused {
		return c.before
	}
	return c.before + time.Since(c.since)
}

func (c *pausableClock) pause(paused bool) {
	c.before, c.since, c.paused = c.elapsed(), time.Now(), paused
}
