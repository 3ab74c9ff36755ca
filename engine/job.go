package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/atomicfile"
	"github.com/tensortop/tensortop/engine/internal/backends"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/npy"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/suggestion"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/client"
	"github.com/tensortop/tensortop/tensor"
)

// Job is a case to measure or check.
type Job struct {
	Case tensor.Case
	// Contender, if set, runs the case. Built-in back ends then run beside it
	// only if the config names some, and no other job gives them the case first.
	Contender *Contender
	// Inputs hold the data, as [Job.WithInputs] takes them, and Output is a .npy file to write.
	Inputs []string
	Output string
	// SkipSlow skips a back end that would take over half a second a call.
	SkipSlow bool
}

// Fits returns an [*InputError] if the case needs more memory than is free,
// a container's limit included.
func Fits(c tensor.Case) error {
	return asInputError(schedule.Fits(c, tensor.Device{}, schedule.UsableMemory()))
}

// WithInputs returns the job on the user's own data: for each input a .npy
// file, or an array of a .npz or .safetensors file as "file:name". They also give
// the shape. The notes say what will be rounded to the case's type.
// Any error is an [*InputError].
func (j Job) WithInputs(paths []string) (job Job, notes []string, err error) {
	if j.Case.Op == nil {
		return j, nil, &InputError{schedule.ErrNoOp}
	}
	inputs := operandsOf(j.Case, tensor.In)
	if len(inputs) == 0 {
		return j, nil, &InputError{fmt.Errorf("%s has no input; leave out --input", j.Case.Op.Name)}
	}
	if len(paths) != len(inputs) {
		return j, nil, &InputError{fmt.Errorf("%s takes one --input for each of: %s; got %d", j.Case.Op.Name, operandNames(inputs), len(paths))}
	}
	var shapes []tensor.Shape
	for i, path := range paths {
		header, err := npy.Stat(path)
		if err != nil {
			return j, nil, &InputError{err}
		}
		if err := header.ConvertsTo(inputs[i].DType); err != nil {
			return j, nil, &InputError{fmt.Errorf("%s: %w", path, err)}
		}
		if !header.Holds(inputs[i].DType) {
			note := fmt.Sprintf("%s holds %s, and is converted to %s", path, header.Type(), inputs[i].DType)
			if header.MayBeBitsOf(inputs[i].DType) {
				note += " as numbers, not as bits"
			}
			notes = append(notes, note)
		}
		shapes = append(shapes, header.Shape)
	}
	c, err := j.Case.ForInputs(shapes...)
	// An archive is unpacked only once its array is known to fit in memory.
	if err == nil {
		err = schedule.Fits(c, tensor.Device{}, schedule.UsableMemory())
	}
	for i := 0; err == nil && i < len(paths); i++ {
		var overflows int
		dtype := inputs[i].DType
		if overflows, err = npy.Verify(paths[i], dtype); overflows > 0 {
			notes = append(notes, fmt.Sprintf("%s overflows %s, whose largest value is %g, in %d of its elements", paths[i], dtype, dtype.Largest(), overflows))
		}
	}
	if err != nil {
		return j, nil, &InputError{err}
	}
	j.Case, j.Inputs = c, paths
	return j, notes, nil
}

// WithOutput returns the job set to write its result to a .npy file, having
// made sure that one back end will run it and that the file can be written.
func (j Job) WithOutput(ctx context.Context, path string, config Config) (Job, error) {
	if j.Case.Op == nil {
		return j, &InputError{schedule.ErrNoOp}
	}
	if outputs := operandsOf(j.Case, tensor.Out); len(outputs) != 1 {
		return j, &InputError{fmt.Errorf("--output writes one tensor, and %s has %d: %s", j.Case.Op.Name, len(outputs), operandNames(outputs))}
	}
	// The file is replaced, so a slip such as --output kernel.c must not get that far.
	if !strings.EqualFold(filepath.Ext(path), ".npy") {
		return j, &InputError{fmt.Errorf("--output writes the result tensor, so %s should end in .npy; for the figures, use --save or --format", path)}
	}
	runners, err := newRunnerSet(ctx, []Job{j}, config)
	if err != nil {
		return j, err
	}
	if names := runners.Names(schedule.Job(j)); len(names) != 1 {
		return j, &InputError{fmt.Errorf("--output writes the result of one back end, and this run has %d: %s; choose with --backend", len(names), strings.Join(names, ", "))}
	}
	for _, input := range j.Inputs {
		a, errA := os.Stat(input)
		if b, errB := os.Stat(path); errA == nil && errB == nil && os.SameFile(a, b) {
			return j, &InputError{fmt.Errorf("%s is an input too; give --output another file", path)}
		}
	}
	if err := atomicfile.Probe(path); err != nil {
		return j, fmt.Errorf("cannot write %s: %w", path, err)
	}
	j.Output = path
	return j, nil
}

