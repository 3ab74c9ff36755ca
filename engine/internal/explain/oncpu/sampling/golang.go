package sampling

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/google/pprof/profile"
)

// goRate is in samples a second. Few systems' CPU timers tick faster.
const goRate = 250

// Anchor is an address in this program's code. Offsets from it are the same in every process.
func Anchor() uint64 { return uint64(reflect.ValueOf(Anchor).Pointer()) }

func startGoProfiler(Options) (stop func(*Profile) error, err error) {
	var written bytes.Buffer
	// pprof keeps a rate that is already set, with a complaint on the worker's standard error.
	runtime.SetCPUProfileRate(goRate)
	if err := pprof.StartCPUProfile(&written); err != nil {
		return nil, err
	}
	return func(p *Profile) error {
		pprof.StopCPUProfile()
		return p.readGo(written.Bytes(), func(l *profile.Location) Frame { return Frame{Address: l.Address - Anchor()} })
	}, nil
}

func (p *Profile) readGo(written []byte, frameAt func(*profile.Location) Frame) error {
	parsed, err := profile.ParseData(written)
	if err != nil {
		return fmt.Errorf("cannot read Go's profile: %w", err)
	}
	p.Libraries = []string{""}
	for _, stack := range parsed.Sample {
		sample := Sample{CPU: time.Second / goRate}
		for _, location := range beforePreemption(stack.Location) {
			sample.Frames = append(sample.Frames, frameAt(location))
		}
		for range stack.Value[0] {
			p.Samples = append(p.Samples, sample)
		}
	}
	return nil
}

// goGuest is a Go file's kernel, which runs in a process of its own.
type goGuest interface {
	Run(calls int) error
	Busy() time.Duration
	StartGoProfile(rate int) (stop func() ([]byte, error), err error)
	CountAllocations(calls int) (objects, bytes uint64, err error)
}

// inGuest returns how [Take] makes calls there, and how it starts to look at them.
func inGuest(guest goGuest, options Options) (run func(int) error, start func(Options) (func(*Profile) error, error)) {
	counts := map[Event]float64{}
	if options.Count {
		return func(calls int) error {
				objects, size, err := guest.CountAllocations(calls)
				counts[Allocations], counts[AllocatedBytes] = counts[Allocations]+float64(objects), counts[AllocatedBytes]+float64(size)
				return err
			}, func(Options) (func(*Profile) error, error) {
				return func(p *Profile) error { p.Counts = counts; return nil }, nil
			}
	}
	return guest.Run, func(Options) (func(*Profile) error, error) {
		began := guest.Busy()
		stop, err := guest.StartGoProfile(goRate)
		return func(p *Profile) error {
			written, err := stop()
			if err != nil {
				return err
			}
			p.Elapsed = guest.Busy() - began
			return p.readGo(written, describedFrame)
		}, err
	}
}

func describedFrame(l *profile.Location) Frame {
	frame := Frame{Address: l.Address}
	for _, line := range l.Line {
		frame.Symbol, frame.Lines = line.Function.Name, append(frame.Lines, Line{line.Function.Filename, int(line.Line)})
	}
	return frame
}

// beforePreemption leaves out a call that the scheduler has put into running code. On a busy
// machine its signal often comes with the profiler's, and the time belongs to the code that it stopped.
func beforePreemption(stack []*profile.Location) []*profile.Location {
	return stack[1+slices.IndexFunc(stack, func(l *profile.Location) bool {
		return len(l.Line) > 0 && l.Line[0].Function.Name == "runtime.asyncPreempt"
	}):]
}
