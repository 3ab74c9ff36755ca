package engine

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/tensor"
)

// IsKernelFile reports whether an argument names a kernel file, going by its extension.
func IsKernelFile(name string) bool { return kernelfile.Recognises(name) }

// OpenKernelFile builds a kernel file, which may be named as "GITREV:path", and
// returns a job for each of its shapes, or of those given. Close it after the jobs have run.
//
// A file that cannot be read, a shape that it does not take and a device that is
// absent are each an [*InputError]. Any other error is a file that does not build.
func OpenKernelFile(ctx context.Context, name string, shapes []tensor.Shape, config Config) ([]Job, io.Closer, error) {
	file, err := kernelfile.Read(ctx, name)
	if err != nil {
		return nil, nil, sortFileError(err)
	}
	backend, err := DeviceFor(ctx, file.Language.API(), config)
	if err != nil {
		return nil, nil, badInput("cannot run %s: %w", name, err)
	}
	artifact, err := file.Build(ctx, kernelfile.Options{Shapes: shapes, EvenIfUnmet: true})
	if err != nil {
		return nil, nil, sortFileError(err)
	}
	contender := worker.KernelFile(name, artifact, backend)
	var jobs []Job
	for _, c := range contender.Cases() {
		jobs = append(jobs, Job{Case: c, Contender: &contender})
	}
	return jobs, artifact, nil
}

func sortFileError(err error) error {
	var mistake *kernelfile.Error
	if errors.As(err, &mistake) && (mistake.Kind == kernelfile.Unreadable || mistake.Kind == kernelfile.BadShape) {
		return &InputError{err}
	}
	return err
}

// DeviceFor names the back end on which a kernel file for an API, "opencl" or "cuda", runs: the
// first that the config names, else a real GPU, else a software device. With no API it returns "".
func DeviceFor(ctx context.Context, api string, config Config) (string, error) {
	if api == "" {
		return "", nil
	}
	selectors, err := parseSelectors(config.Backends)
	if err != nil {
		return "", err
	}
	wanted := selector(api)
	if i := slices.IndexFunc(selectors, func(s selector) bool { return familyOf(string(s)) == api }); i >= 0 {
		wanted = selectors[i]
	}
	rows, err := wanted.pick(findDevices(ctx, []string{api}, config.Threads))
	if err != nil {
		return "", errors.Join(ctx.Err(), err)
	}
	best := slices.IndexFunc(rows, func(row tensor.Availability) bool { return row.Device.Kind == tensor.GPU })
	return rows[max(best, 0)].Backend, nil
}
