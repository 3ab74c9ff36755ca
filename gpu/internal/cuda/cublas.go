package cuda

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/toolkit"
	"github.com/tensortop/tensortop/tensor"
)

type cublas struct {
	getProperty, create, destroy, setMathMode, gemm, gemmBatched dynlib.Func
}

// gemmType is how cuBLAS stores and multiplies one type.
type gemmType struct {
	dtype         tensor.DType
	data, compute uintptr
	// capability is that of the oldest card with the type. An older one would run tf32 as f32, and say nothing.
	capability int
}

var gemmTypes = []gemmType{
	{tensor.F32, cudaR32F, cublasCompute32F, oldestCapability},
	{tensor.F16, cudaR16F, cublasCompute32F, oldestCapability},
	{tensor.BF16, cudaR16BF, cublasCompute32F, 80},
	{tensor.F64, cudaR64F, cublasCompute64F, oldestCapability},
	{tensor.TF32, cudaR32F, cublasCompute32FFastTF32, 80},
}

func (cu *api) BLAS() (driver.BLAS, error) {
	// One library serves all the cards.
	newest := cu.major()
	for _, card := range cu.devices {
		newest = toolkit.NewestMajor(newest, card.info.Capability)
	}
	const fix = "install the CUDA toolkit or run pip install nvidia-cublas-cu12, or set CUDA_HOME to where it is"
	lib, err := toolkit.Library{
		Unix: "libcublas.so.%d", UnixHelper: "libcublasLt.so.??",
		Windows: "cublas64_%d.dll", WindowsHelper: "cublasLt64_*.dll",
	}.Open(newest)
	if err != nil && newest < cu.major() {
		return nil, &driver.Absent{NoDriver: true, Reason: "cuBLAS 12 was not found, and later ones leave out cards below sm_75", Fix: "run pip install nvidia-cublas-cu12, or set CUDA_HOME to a CUDA 12 toolkit"}
	}
	if err != nil {
		return nil, &driver.Absent{NoDriver: true, Reason: fmt.Sprintf("no cuBLAS for a %s driver was found", cu.release()), Fix: fix}
	}
	blas := cublas{
		lib.Need("cublasGetProperty"), lib.Need("cublasCreate_v2"), lib.Need("cublasDestroy_v2"),
		lib.Need("cublasSetMathMode"), lib.Need("cublasGemmEx"), lib.Need("cublasGemmStridedBatchedEx"),
	}
	if err := lib.Complete(); err != nil {
		return nil, &driver.Absent{Reason: err.Error(), Fix: fix}
	}
	return blas, nil
}

func (blas cublas) Name() string {
	// The properties are the major version, the minor, and the patch.
	var version [3]int32
	for property := range version {
		blas.getProperty.Call(uintptr(property), uintptr(unsafe.Pointer(&version[property])))
	}
	return fmt.Sprintf("cuBLAS %d.%d.%d", version[0], version[1], version[2])
}

// cublasHandle works on a new handle's stream, which is ours.
type cublasHandle struct {
	cublas
	device *device
	handle uintptr
	// The factors alpha and beta are of the type that is computed in. Zero has the same bits in both.
	one32       float32
	one64, zero float64
}

func (blas cublas) Open(d driver.Device) (*driver.Library, error) {
	x := &cublasHandle{cublas: blas, device: d.(*device), one32: 1, one64: 1}
	if err := x.device.enter(); err != nil {
		return nil, err
	}
	if err := cublasFailure(blas.create, blas.create.Call(uintptr(unsafe.Pointer(&x.handle)))); err != nil {
		return nil, err
	}
	// The default mode never turns f32 into tf32, but may add up partial sums in 16 bits unless told not to.
	status := blas.setMathMode.Call(x.handle, cublasDefaultMath|cublasMathDisallowReducedPrecisionReduction)
	if err := cublasFailure(blas.setMathMode, status); err != nil {
		return nil, cmp.Or(err, x.close())
	}
	library := &driver.Library{Routines: map[tensor.Family]driver.Routine{tensor.Matmul: x.product, tensor.Batched: x.product}, Close: x.close}
	for _, t := range gemmTypes {
		if x.device.info.Capability >= t.capability {
			library.DTypes = append(library.DTypes, t.dtype)
		}
	}
	return library, nil
}

func (x *cublasHandle) close() error {
	return cmp.Or(x.device.enter(), cublasFailure(x.destroy, x.destroy.Call(x.handle)))
}

// product asks for b times a, as a row-major matrix is its transpose to cuBLAS.
func (x *cublasHandle) product(of tensor.Case, operands []driver.Buffer) driver.Work {
	a, b, c := operands[0].Handle(), operands[1].Handle(), operands[2].Handle()
	m, k, n := uintptr(of.Size("m")), uintptr(of.Size("k")), uintptr(of.Size("n"))
	t := gemmTypes[slices.IndexFunc(gemmTypes, func(t gemmType) bool { return t.dtype == of.DType() })]
	alpha, beta, algorithm := dynlib.Address(&x.one32), dynlib.Address(&x.zero), int32(cublasGemmDefault)
	if t.compute == cublasCompute64F {
		alpha = dynlib.Address(&x.one64)
	}
	f, args := x.gemm, []uintptr{x.handle, cublasOpN, cublasOpN, n, m, k,
		alpha, b, t.data, n, a, t.data, k, beta, c, t.data, n, t.compute, uintptr(algorithm)}
	if of.Op.Family == tensor.Batched {
		f, args = x.gemmBatched, []uintptr{x.handle, cublasOpN, cublasOpN, n, m, k,
			alpha, b, t.data, n, k * n, a, t.data, k, m * k, beta, c, t.data, n, m * n, uintptr(of.Size("batch")), t.compute, uintptr(algorithm)}
	}
	return driver.Work{Enqueue: func() error { return cublasFailure(f, x.device.status(f, args...)) }}
}

func cublasFailure(f dynlib.Func, status int32) error {
	switch status {
	case cublasStatusSuccess:
		return nil
	case cublasStatusAllocFailed:
		return fmt.Errorf("%w for cuBLAS; %s", tensor.ErrOutOfMemory, memoryFix)
	case cublasStatusArchMismatch:
		return fmt.Errorf("%w: this cuBLAS does not support the card (status %d); install a version that does", tensor.ErrUnsupported, status)
	case cublasStatusNotSupported:
		return fmt.Errorf("%w: this cuBLAS lacks the type or the shape on this card (status %d)", tensor.ErrUnsupported, status)
	case cublasStatusExecutionFailed:
		return fmt.Errorf("%w: cuBLAS could not run its kernel (status %d)", tensor.ErrDeviceLost, status)
	}
	return fmt.Errorf("cuBLAS status %d in %s", status, f.Name)
}
