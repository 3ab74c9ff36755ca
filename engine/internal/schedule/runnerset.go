package schedule

import (
	"context"
	"fmt"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/tensor"
)

// RunnerSet is the runners of a run or a check. Stop it when done.
type RunnerSet struct {
	config   Config
	free     int64
	builtins []*Runner
	// substitutes are by the name of the back end that they stand in for.
	substitutes map[string][]*Runner
	// user runs userContender, which is the present job's.
	user          *Runner
	userContender *worker.Contender
	// reference times that contender's reference, or is nil.
	reference *Runner
	// firstTaken has, for each case and its data, the first job that the built-in back ends took it from.
	firstTaken map[string]Job
}

// NewRunnerSet starts no worker yet. free is the host memory that all may use.
func NewRunnerSet(builtins []tensor.Availability, config Config, free int64) *RunnerSet {
	s := &RunnerSet{config: config, free: free, substitutes: map[string][]*Runner{}, firstTaken: map[string]Job{}}
	for _, row := range builtins {
		s.builtins = append(s.builtins, builtinRunner(row))
	}
	return s
}

// UsesBuiltins reports whether built-in back ends run the job.
func (j Job) UsesBuiltins(config Config) bool { return j.Contender == nil || len(config.Backends) > 0 }

// Names lists the runners that would take the job. Use the set for nothing else afterwards.
func (s *RunnerSet) Names(job Job) []string {
	var names []string
	for _, t := range s.tasksFor(job) {
		names = append(names, t.runner.Name())
	}
	return names
}

// tasksFor returns a task for each runner that takes the job. One that does not fit in memory has failed already.
func (s *RunnerSet) tasksFor(job Job) []*task {
	if s.user != nil && s.userContender != job.Contender {
		s.user.stop()
		s.user = nil
	}
	if s.user == nil && job.Contender != nil {
		s.user, s.userContender = &Runner{contender: *job.Contender}, job.Contender
	}
	var tasks []*task
	withBuiltins := job.UsesBuiltins(s.config) && s.takeOnce(job)
	for _, r := range s.runners() {
		if r != s.user && (!withBuiltins || !r.offers(job.Case)) {
			continue
		}
		t := &task{Job: job, runner: r}
		if err := Fits(job.Case, r.Device, s.free); err != nil {
			t.fail(&protocol.Fault{Cause: protocol.NoMemory, Message: err.Error()})
		}
		tasks = append(tasks, t)
	}
	return tasks
}

// takeOnce reports whether built-in back ends should run the job. They stand beside a
// contender only once for each case, but repeat a job of their own as often as it is given.
func (s *RunnerSet) takeOnce(job Job) bool {
	key := fmt.Sprintf("%s %q %q", CaseKey(job.Case), job.Inputs, job.Output)
	first, taken := s.firstTaken[key]
	if !taken {
		s.firstTaken[key] = job
	}
	return !taken || first.Contender == nil && job.Contender == nil
}

// groups splits the active tasks into sets that fit in memory together.
func (s *RunnerSet) groups(tasks []*task) [][]*task {
	var groups [][]*task
	memory := newBudget(0)
	for _, t := range tasks {
		if !t.active() {
			continue
		}
		if !memory.reserve(t) {
			groups, memory = append(groups, nil), newBudget(s.free)
			memory.reserve(t)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], t)
	}
	return groups
}

// makeRoomFor stops the workers that the coming tasks do not need. The others
// unload their last case, unless keepLoaded is set.
func (s *RunnerSet) makeRoomFor(ctx context.Context, coming []*task, keepLoaded bool) {
	for _, r := range s.allRunners() {
		needed := slices.ContainsFunc(coming, func(t *task) bool { return t.runner == r })
		if r.worker == nil || needed && keepLoaded {
			continue
		}
		if !needed || r.do(ctx, protocol.Request{Verb: protocol.Unload}, s.config) != nil {
			r.stop()
		}
	}
}

func (s *RunnerSet) runners() []*Runner {
	if s.user == nil {
		return s.builtins
	}
	return append([]*Runner{s.user}, s.builtins...)
}

// Stop ends every worker.
func (s *RunnerSet) Stop() {
	for _, r := range s.allRunners() {
		r.stop()
	}
}
