package guest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// Kernel is a problem in a guest, which works on copies of the tensors in shared memory.
type Kernel struct {
	backend *Backend
	id      int
	problem *tensor.Problem
	passed  []bool
	buffers []*buffer
	notes   []string
	// unrehearsed is never set for a reference, which is trusted, or for Go, which is compiled.
	unrehearsed        bool
	hasSetup, hasFills bool
	// seed and versions, by operand, identify the inputs that the guest has.
	seed     uint64
	versions []int

	busy, threadTime, processTime time.Duration
	clocks                        clocks
}

// gpuKernel is a [tensor.DeviceKernel].
type gpuKernel struct{ *Kernel }

// KernelOf returns the guest's kernel that k is, or nil.
func KernelOf(k tensor.Kernel) *Kernel {
	if onGPU, ok := k.(gpuKernel); ok {
		return onGPU.Kernel
	}
	inGuest, _ := k.(*Kernel)
	return inGuest
}

// Prepare leaves compiling to the first call, since a JIT needs its arguments.
func (b *Backend) Prepare(p *tensor.Problem) (tensor.Kernel, error) {
	if err := b.Wait(); err != nil {
		return nil, err
	}
	if err := b.Supports(p.Case); err != nil {
		return nil, err
	}
	call, _ := b.options.Call(p.Case) // Supports has made it once
	b.kernels++
	k := &Kernel{backend: b, id: b.kernels, problem: p, passed: call.Passed, unrehearsed: !call.Reference && b.inGo == nil, seed: p.Seed, versions: make([]int, len(p.Operands))}
	k.hasSetup, k.hasFills = len(call.SetupLines) > 0, call.hasFills()
	described := describe(p.Operands)
	for i, operand := range p.Operands {
		shared, err := acquire(p.Tensors[i], operand, i)
		if err != nil {
			k.release()
			return nil, err
		}
		k.buffers = append(k.buffers, shared)
		about := described[i]
		about["name"], about["passed"], about["input"], about["output"] = call.Names[i], call.Passed[i], operand.Role&tensor.In != 0, operand.Role&tensor.Out != 0
		about["memory"], about["memory_bytes"], about["start"] = shared.name, len(shared.mapping), shared.start
		if p.Op.Family == tensor.Random {
			about["shape"] = []int{operand.Shape.Len()} // the call is given only n
		}
	}
	wire := call.describe(described)
	wire["dense"] = p.Op.Family == tensor.Transpose
	_, err := b.process.ask(request{"verb": "prepare", "kernel": k.id, "call": wire})
	for _, shared := range k.buffers {
		shared.mapped()
	}
	if err != nil {
		k.release()
		return nil, err
	}
	if b.program.GPU != nil {
		return gpuKernel{k}, nil
	}
	return k, nil
}

// Run is timed by the guest; see [Kernel.Busy].
func (k *Kernel) Run(calls int) error {
	if err := k.refresh(); err != nil {
		return err
	}
	if k.unrehearsed {
		if err := k.rehearse(); err != nil {
			return err
		}
	}
	start := time.Now()
	answer, err := k.ask(request{"verb": "run", "calls": calls, "seed": k.problem.Seed})
	waited := time.Since(start)
	if err != nil {
		return err
	}
	k.threadTime, k.processTime = k.threadTime+answer.ThreadTime, k.processTime+answer.ProcessTime
	k.busy += answer.Elapsed
	k.clocks.record(answer, calls)
	return k.clocks.checkHost(answer.Elapsed, waited)
}

// rehearse has the guest compile off the clock, and then restores every operand, since autotuning makes many calls.
func (k *Kernel) rehearse() error {
	k.unrehearsed = false
	answer, err := k.ask(request{"verb": "rehearse", "seed": k.problem.Seed})
	if err != nil {
		return err
	}
	k.clocks.offStream = answer.OffStream
	if err := k.Refill(); err != nil {
		return err
	}
	return k.uploadUntimed(tensor.InOut)
}

func (k *Kernel) ask(r request) (reply, error) {
	r["kernel"] = k.id
	answer, err := k.backend.process.ask(r)
	for _, note := range answer.Notes {
		if !slices.Contains(k.notes, note) {
			k.notes = append(k.notes, note)
		}
	}
	return answer, err
}

// call is ask for a request that runs the kernel, which needs the problem's present inputs and seed.
func (k *Kernel) call(r request) (reply, error) {
	if err := k.refresh(); err != nil {
		return reply{}, err
	}
	r["seed"] = k.problem.Seed
	return k.ask(r)
}

// refresh takes up, off the clock, inputs that the check of another kernel on the same tensors has changed.
func (k *Kernel) refresh() error {
	stale := k.seed != k.problem.Seed
	for i, shared := range k.buffers {
		stale = stale || k.problem.Operands[i].Role == tensor.In && k.versions[i] != shared.version
	}
	if !stale {
		return nil
	}
	return k.uploadUntimed(tensor.In)
}

