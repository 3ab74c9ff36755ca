package check

import (
	"math/rand/v2"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

// Reading an output moves it into this core's caches, which can slow the next call
// by about as long as the reading took. The rates are bytes for each microsecond of a call.
const (
	// distantRate takes under 1% of the time even from another core's cache or from memory.
	distantRate = 32
	// cachedRate is for an output that is in this core's cache already, where reading moves nothing.
	cachedRate = 4 << 10
	// cachedBytes bounds such an output.
	cachedBytes = 512 << 10
	// auditRate and leastAudit make an untimed call's reading take about as long as the call.
	auditRate, leastAudit = 8 << 10, cachedBytes
	// leastDownload is worth a transfer from a device.
	leastDownload = 64 << 10
	// poisonedSample is long enough that stores still under way when it starts do not show in it.
	poisonedSample = 20 * time.Microsecond
	// judgingShare is the inverse of the share of time that the reference may take.
	judgingShare = 20
)

// PartialDevice is a device kernel that is a [PartialCopier].
type PartialDevice interface {
	tensor.DeviceKernel
	PartialCopier
}

// PartialCopier is a [Copier] that can move a part of one operand, given in bytes.
type PartialCopier interface {
	UploadPart(operand, start, end int) error
	DownloadPart(operand, start, end int) error
}

// Watcher looks at a checked kernel's outputs while it is timed. It keeps a checksum
// of each block, and asks the reference about one that comes out differently.
type Watcher struct {
	h      *Harness
	kernel tensor.Kernel
	rules  Rules
	device Copier // nil if the kernel works on the tensors themselves
	now    func() time.Duration

	blocks           []block
	blockSize, bytes int
	// changed lists the blocks that differed in the latest look.
	changed []*block
	// inputs identifies what the checksums and answers belong to. Another harness may change a shared input.
	inputs  uint64
	answers *answers

	// next is the block that the next look starts at, and allowance the bytes that it may read.
	next, allowance int
	// owed is the time that must pass before the reference is asked again.
	owed time.Duration
	// cached counts up when an audit finds the output in this core's cache, and down when not.
	cached, audits int
}

// Watch returns nil for a kernel whose outputs nothing predicts.
func (h *Harness) Watch(k tensor.Kernel, rules Rules, now func() time.Duration) *Watcher {
	w := &Watcher{h: h, kernel: k, rules: rules, now: now}
	w.device, _ = k.(Copier)
	w.blocks, w.blockSize, w.bytes = h.outputBlocks()
	if h.Op.Reference == nil || rules.AnyStream && h.Op.CDF != nil || w.bytes == 0 {
		return nil
	}
	w.changed = make([]*block, 0, len(w.blocks))
	return w
}

// Look judges what the latest sample left, which took that long. It reads as much
// as will not disturb the next sample, and a different part each time.
func (w *Watcher) Look(sample time.Duration) error {
	w.owed = max(w.owed-sample, 0)
	rate := distantRate
	if w.cached > 0 {
		rate = cachedRate
	}
	w.allowance += int(sample.Seconds() * 1e6 * float64(rate))
	if _, inParts := w.kernel.(PartialCopier); w.device != nil && (w.allowance < leastDownload || !inParts && w.allowance < w.bytes) {
		return nil
	}
	if w.allowance < w.blockSize && w.blockSize > leastBlock {
		return nil
	}
	part := w.blocks[w.next:min(w.next+max(w.allowance/w.blockSize, 1), len(w.blocks))]
	w.next, w.allowance = (w.next+len(part))%len(w.blocks), 0
	err := w.examine(part)
	if err == nil && w.cached > 0 && len(part) == len(w.blocks) && sample >= poisonedSample {
		return w.poison(part)
	}
	return err
}

// Audit makes one untimed call on poisoned outputs, which shows a write that was
// skipped, and judges it at once. The caller rests the kernel.
func (w *Watcher) Audit(callTime time.Duration) error {
	count := min(max(int(callTime.Microseconds())*auditRate, leastAudit)/w.blockSize+1, len(w.blocks))
	// The ends get as many looks as the middle.
	start := min(max(rand.IntN(len(w.blocks)+count-1)-count+1, 0), len(w.blocks)-count)
	part := w.blocks[start : start+count]
	if err := w.h.Refresh(w.kernel); err != nil {
		return err
	}
	if w.h.NeedsReset(w.rules) {
		if err := w.h.Reset(w.kernel, w.rules); err != nil {
			return err
		}
	}
	if err := w.poison(part); err != nil {
		return err
	}
	if err := w.kernel.Run(1); err != nil {
		return err
	}
	w.owed = max(w.owed-callTime, 0)
	w.audits++
	if w.device == nil && w.bytes <= cachedBytes && w.audits%8 == 2 {
		w.voteOnCache()
	}
	return w.examine(part)
}

// voteOnCache reads the outputs twice. If the first time is no slower, they were in this core's cache.
func (w *Watcher) voteOnCache() {
	const mostVotes = 8
	var took [2]time.Duration
	for pass := range took {
		start := w.now()
		for i := range w.blocks {
			w.h.checksum(&w.blocks[i])
		}
		took[pass] = w.now() - start
	}
	if took[0] <= took[1]+took[1]/4 {
		w.cached = min(w.cached+1, mostVotes)
	} else {
		w.cached = max(w.cached-1, -mostVotes)
	}
}

// poison leaves alone what the kernel reads: an operand that is in place, or cleared.
func (w *Watcher) poison(part []block) error {
	if w.rules.Clear {
		return nil
	}
	return eachOperand(part, func(operand, start, end int) error {
		b := w.h.buffers[operand]
		if b.operand.Role != tensor.Out {
			return nil
		}
		b.poison(b.tensor.Bytes()[start:end])
		if device, ok := w.kernel.(PartialCopier); ok {
			return device.UploadPart(operand, start, end)
		}
		return upload(w.kernel, tensor.Out)
	})
}

func (w *Watcher) download(part []block) error {
	if device, ok := w.kernel.(PartialCopier); ok {
		return eachOperand(part, device.DownloadPart)
	}
	return download(w.kernel, tensor.Out)
}

// examine takes every checksum before it judges any block, so that late writes have no time to land.
func (w *Watcher) examine(part []block) error {
	if err := w.download(part); err != nil {
		return err
	}
	w.followInputs()
	w.changed = w.changed[:0]
	for i := len(part) - 1; i >= 0; i-- {
		b := &part[i]
		sum := w.h.checksum(b)
		if b.sum != sum && b.sum != 0 {
			w.changed = append(w.changed, b)
		}
		b.sum = sum
	}
	if len(w.changed) == 0 {
		return nil
	}
	return w.judgeChanged()
}

// followInputs starts from the last verified output. If that was for other
// inputs, each block starts from what the next look finds in it.
func (w *Watcher) followInputs() {
	inputs := w.h.inputsID()
	if inputs == w.inputs {
		return
	}
	w.inputs, w.answers = inputs, nil
	for i := range w.blocks {
		w.blocks[i].sum = 0
	}
	if passed := w.h.verified[keyOf(w.kernel)]; passed.inputs == inputs {
		copy(w.blocks, passed.blocks)
	}
}

// judgeChanged is bounded in time, since a right kernel that adds in any order changes on every call.
func (w *Watcher) judgeChanged() error {
	const longest = 2 * time.Millisecond
	if w.owed > judgingShare*longest {
		return nil
	}
	start := w.now()
	defer func() { w.owed += judgingShare * (w.now() - start) }()
	if w.answers == nil {
		w.h.calling(false)
		w.answers = newAnswers(w.h)
		w.h.calling(true)
	}
	offset := rand.IntN(len(w.changed))
	for i, began := 0, w.now(); i < len(w.changed) && (i == 0 || w.now()-began < longest); i++ {
		b := w.changed[(offset+i)%len(w.changed)]
		right := w.answers.admit(b, w.rules)
		if !right {
			time.Sleep(lateWait)
		}
		if w.h.checksum(b) != b.sum {
			return stillWriting()
		}
		if right {
			continue
		}
		if err := w.explain(b); err != nil {
			return err
		}
	}
	return nil
}

// explain judges a doubtful block and its surroundings as a check would.
func (w *Watcher) explain(b *block) error {
	w.h.calling(false)
	defer w.h.calling(true)
	if err := w.h.inputsIntact(); err != nil {
		return err
	}
	if err := download(w.kernel, tensor.Out); err != nil {
		return err
	}
	size, length := w.h.Operands[b.operand].DType.Size(), w.h.Tensors[b.operand].Len()
	// A tolerance is relative to the values in the same piece as at a check.
	start := b.start / size / compareGrain * compareGrain
	end := min((b.end/size+compareGrain-1)/compareGrain*compareGrain, length)
	return onLaterCall(w.h.withReference(func(expect tensor.Expect) error {
		c := w.h.newComparison(b.operand, expect, standard{Rules: w.rules})
		c.run([]tensor.Span{{Start: start, End: end}}, 0)
		if c.count.Load() == 0 {
			return nil
		}
		c.partial = end-start < length
		return c.diagnose()
	}))
}
