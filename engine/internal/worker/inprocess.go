package worker

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/engine/internal/worker/server"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// InProcess returns a contender that runs in this process, on the CPU. Inputs,
// if any, write the data of each input.
//
// A call there cannot be killed, and may outlive its worker. So the contender's
// workers make one call at a time among them, and a closed one starts no more.
func InProcess(name string, backend tensor.Backend, cases []tensor.Case, inputs []func(*tensor.Tensor)) Contender {
	c := Contender{target: client.Target{Name: name, Spec: protocol.Spec{Backend: name}}, cases: cases, calling: new(sync.Mutex)}
	c.inProcess = &server.Implementation{Backend: backend, Cases: cases, Inputs: inputs}
	c.target.Serve = ServeTogether(c)
	return c
}

// ServeTogether returns a worker in this process that has each of these contenders from [InProcess], under its name.
func ServeTogether(contenders ...Contender) func(context.Context, io.Reader, io.Writer) {
	return func(ctx context.Context, requests io.Reader, replies io.Writer) {
		supplied := map[string]*server.Implementation{}
		for _, c := range contenders {
			impl := *c.inProcess
			impl.Backend, supplied[c.Name()] = serialBackend{impl.Backend, ctx, c.calling}, &impl
		}
		server.Serve(requests, replies, supplied)
	}
}

// Calls remembers contenders in this process, whose calls may outlive their closed workers.
type Calls struct{ locks []*sync.Mutex }

// Add ignores a contender that runs in a child process.
func (calls *Calls) Add(c Contender) {
	if c.calling != nil && !slices.Contains(calls.locks, c.calling) {
		calls.locks = append(calls.locks, c.calling)
	}
}

// Wait waits, up to the limit, for the calls under way to end.
func (calls Calls) Wait(limit time.Duration) {
	idle := make(chan struct{})
	go func() {
		defer close(idle)
		for _, calling := range calls.locks {
			calling.Lock()
			calling.Unlock() //nolint:staticcheck // getting the lock is the proof that the call has ended
		}
	}()
	select {
	case <-idle:
	case <-time.After(limit):
	}
}

// serialBackend is one worker's view of a back end. ctx ends when that worker is closed.
type serialBackend struct {
	tensor.Backend
	ctx     context.Context
	calling *sync.Mutex
}

// Prepare waits for an earlier worker's call, which would otherwise count towards the timeout of the first one here.
func (b serialBackend) Prepare(p *tensor.Problem) (tensor.Kernel, error) {
	b.calling.Lock()
	defer b.calling.Unlock()
	kernel, err := b.Backend.Prepare(p)
	if err != nil {
		return nil, err
	}
	if copier, ok := kernel.(check.Copier); ok {
		return serialCopier{&serialKernel{kernel, b}, copier}, nil
	}
	return &serialKernel{kernel, b}, nil
}

// serialCopier takes turns for its copies too, since they touch what a call writes.
type serialCopier struct {
	*serialKernel
	copier check.Copier
}

func (k serialCopier) Upload(role tensor.Role) error { return k.inTurn(k.copier.Upload, role) }

func (k serialCopier) Download(role tensor.Role) error { return k.inTurn(k.copier.Download, role) }

func (k serialCopier) inTurn(transfer func(tensor.Role) error, role tensor.Role) error {
	k.backend.calling.Lock()
	defer k.backend.calling.Unlock()
	if err := k.backend.ctx.Err(); err != nil {
		return err
	}
	return transfer(role)
}

type serialKernel struct {
	tensor.Kernel
	backend serialBackend
}

func (k *serialKernel) Run(calls int) error {
	k.backend.calling.Lock()
	defer k.backend.calling.Unlock()
	for range calls {
		if err := k.backend.ctx.Err(); err != nil {
			return err
		}
		if err := k.Kernel.Run(1); err != nil {
			return err
		}
	}
	return nil
}
