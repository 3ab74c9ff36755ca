package opencl

import (
	"fmt"
	"runtime"

	"github.com/ebitengine/purego"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/tensor"
)

// Values from clblast_c.h.
const (
	clblastLayoutRowMajor = 101
	clblastTransposeNo    = 111
)

type clblast struct {
	*device
	sgemm, sgemmBatched, clearCache dynlib.Func
}

func clblastNames() []string {
	switch runtime.GOOS {
	case "windows":
		return []string{"clblast.dll"}
	case "darwin":
		return []string{"libclblast.dylib", "/opt/homebrew/lib/libclblast.dylib", "/usr/local/lib/libclblast.dylib"}
	}
	return []string{"libclblast.so.1", "libclblast.so"}
}

func (cl *api) BLAS() (driver.BLAS, error) {
	const fix = "install CLBlast (libclblast1 on Debian, clblast in Homebrew and conda-forge)"
	lib, err := dynlib.OpenOnPath(clblastNames()...)
	if err != nil {
		return nil, &driver.Absent{NoDriver: true, Reason: "CLBlast is not installed", Fix: fix}
	}
	blas := clblast{sgemm: lib.Need("CLBlastSgemm"), sgemmBatched: lib.Need("CLBlastSgemmStridedBatched"), clearCache: lib.Need("CLBlastClearCache")}
	if err := lib.Complete(); err != nil {
		return nil, &driver.Absent{Reason: err.Error(), Fix: fix}
	}
	return blas, nil
}

func (clblast) Name() string { return "CLBlast" }

func (blas clblast) Open(d driver.Device) (*driver.Library, error) {
	blas.device = d.(*device)
	return &driver.Library{
		Routines: map[tensor.Family]driver.Routine{tensor.Matmul: blas.matmul, tensor.Batched: blas.bmm},
		DTypes:   []tensor.DType{tensor.F32},
		Close:    blas.close,
	}, nil
}

// close drops the programs that CLBlast keeps for the context.
func (blas clblast) close() error { return call(blas.clearCache) }

func (blas clblast) matmul(of tensor.Case, operands []driver.Buffer) driver.Work {
	a, b, c := operands[0], operands[1], operands[2]
	m, k, n := of.Size("m"), of.Size("k"), of.Size("n")
	// Floats among the arguments need purego's slower path, which allocates a little.
	var sgemm func(layout, aTranspose, bTranspose int32, m, n, k int, alpha float32,
		a uintptr, aOffset, aPitch int, b uintptr, bOffset, bPitch int, beta float32,
		c uintptr, cOffset, cPitch int, queue *uintptr, event uintptr) int32
	purego.RegisterFunc(&sgemm, blas.sgemm.Address)
	return blas.work(blas.sgemm, func() int32 {
		return sgemm(clblastLayoutRowMajor, clblastTransposeNo, clblastTransposeNo, m, n, k, 1,
			a.Handle(), 0, k, b.Handle(), 0, n, 0, c.Handle(), 0, n, &blas.queue, blas.eventSlot())
	})
}

func (blas clblast) bmm(of tensor.Case, operands []driver.Buffer) driver.Work {
	a, b, c := operands[0], operands[1], operands[2]
	batch, m, k, n := of.Size("batch"), of.Size("m"), of.Size("k"), of.Size("n")
	var sgemm func(layout, aTranspose, bTranspose int32, m, n, k int, alpha float32,
		a uintptr, aOffset, aPitch, aStride int, b uintptr, bOffset, bPitch, bStride int, beta float32,
		c uintptr, cOffset, cPitch, cStride, batch int, queue *uintptr, event uintptr) int32
	purego.RegisterFunc(&sgemm, blas.sgemmBatched.Address)
	return blas.work(blas.sgemmBatched, func() int32 {
		return sgemm(clblastLayoutRowMajor, clblastTransposeNo, clblastTransposeNo, m, n, k, 1,
			a.Handle(), 0, k, m*k, b.Handle(), 0, n, k*n, 0, c.Handle(), 0, n, m*n, batch, &blas.queue, blas.eventSlot())
	})
}

// work times a call of f, which returns its status.
func (blas clblast) work(f dynlib.Func, enqueue func() int32) driver.Work {
	return driver.Work{Waits: true, Enqueue: func() error {
		if err := blas.markStart(); err != nil {
			return err
		}
		status := enqueue()
		blas.keepEvent()
		// CLBlast passes OpenCL's statuses on, and counts its own down from -1007.
		if status < -1000 && status != nvidiaIllegalAccess {
			return fmt.Errorf("CLBlast error %d in %s", status, f.Name)
		}
		return failure(f, status)
	}}
}

// markStart stands in for the first kernel's event, as CLBlast gives only the last one's.
func (d *device) markStart() error {
	if !d.tracing || d.first != 0 {
		return nil
	}
	d.firstEdge = clProfilingCommandEnd
	status := d.quick(d.enqueueMarkerWithWaitList, d.queue, 0, 0, d.eventSlot())
	d.keepEvent()
	return failure(d.enqueueMarkerWithWaitList, status)
}