func (k *Kernel) uploadUntimed(role tensor.Role) error {
	busy := k.busy
	defer func() { k.busy = busy }()
	k.seed = k.problem.Seed
	return k.upload(k.whole(role)...)
}

// Busy is the time that the guest has spent on calls and copies. The trips to it and back are left out.
func (k *Kernel) Busy() time.Duration { return k.busy }

// OneThread reports whether the calling thread has done the work.
func (k *Kernel) OneThread() bool {
	if k.backend.inGo != nil && k.backend.Device().Threads > 1 {
		return false // on a busy machine its goroutines may have had one CPU between them
	}
	return k.threadTime > 0 && k.processTime-k.threadTime < k.threadTime/3
}

// LaunchMS is the median time that Python has lately taken to launch one call. On the CPU it is 0.
func (k *Kernel) LaunchMS() float64 {
	if k.backend.program.GPU == nil {
		return 0
	}
	return k.clocks.launchMS()
}

// Notes are what the calls have shown, such as the configuration that autotuning chose.
func (k *Kernel) Notes() []string { return k.notes }

// Rest stops the whole guest until its next request.
func (k *Kernel) Rest() { k.backend.rest() }

// Reserved is the shared copies or, on a GPU, the most that its allocator has held.
func (k *Kernel) Reserved() int64 { return max(k.problem.Footprint(), k.backend.memory.Peak) }

// Close leaves the guest running for other kernels.
func (k *Kernel) Close() error {
	defer k.release()
	p := k.backend.process
	if p.death != nil {
		return nil // which has been reported
	}
	defer p.pause()
	_, err := p.ask(request{"verb": "close", "kernel": k.id})
	return err
}

func (k *Kernel) release() {
	for _, shared := range k.buffers {
		shared.release()
	}
	k.buffers = nil
}

// part is an operand's index, and a range of its bytes.
type part [3]int

func (k *Kernel) whole(role tensor.Role) []part {
	parts := []part{}
	for i, operand := range k.problem.Operands {
		if operand.Role&role != 0 {
			parts = append(parts, part{i, 0, int(operand.Bytes())})
		}
	}
	return parts
}

// Upload of an output also spoils what the latest call returned.
func (k *Kernel) Upload(role tensor.Role) error {
	if role&tensor.In != 0 {
		k.seed = k.problem.Seed
		for _, shared := range k.buffers {
			shared.version++
		}
	}
	return k.upload(k.whole(role)...)
}

// UploadPart is Upload for some bytes of one operand.
func (k *Kernel) UploadPart(operand, start, end int) error {
	return k.upload(part{operand, start, end})
}

// Download takes an output from what the latest call returned, unless it was passed.
func (k *Kernel) Download(role tensor.Role) error { return k.download(k.whole(role)...) }

// DownloadPart is Download for some bytes of one operand.
func (k *Kernel) DownloadPart(operand, start, end int) error {
	return k.download(part{operand, start, end})
}

func (k *Kernel) upload(parts ...part) error {
	for _, p := range parts {
		k.versions[p[0]] = k.buffers[p[0]].version
		if k.passed[p[0]] {
			copy(k.buffers[p[0]].data()[p[1]:p[2]], k.problem.Tensors[p[0]].Bytes()[p[1]:p[2]])
		}
	}
	return k.transfer(request{"verb": "upload", "parts": parts, "seed": k.seed})
}

func (k *Kernel) download(parts ...part) error {
	if err := k.transfer(request{"verb": "download", "parts": parts}); err != nil {
		return err
	}
	for _, p := range parts {
		if k.passed[p[0]] || k.problem.Operands[p[0]].Role&tensor.Out != 0 {
			copy(k.problem.Tensors[p[0]].Bytes()[p[1]:p[2]], k.buffers[p[0]].data()[p[1]:p[2]])
		}
	}
	return nil
}

func (k *Kernel) transfer(r request) error {
	answer, err := k.ask(r)
	k.busy += answer.Elapsed
	return err
}

// CheckBounds reports a write to the guards, as of the latest download of everything.
func (k *Kernel) CheckBounds() (err error) {
	for i, shared := range k.buffers {
		if where := shared.restoreGuards(); where != "" {
			err = errors.Join(err, fmt.Errorf("the kernel wrote %s of %s", where, k.problem.Operands[i].Name))
		}
	}
	return err
}

func (k gpuKernel) DeviceTime(calls int) (time.Duration, error) {
	answer, err := k.call(request{"verb": "time_on_device", "calls": calls})
	if err != nil {
		return 0, err
	}
	return answer.Elapsed, k.clocks.checkDevice(answer.Elapsed, calls)
}

func (k gpuKernel) Evict() error {
	_, err := k.backend.process.ask(request{"verb": "evict"})
	return err
}
