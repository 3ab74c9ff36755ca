package engine

import (
	"context"
	"errors"
	"runtime/metrics"
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/stats"
	"github.com/tensortop/tensortop/tensor"
)

// Iteration is the record of one sample of a [Function]. Records share what
// their slices and pointers hold, so do not change those.
type Iteration struct {
	Name         string         `json:"name"`
	InputShapes  []tensor.Shape `json:"input_shapes"`
	OutputShapes []tensor.Shape `json:"output_shapes"`
	// MS is the time of one call. A sample has several Calls only if one is too short for the clock.
	MS    float64 `json:"ms"`
	Calls int     `json:"calls"`
	// Memory is nil unless the config is Detailed. Allocated is what the inputs
	// and outputs hold, and reserved is the whole program's heap.
	Memory *Memory `json:"memory"`
	// FLOPs is nil unless the config is Detailed and the function states it.
	FLOPs *float64 `json:"flops"`
}

// Measurement is what [Benchmark] found.
type Measurement struct {
	// Iterations are in the order in which they ran.
	Iterations []Iteration `json:"iterations"`
	Summary    Result      `json:"summary"`
}

// Benchmark warms a function up and samples it, on the caller's goroutine. It
// needs no [ServeWorker]. Start from [DefaultConfig]; its Backends, Threads,
// Timeout, Seed and Window do not apply.
//
// With a Reference it is checked before and after, in a few more calls, on copies of its
// inputs. A wrong one gets no times, and an error that wraps [ErrWrong].
//
// The function's error stops it, and is returned wrapped. When the context
// ends, it returns the context's error with whatever had been measured.
func Benchmark(ctx context.Context, f Function, config Config) (Measurement, error) {
	if f.Reference == nil {
		return benchmark(ctx, f, config)
	}
	if err := errors.Join(config.Validate(), ctx.Err()); err != nil {
		return Measurement{}, err
	}
	c, err := newFunctionCheck(f)
	if err != nil {
		return Measurement{}, err
	}
	defer c.harness.Close()
	if err := c.run(c.harness.Check); err != nil {
		return Measurement{}, err
	}
	m, stopped := benchmark(ctx, f, config)
	if m.Iterations == nil {
		return m, stopped
	}
	if err := c.run(c.harness.Recheck); err != nil {
		return Measurement{}, err
	}
	m.Summary.Status, m.Summary.Accuracy = OK, (*Accuracy)(c.harness.Accuracy())
	return m, stopped
}

func benchmark(ctx context.Context, f Function, config Config) (Measurement, error) {
	b, err := newBench(ctx, f, config, schedule.Config(config).Sampling(min(schedule.RunWarmTime, config.MinTime)))
	if err != nil {
		return Measurement{}, err
	}
	if err = b.warm(ctx); err == nil {
		err = b.sample(ctx)
	}
	if err != nil || len(b.iterations) == 0 {
		return Measurement{}, errors.Join(err, ctx.Err())
	}
	return Measurement{b.iterations, b.summary()}, ctx.Err()
}

// Profile times exactly one call of the function, with no warm-up and no check.
func Profile(ctx context.Context, f Function, config Config) (Iteration, error) {
	b, err := newBench(ctx, f, config, measure.Settings{Calls: 1, Cold: config.Cold})
	if err == nil {
		err = b.turn(func() bool { return len(b.iterations) == 0 })
	}
	if err != nil {
		return Iteration{}, err
	}
	return b.iterations[0], nil
}

// bench is the state of one call of Benchmark or Profile.
type bench struct {
	config  Config
	kernel  *functionKernel
	sampler *measure.Sampler
	now     measure.Clock
	start   time.Duration

	// template is the latest record, which the next one shares from.
	template   Iteration
	iterations []Iteration
	times      stats.Window
	warnings   []string
}

