package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/gpuapi"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// peakTime is spent on each type's peak. It is short, since there are several.
	peakTime = 40 * time.Millisecond
	// mostProductRounds keep a launch of the tensor cores' probe to about a millisecond.
	mostProductRounds = 2048
	// The library's product doubles in size until a call takes longProduct.
	smallestProduct, largestProduct = 128, 8192
	longProduct                     = time.Millisecond
	// randomBlock is the most elements that are drawn for a factor, which repeats them.
	randomBlock = 1 << 18
)

// measurePeaks returns the rate of each type whose peak is not float32's: the better of
// our probe and the vendor's library, which reaches instructions that the probe lacks.
func (b roofTrials) measurePeaks(float32Peak float64, rounds int) (map[tensor.DType]float64, error) {
	library, err := b.libraryPeaks()
	// A library that is absent, or does not suit the card, leaves the probe to answer.
	if errors.Is(err, tensor.ErrDeviceLost) {
		return nil, err
	}
	probed := map[tensor.DType]float64{}
	for _, dtype := range b.info.Tuning.TensorCoreTypes() {
		plan, flops := b.info.Tuning.Products(dtype, min(rounds, mostProductRounds))
		best, err := b.bestTime(plan, peakTime)
		if err != nil {
			return nil, err
		}
		probed[dtype] = perNanosecond(float64(flops), best)
	}
	return bestPeaks(float32Peak, probed, library), nil
}

func bestPeaks(float32Peak float64, measured ...map[tensor.DType]float64) map[tensor.DType]float64 {
	peaks := map[tensor.DType]float64{}
	for _, rates := range measured {
		for dtype, rate := range rates {
			// A narrow type can always be widened, and multiplied at float32's rate.
			if dtype == tensor.F64 || rate > float32Peak {
				peaks[dtype] = max(peaks[dtype], rate)
			}
		}
	}
	return peaks
}

// libraryPeaks returns what it has measured even with an error. It leaves
// CLBlast out, which compiles for seconds and has no other types.
func (b roofTrials) libraryPeaks() (peaks map[tensor.DType]float64, err error) {
	peaks = map[tensor.DType]float64{}
	if b.API() != gpuapi.CUDA {
		return peaks, nil
	}
	blas, err := b.api.BLAS()
	if err != nil {
		return peaks, err
	}
	library, err := blas.Open(b.device)
	if err != nil {
		return peaks, err
	}
	defer func() { err = cmp.Or(err, library.Close()) }()
	for _, dtype := range library.DTypes {
		if dtype == tensor.F32 {
			continue
		}
		// One type may lack memory or support where the next does not.
		if peak, err := b.libraryPeak(library, dtype); err == nil {
			peaks[dtype] = peak
		} else if errors.Is(err, tensor.ErrDeviceLost) {
			return peaks, err
		}
	}
	return peaks, nil
}

func (b roofTrials) libraryPeak(library *driver.Library, dtype tensor.DType) (float64, error) {
	for size := smallestProduct; ; size *= 2 {
		c, k, err := b.librarySquare(library, dtype, size)
		if err != nil {
			return 0, err
		}
		canGrow := size < largestProduct && 4*c.Footprint() <= b.info.Capacity/8
		best, err := b.timeIfLarge(k, dtype, canGrow)
		if err = cmp.Or(err, k.Close()); best > 0 || err != nil {
			return perNanosecond(c.FLOPs, best), err
		}
	}
}

// timeIfLarge returns the best time of a library's product, or 0 if a larger one should be tried.
func (b roofTrials) timeIfLarge(k *kernel, dtype tensor.DType, canGrow bool) (time.Duration, error) {
	b.pause()
	// The first call on a shape loads its kernel.
	if err := k.Run(1); err != nil {
		return 0, err
	}
	if took, err := k.anyTime(1); err != nil || took < longProduct && canGrow {
		return 0, err
	}
	// Zeros draw less power than real data, and so run at a higher clock.
	if err := fillRandomly(k.scratch[0], dtype); err != nil {
		return 0, err
	}
	best, err := k.bestTime(peakTime, b.pause)
	return max(best, time.Nanosecond), err
}

// librarySquare makes a kernel in which the library multiplies its first scratch buffer by itself.
func (b *Backend) librarySquare(library *driver.Library, dtype tensor.DType, size int) (tensor.Case, *kernel, error) {
	c, err := tensor.ParseCase(fmt.Sprintf("matmul:%d:%s", size, dtype))
	if err != nil {
		return c, nil, err
	}
	bytes := c.Operands[0].Bytes()
	k, err := b.planned(new(tensor.Problem), kernels.Plan{Scratch: []int64{bytes, bytes}})
	if err != nil {
		return c, nil, err
	}
	factor, product := k.scratch[0].Buffer, k.scratch[1].Buffer
	k.work = library.Routines[tensor.Matmul](c, []driver.Buffer{factor, factor, product})
	return c, k, nil
}

// fillRandomly takes a buffer whose size is a power of two.
func fillRandomly(buf *buffer, dtype tensor.DType) error {
	values := make([]float64, min(randomBlock, int(buf.bytes)/dtype.Size()))
	for i := range values {
		values[i] = 2*rand.Float64() - 1
	}
	block := tensor.New(dtype.Stored(), len(values))
	block.Write(0, values)
	for at := int64(0); at < buf.bytes; at += int64(len(block.Bytes())) {
		if err := buf.Write(at, block.Bytes()); err != nil {
			return err
		}
	}
	return nil
}
