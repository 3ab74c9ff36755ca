package guest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
)

// TorchGPU is the family of back ends on PyTorch's GPUs. Those on the CPU have their libraries' names.
const TorchGPU = "torch-gpu"

// serverKey has all that a fork server cannot change once its modules are imported.
type serverKey struct {
	python, library string
	onlyCPU         bool
}

// Prepare chooses the device, and has the modules imported ahead of the first guest. PyTorch's arrays
// lie on the first GPU, unless the back ends that the user named include torch or another torch-gpu.
func (r Runtime) Prepare(ctx context.Context, backends []string) (Runtime, error) {
	var named string
	if i := slices.IndexFunc(backends, func(name string) bool { return name == Torch || strings.HasPrefix(name, TorchGPU) }); i >= 0 {
		named = backends[i]
	}
	key := serverKey{r.Python, r.Library, named == Torch}
	if r.Library == Torch && named != Torch {
		// Triton must know whether there is a GPU before it is imported.
		bare := Runtime{Python: r.Python, Library: Torch, Modules: []string{Torch}}
		bare.Server = preload(key, bare)
		gpus, err := bare.GPUs(ctx)
		if err != nil {
			return r, err
		}
		i := slices.IndexFunc(gpus, func(gpu GPU) bool { return named == "" || named == TorchGPU || named == gpu.Backend })
		if i >= 0 {
			r.GPU = &gpus[i]
		} else if named != "" {
			return r, &Error{kindMissing, fmt.Sprintf("back end %s is absent: the PyTorch of %s has %d GPUs", named, r.Python, len(gpus))}
		}
	}
	r.Server = preload(key, r)
	return r, nil
}

// Backend names the built-in back end that has the same library and device.
func (r Runtime) Backend() string {
	if r.GPU != nil {
		return r.GPU.Backend
	}
	return r.Library
}

// knownGPUs is by interpreter.
var knownGPUs sync.Map

// GPUs asks a guest which devices PyTorch has.
func (r Runtime) GPUs(ctx context.Context) ([]GPU, error) {
	if known, ok := knownGPUs.Load(r.Python); ok {
		return known.([]GPU), nil
	}
	var gpus []GPU
	err := withGuest(ctx, r, func(p *process) error {
		answer, err := p.ask(request{"verb": "gpus"})
		gpus = answer.GPUs
		return err
	})
	if err != nil {
		return nil, err
	}
	for i := range gpus {
		gpus[i].Backend = fmt.Sprintf("%s:%d", TorchGPU, i)
	}
	knownGPUs.Store(r.Python, gpus)
	return gpus, nil
}

// withGuest starts a guest for use, and kills it if the context ends: outside a worker, nothing else enforces a deadline.
func withGuest(ctx context.Context, r Runtime, use func(*process) error) error {
	done := make(chan error, 1)
	started := make(chan *process, 1)
	go func() {
		p, err := start(r, 0)
		if err != nil {
			done <- err
			return
		}
		defer p.close()
		started <- p
		if _, err = p.receive(); err == nil && ctx.Err() == nil {
			err = use(p)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	case <-ctx.Done():
	}
	select {
	case p := <-started:
		p.end()
		<-done
	default: // it is waiting for the fork server, and will use nothing
	}
	return ctx.Err()
}
