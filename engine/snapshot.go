package engine

import (
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine/internal/machine"
	"github.com/tensortop/tensortop/engine/internal/stats"
	"github.com/tensortop/tensortop/tensor"
)

// hostEvery spaces readings of the host's memory, which cost system calls.
const hostEvery = time.Second

// Point is the rolling percentiles over a stretch of time, in milliseconds:
// From, To, P50, P95, P99, and Max for the slowest sample. Old points are wider.
type Point = stats.Point

// Snapshot is all that a monitor knows at one moment. Nothing in it changes afterwards.
type Snapshot struct {
	// Elapsed is the time spent measuring, pauses left out. Points and marks use this clock.
	Elapsed time.Duration
	Paused  bool
	Config  Config
	Cases   []CaseView
	// Selected indexes Cases, or is -1 if there are none.
	Selected int
	// Backends holds all that were found, switched on or not, and all entered contenders.
	Backends []BackendView
	// Searching is true until every driver has been asked for its devices.
	Searching bool
	// NoGPU is [WhyNoGPU], once the search is over.
	NoGPU string
	// Notice is a fault that belongs to no case, such as a named back end that is absent.
	Notice string
	// Busy names work that may disturb the measurements, or hold them up.
	Busy string
	// Noise is the typical [Result.Drift] at present.
	Noise float64
	Host  HostMemory
	// Sweep is nil unless one was started.
	Sweep *SweepView
}

// HostMemory is in bytes, and honours a container's limit.
type HostMemory struct {
	// Resident is what this process and its workers hold.
	Resident, Free, Total int64
}

// BackendView is a back end, or an entered contender.
type BackendView struct {
	Name    string
	Device  tensor.Device
	Enabled bool
	// Allocated, Reserved and Peak are its worker's bytes for tensors, over all cases.
	Allocated, Reserved, Peak int64
	// PID is its worker's process id, or 0.
	PID       int
	Telemetry *tensor.Telemetry
	// Roof is its device's, once [Monitor.MeasureRoofs] has got to it.
	Roof *tensor.Roof
}

// CaseView is a case on every back end that is switched on.
type CaseView struct {
	Case     tensor.Case
	Readings []Reading
	// Advice is nil until something has a time.
	Advice *Recommendation
}

// Reading is the rolling result of one case on one back end. Its SamplesMS is
// left empty; see [Snapshot.Results].
type Reading struct {
	Result
	// History survives a failure, but not a wrong result or a change of settings.
	History []Point
	// Marks are the times at which a new version of the contender took over.
	Marks []time.Duration
	// Stage says what a pending reading waits for, such as "checking".
	Stage string
	// UploadMS and DownloadMS are the p50s of the two transfers, on a device.
	UploadMS, DownloadMS float64
	// Placement is nil until the device's roof is known.
	Placement *Placement

	window stats.Window
}

// Histogram counts the window's samples into the bins between ascending edges,
// in milliseconds. The end bins also take what lies beyond them.
func (r Reading) Histogram(edges []float64) []int { return r.window.Histogram(edges) }

// record returns the result with its samples, as a saved run holds it.
func (r Reading) record() Result {
	result := r.Result
	result.SamplesMS = r.window.Samples(mostSamplesListed)
	return result
}

// Results returns a record of every reading that has come to something.
func (s Snapshot) Results() []Result {
	var results []Result
	for _, c := range s.Cases {
		for _, r := range c.Readings {
			if r.Status != Pending && r.Status != Parked {
				results = append(results, r.record())
			}
		}
	}
	return results
}

// Snapshot never waits for a kernel.
func (m *Monitor) Snapshot() Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := Snapshot{
		Elapsed: m.clock.elapsed(), Paused: m.clock.paused, Config: m.config, Selected: -1,
		Searching: m.searching, NoGPU: m.noGPU, Notice: m.notice, Busy: m.busyWith(), Host: m.hostMemory(), Sweep: m.sweepView(),
	}
	for _, e := range m.entrants {
		s.Backends = append(s.Backends, m.backendView(e))
	}
	var drifts []float64
	for i, c := range m.cases {
		if c.String() == m.selected {
			s.Selected = i
		}
		view := m.caseView(c)
		for _, r := range view.Readings {
			if len(r.TurnP50sMS) > 2 {
				drifts = append(drifts, r.Drift())
			}
		}
		s.Cases = append(s.Cases, view)
	}
	if len(drifts) > 0 {
		s.Noise = stats.Median(drifts)
	}
	return s
}

func (m *Monitor) backendView(e *entrant) BackendView {
	view := BackendView{
		Name: e.contender.Name(), Device: e.device, Enabled: e.enabled, Telemetry: e.telemetry, Roof: m.roofOf(e),
		Allocated: e.usage.Allocated, Reserved: e.usage.Reserved, Peak: e.usage.Peak,
	}
	if e.worker != nil {
		view.PID = e.worker.PID()
	}
	return view
}

func (m *Monitor) caseView(c tensor.Case) CaseView {
	view, key := CaseView{Case: c}, c.String()
	var results []Result
	for _, e := range m.entrants {
		l := e.lanes[key]
		if l == nil {
			continue
		}
		reading := l.reading(m.config)
		if reading.Latency != nil {
			reading.Placement = Place(c, reading.Latency.P50MS, reading.Cold, m.roofOf(e))
		}
		view.Readings, results = append(view.Readings, reading), append(results, reading.Result)
	}
	if advice := Recommend(results, m.config); len(advice) > 0 {
		view.Advice = &advice[0]
	}
	return view
}

func (l *liveLane) reading(config Config) Reading {
	r := l.figures
	if !l.status.Measured() || r.Latency == nil {
		r = Reading{Result: l.result(config)}
	}
	r.History, r.Marks = l.history.Points(), slices.Clip(l.marks)
	switch {
	case l.parked && l.going():
		r = Reading{Result: describe(l.Case, r.Backend, r.Device), History: r.History, Marks: r.Marks}
		r.Status, r.Error = Parked, "parked: not enough memory to hold it beside the others; select it to run it"
	case r.Status != Pending:
	case !l.loaded():
		r.Stage = "preparing"
	case !l.checked:
		r.Stage = "checking"
	default:
		r.Stage = "warming up"
	}
	return r
}

func (m *Monitor) hostMemory() HostMemory {
	if time.Since(m.hostRead) < hostEvery {
		return m.host
	}
	memory := machine.ReadMemory()
	m.host, m.hostRead = HostMemory{Resident: machine.Resident(m.pid), Free: memory.Free, Total: memory.Total}, time.Now()
	for _, e := range m.entrants {
		if e.worker != nil && e.worker.PID() != 0 {
			m.host.Resident += machine.Resident(e.worker.PID())
		}
	}
	return m.host
}