func operandsOf(c tensor.Case, role tensor.Role) []tensor.Operand {
	return slices.DeleteFunc(slices.Clone(c.Operands), func(o tensor.Operand) bool { return o.Role&role == 0 })
}

func operandNames(operands []tensor.Operand) string {
	var names []string
	for _, o := range operands {
		names = append(names, o.Name)
	}
	return strings.Join(names, ", ")
}

// IsKernelFile reports whether an argument names a kernel file, going by its extension.
func IsKernelFile(name string) bool { return kernelfile.Recognises(name) }

// KernelsOf returns a name for each kernel of a file, such as "mm.c#tiled". For a file with no
// kernel sections, one that cannot be read, and a name that ends in "#NAME", it is the name alone.
func KernelsOf(ctx context.Context, name string) []string { return kernelfile.Kernels(ctx, name) }

// OpenKernelFile builds a kernel file, which may be named as "GITREV:path", "path@3" or
// "path@best", and returns a job for each of its shapes, or of those given. Close it after the jobs have run.
// Of a file with kernel sections it builds one, named as [KernelsOf] does.
//
// A file that cannot be read, a shape that it does not take and a device that is
// absent are each an [*InputError]. Any other error is a file that does not build.
func OpenKernelFile(ctx context.Context, name string, shapes []tensor.Shape, config Config) ([]Job, io.Closer, error) {
	file, err := kernelfile.Read(ctx, name)
	if err != nil {
		return nil, nil, markInputError(suggestion.Try(ctx, err, schedule.Config(config)))
	}
	backend, err := backends.DeviceFor(ctx, client.Find, file.Language.API(), config.Backends, config.Threads)
	if err != nil {
		return nil, nil, &InputError{fmt.Errorf("cannot run %s: %w", name, err)}
	}
	artifact, err := file.Build(ctx, kernelfile.Options{Shapes: shapes, EvenIfUnmet: true, Backends: config.Backends})
	if err != nil {
		return nil, nil, markInputError(suggestion.Try(ctx, err, schedule.Config(config)))
	}
	return jobsFor(worker.KernelFile(name, artifact, backend)), artifact, nil
}

func jobsFor(contender Contender) (jobs []Job) {
	for _, c := range contender.Cases() {
		jobs = append(jobs, Job{Case: c, Contender: &contender})
	}
	return jobs
}

// markInputError marks the errors that are not the fault of the file's code.
func markInputError(err error) error {
	if kernelfile.IsBadInput(err) {
		return &InputError{err}
	}
	return err
}

// Resize is [tensor.Case.Resize], with an [*InputError] if there is no such size.
func Resize(c tensor.Case, larger bool) (tensor.Case, error) {
	resized, err := c.Resize(larger)
	if err != nil {
		return c, &InputError{err}
	}
	return resized, nil
}

// SweepJobs returns the sizes that a sweep of the case walks, smallest first. The zero case has none.
func SweepJobs(c tensor.Case) []Job { return Job{Case: c}.Sweep() }

// Sweep is [SweepJobs] for the job's contender, whose sizes include the job's own.
// [Run] looks for its caveats only once, at the first size that passes.
func (j Job) Sweep() (jobs []Job) {
	if j.Case.Op == nil {
		return nil
	}
	for _, size := range schedule.SweepSizes(j.Case, j.Contender != nil, schedule.UsableMemory()) {
		jobs = append(jobs, Job{Case: size, Contender: j.Contender, SkipSlow: true})
	}
	return jobs
}