func newBench(ctx context.Context, f Function, config Config, settings measure.Settings) (*bench, error) {
	if err := errors.Join(f.validate(), config.Validate(), ctx.Err()); err != nil {
		return nil, err
	}
	b := &bench{config: config, kernel: &functionKernel{Function: f}, now: measure.SystemClock()}
	b.sampler = measure.NewSampler(b.kernel, settings, measure.Hooks{Evict: new(measure.Evictor).Evict}, b.now, 0)
	b.start, b.template = b.now(), Iteration{Name: f.Name, InputShapes: shapesOf(f.Inputs), OutputShapes: []tensor.Shape{}}
	if config.Detailed {
		b.template.FLOPs, b.template.Memory = orNull(f.FLOPs), new(Memory)
	}
	return b, nil
}

func shapesOf(tensors []*tensor.Tensor) []tensor.Shape {
	shapes := make([]tensor.Shape, len(tensors))
	for i, t := range tensors {
		shapes[i] = listed(t.Shape())
	}
	return shapes
}

func (b *bench) warm(ctx context.Context) error {
	for ctx.Err() == nil {
		if warm, err := b.sampler.Warm(schedule.TurnLength); warm || err != nil {
			return err
		}
		if b.now()-b.start >= b.config.MaxTime/2 {
			b.warnings = append(b.warnings, schedule.WarmupCutShort)
			break
		}
	}
	return nil
}

func (b *bench) sample(ctx context.Context) error {
	config, began := schedule.Config(b.config), b.now()
	enough := func() bool { return config.Quota().Share(len(b.iterations), b.now()-began) >= 1 }
	late := func() bool { return len(b.iterations) > 0 && b.now()-b.start >= b.config.MaxTime }
	wanted := func() bool { return ctx.Err() == nil && !enough() && !late() }
	for wanted() {
		if err := b.turn(wanted); err != nil {
			return err
		}
	}
	if !enough() && late() {
		b.warnings = append(b.warnings, config.StoppedAtMaxTime(len(b.iterations)))
	}
	return nil
}

// turn takes one sample, and more while they are wanted and the turn lasts.
// All that it notes of a sample is done outside the clock.
func (b *bench) turn(wanted func() bool) error {
	var samples []float64
	calls, heap := b.sampler.CallsPerSample(), heapMB()
	for end := b.now() + schedule.TurnLength; len(samples) == 0 || wanted() && b.now() < end; {
		took, err := b.sampler.Sample(calls)
		if err != nil {
			return err
		}
		b.noteOutputs(heap)
		b.template.MS, b.template.Calls = float64(took)/float64(calls)/float64(time.Millisecond), calls
		b.iterations, samples = append(b.iterations, b.template), append(samples, b.template.MS)
	}
	return b.times.Add(0, samples)
}

// noteOutputs allocates only when the shapes or the memory have changed.
func (b *bench) noteOutputs(heapMB float64) {
	k := b.kernel
	if !slices.EqualFunc(k.outputs, b.template.OutputShapes, func(t *tensor.Tensor, s tensor.Shape) bool { return slices.Equal(t.Shape(), s) }) {
		b.template.OutputShapes = shapesOf(k.outputs)
	}
	if b.template.Memory == nil {
		return
	}
	var held float64
	for _, t := range k.Inputs {
		held += float64(len(t.Bytes())) / megabyte
	}
	for _, t := range k.outputs {
		if !slices.Contains(k.Inputs, t) {
			held += float64(len(t.Bytes())) / megabyte
		}
	}
	if memory := (Memory{max(b.template.Memory.PeakMB, held), held, max(heapMB, held)}); memory != *b.template.Memory {
		b.template.Memory = new(memory)
	}
}

func heapMB() float64 {
	objects := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(objects)
	return float64(objects[0].Value.Uint64()) / megabyte
}

func (b *bench) summary() Result {
	r := resultOf(schedule.Outcome{
		Case: b.kernel.asCase(), Backend: b.kernel.Name, Device: functionBackend{}.Device(), Warnings: b.warnings,
		CallsPerSample: b.template.Calls, TurnMedians: b.times.TurnMedians(), Latency: b.times.Summary(),
	}, b.config)
	r.SamplesMS, r.Memory = b.times.Samples(mostSamplesListed), b.template.Memory
	return r
}
