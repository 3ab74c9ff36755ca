package tuning

import (
	"context"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/tensor"
)

// raceWorker is the worker of one race; see [client.Race].
type raceWorker interface {
	Call(context.Context, protocol.Request) (protocol.Reply, error)
	Close()
}

// workerSource provides a fresh worker for each race, and can start the next one ahead of time.
type workerSource struct {
	start func() (raceWorker, error)
	// findCaveats starts a worker of its own; see [schedule.FindCaveats].
	findCaveats func(context.Context, engine.Contender, tensor.Case, schedule.Config) ([]string, error)
	ready       raceWorker
	// startAhead starts each worker while the one before it races.
	startAhead bool
}

func newWorkerSource(timeout time.Duration) *workerSource {
	return &workerSource{findCaveats: schedule.FindCaveats, start: func() (raceWorker, error) {
		started, err := client.StartRace(timeout, nil)
		if err != nil {
			return nil, err
		}
		return started, nil
	}}
}

func (s *workerSource) prepare() {
	if s.ready == nil {
		s.ready, _ = s.start() // take tries again, and reports the failure
	}
}

func (s *workerSource) take() (raceWorker, error) {
	if s.startAhead {
		defer s.prepare()
	}
	if ready := s.ready; ready != nil {
		s.ready = nil
		return ready, nil
	}
	return s.start()
}

func (s *workerSource) close() {
	if s.ready != nil {
		s.ready.Close()
		s.ready = nil
	}
}
