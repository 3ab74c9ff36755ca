package native

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/tensor"
)

// The bits of a sample's exceptions, which are those of MXCSR.
const (
	readSubnormal = 0x2
	underflowed   = 0x10
)

// sample and location match the structs in sampling.h.
type sample struct {
	cpu, late                                 time.Duration
	run                                       int64
	thread, stackRegisters, exceptions, depth uint32
	frames                                    [24]uintptr
}

type location struct {
	library, symbol *byte
	base            uintptr
}

// sampler is the host's functions for sampling. They are not found where it cannot sample.
type sampler struct{ start, stop, locate dynlib.Func }

// samples is never freed, since a signal handler may still be writing when sampling stops.
var samples = sync.OnceValue(func() *[sampling.MostSamples]sample { return new([sampling.MostSamples]sample) })

// StartSampling implements [sampling.Sampler].
func (c *Call) StartSampling(options sampling.Options) (stop func(*sampling.Profile) error, err error) {
	s, taken := c.library.host.sampler, samples()
	if !s.start.Found() {
		return nil, fmt.Errorf("%w: C and C++ are sampled only on Linux with glibc, not on %s", tensor.ErrUnsupported, runtime.GOOS)
	}
	var flush uintptr
	if options.Flush {
		flush = 1
	}
	clear(taken[:])
	if errno := s.start.Call(c.library.address(), uintptr(unsafe.Pointer(taken)), uintptr(len(taken)), uintptr(options.Period), flush); errno != 0 {
		return nil, fmt.Errorf("%w: cannot set a timer: %w", tensor.ErrUnsupported, syscall.Errno(errno))
	}
	return func(p *sampling.Profile) error {
		s.stop.Call(c.library.address())
		s.collect(p, taken[:], c.library.version)
		return nil
	}, nil
}

// collect cuts each stack where the host called the kernel, and drops those that are the host's alone.
func (s sampler) collect(p *sampling.Profile, taken []sample, v *version) {
	known := map[uintptr]sampling.Frame{}
	frameAt := func(address uintptr) sampling.Frame {
		if _, ok := known[address]; !ok {
			known[address] = s.frameAt(p, address)
		}
		return known[address]
	}
	own := frameAt(v.code).Library // which makes it the first
	host, caller := frameAt(s.start.Address).Library, frameAt(v.entry).Library
	for i := range taken {
		t := &taken[i]
		var frames []sampling.Frame
		for _, address := range t.frames[:atomic.LoadUint32(&t.depth)] {
			frame := frameAt(address)
			if frame.Library == host || frame.Library == caller && caller != own {
				break
			}
			frames = append(frames, frame)
		}
		if len(frames) > 0 {
			p.Samples = append(p.Samples, sampling.Sample{
				Frames: frames, Thread: int(t.thread), Run: int(t.run), CPU: t.cpu, Late: max(t.late, 0), StackRegisters: t.stackRegisters,
				ReadSubnormal: t.exceptions&readSubnormal != 0, Underflowed: t.exceptions&underflowed != 0,
			})
		}
	}
}

// frameAt adds the address's library to the profile. Code that was made at run time is in one with no name.
func (s sampler) frameAt(p *sampling.Profile, address uintptr) sampling.Frame {
	var l location
	s.locate.Call(address, uintptr(unsafe.Pointer(&l)))
	path := dynlib.GoString(l.library)
	if !slices.Contains(p.Libraries, path) {
		p.Libraries = append(p.Libraries, path)
	}
	frame := sampling.Frame{Library: slices.Index(p.Libraries, path), Address: uint64(address - l.base)}
	if frame.Library != 0 {
		frame.Symbol = dynlib.GoString(l.symbol)
	}
	return frame
}
