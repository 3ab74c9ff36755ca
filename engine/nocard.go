package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/tensor"
)

// OpenKernelFileToCheck is [OpenKernelFile] for jobs that go to [Check] alone. A CUDA file is then
// built and not run, and is [Unchecked] at best, if an architecture such as "sm_90" is given,
// or if there is no card and the config names none.
func OpenKernelFileToCheck(ctx context.Context, name string, shapes []tensor.Shape, config Config, architecture string) ([]Job, io.Closer, error) {
	noCard := &kernelfile.NoCard{Reason: "an architecture was named"}
	if architecture != "" {
		named, err := nvflags.ParseArchitecture(architecture)
		if err != nil {
			return nil, nil, &InputError{err}
		}
		noCard.Architecture = named
	}
	file, err := kernelfile.Read(ctx, name)
	if err != nil || file.Language != kernelfile.CUDA {
		return OpenKernelFile(ctx, name, shapes, config)
	}
	if architecture == "" {
		jobs, built, err := OpenKernelFile(ctx, name, shapes, config)
		namesCard := slices.ContainsFunc(config.Backends, func(backend string) bool { return strings.Contains(backend, gpuapi.CUDA) })
		if _, refused := errors.AsType[*InputError](err); !refused || namesCard {
			return jobs, built, err
		}
		_, absent := backends.DeviceFor(ctx, client.Find, gpuapi.CUDA, nil, config.Threads)
		if absent == nil {
			return nil, nil, err
		}
		noCard.Reason = absent.Error()
	}
	artifact, err := file.Build(ctx, kernelfile.Options{Shapes: shapes, EvenIfUnmet: true, Backends: config.Backends, NoCard: noCard})
	if mistake, ok := errors.AsType[*kernelfile.Error](err); ok && mistake.Kind == kernelfile.NoCompiler {
		return nil, nil, &InputError{err}
	}
	if err != nil {
		return nil, nil, markInputError(err)
	}
	return jobsFor(worker.KernelFile(name, artifact, "")), artifact, nil
}

// isOnlyBuilt reports whether the job is of a CUDA file that will not be run.
func (j Job) isOnlyBuilt() bool {
	if j.Contender == nil {
		return false
	}
	artifact := worker.TargetOf(*j.Contender).Spec.Artifact
	return artifact != nil && artifact.NoCard != nil
}

// checkBuild has a worker compile such a file, and check its launches at the job's shape. Having no compiler is an [*InputError].
func (j Job) checkBuild(ctx context.Context, config Config, report func(CheckResult)) error {
	target := worker.TargetOf(*j.Contender)
	artifact := *target.Spec.Artifact
	artifact.Shapes, target.Spec.Artifact = []tensor.Shape{j.Case.Shape}, &artifact
	result := CheckResult{Case: j.Case.String(), Backend: target.Name, Status: Failed, Errors: []string{}, Warnings: []string{}, Caveats: []string{}}
	w, err := client.Start(ctx, target, config.Threads, config.Timeout)
	switch {
	case ctx.Err() != nil && err != nil:
		return ctx.Err()
	case err != nil && protocol.FaultOf(err).Cause == protocol.Unsupported:
		return &InputError{fmt.Errorf("cannot build %s: %s", target.Name, strings.TrimPrefix(err.Error(), tensor.ErrUnsupported.Error()+": "))}
	case err != nil:
		result.Errors = []string{err.Error()}
	default:
		w.Close()
		result.Status, result.Device = Unchecked, w.Device
		result.Warnings = append([]string{fmt.Sprintf("built by %s, and not run: %s", w.Device.Detail, artifact.NoCard.Reason)}, artifact.Warnings...)
		if unmet := artifact.Supports(j.Case); unmet != nil {
			result.Status, result.Errors = Unsupported, []string{unmet.Error()}
		}
	}
	report(result)
	return nil
}
