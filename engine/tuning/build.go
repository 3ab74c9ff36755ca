package tuning

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/suggestion"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/tensor"
)

// builtKernel is a built version of a kernel.
type builtKernel struct {
	name      string
	contender engine.Contender
	// file and artifact are nil for a step of the demo, and for a Go function.
	file     *kernelfile.File
	artifact *kernelfile.Artifact
	// source is the text of its own file.
	source string
}

// backend is "cpu", or the device that it runs on, such as "opencl:0".
func (k *builtKernel) backend() string { return cmp.Or(k.contender.Backend(), backends.CPU) }

func (k *builtKernel) inPython() bool {
	return k != nil && k.artifact != nil && k.artifact.Language == kernelfile.Python
}

func (k *builtKernel) inGuest() bool {
	return k != nil && k.artifact != nil && k.artifact.Language.InGuest()
}

func (k *builtKernel) close() {
	if k != nil && k.artifact != nil {
		_ = k.artifact.Close() // what cannot be removed lies in the system's temporary folder
	}
}

// yardstick is what the kernel is worth timing against, such as PyTorch, or nil. It is not to be closed.
func (k *builtKernel) yardstick() *builtKernel {
	contender, ok := worker.YardstickOf(k.contender)
	if !ok {
		return nil
	}
	return &builtKernel{name: contender.Name(), contender: contender, artifact: worker.TargetOf(contender).Spec.Artifact}
}

func (k *builtKernel) named(name string) *builtKernel {
	renamed := *k
	renamed.name = name
	return &renamed
}

// supports says why the kernel cannot run a case, such as a require that it breaks.
func (k *builtKernel) supports(c tensor.Case) error {
	if k.artifact == nil {
		return nil
	}
	return k.artifact.Supports(c)
}

// cases lists the cases that the kernel was built for and can run. There is at least one.
func (k *builtKernel) cases() []tensor.Case {
	return slices.DeleteFunc(slices.Clone(k.contender.Cases()), func(c tensor.Case) bool { return k.supports(c) != nil })
}

// supportsAll returns the reason for the first case that the kernel cannot run.
func (k *builtKernel) supportsAll(cases []tensor.Case) error {
	for _, c := range cases {
		if err := k.supports(c); err != nil {
			return err
		}
	}
	return nil
}

// ownForm returns the case in the kernel's own element types, if nothing else sets the two apart.
func (k *builtKernel) ownForm(c tensor.Case) tensor.Case {
	if k.artifact == nil {
		return c
	}
	return k.artifact.InOwnTypes(c)
}

// canRace returns the reason for the first case that the kernel cannot run, even in its own types.
func (k *builtKernel) canRace(cases []tensor.Case) error {
	own := make([]tensor.Case, len(cases))
	for i, c := range cases {
		own[i] = k.ownForm(c)
	}
	return k.supportsAll(own)
}

func (k *builtKernel) digest() string {
	if k.artifact == nil {
		return ""
	}
	return k.artifact.Digest
}

func (k *builtKernel) sameCode(other *builtKernel) bool {
	return k.digest() != "" && k.digest() == other.digest()
}

// builder builds files, and looks for each API's device only once. It is safe for concurrent use.
type builder struct {
	Options
	mu      sync.Mutex
	devices map[string]string
}

func (b *builder) build(ctx context.Context, f *kernelfile.File, values kernelfile.Values) (*builtKernel, error) {
	artifact, err := f.Build(ctx, kernelfile.Options{Values: values, Shapes: b.Shapes, Backends: b.Config.Backends})
	if err != nil && values == nil {
		return nil, b.trySuggestion(ctx, err)
	} else if err != nil {
		return nil, err
	}
	device, err := b.device(ctx, artifact.API())
	k := &builtKernel{name: f.Name, contender: worker.KernelFile(f.Name, artifact, device), file: f, artifact: artifact, source: f.Text}
	for _, c := range k.contender.Cases() {
		err = errors.Join(err, engine.Fits(c))
	}
	if err != nil {
		k.close()
		return nil, err
	}
	return k, nil
}

// trySuggestion builds and checks any directives that the error offers.
func (o Options) trySuggestion(ctx context.Context, err error) error {
	return suggestion.Try(ctx, err, schedule.Config(o.Config))
}

// device returns "" for no API.
func (b *builder) device(ctx context.Context, api string) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if name, found := b.devices[api]; found {
		return name, nil
	}
	name, err := backends.DeviceFor(ctx, client.Find, api, b.Config.Backends, b.Config.Threads)
	if err != nil {
		return "", badinput.Errorf("%w", err)
	}
	if b.devices == nil {
		b.devices = map[string]string{}
	}
	b.devices[api] = name
	return name, nil
}

// asInput returns err as an [*engine.InputError] if the fault is in what was asked for, and else nil.
func asInput(err error) error {
	if _, bad := errors.AsType[*engine.InputError](err); bad {
		return err
	}
	if kernelfile.IsBadInput(err) {
		return badinput.Errorf("%w", err)
	}
	return nil
}
