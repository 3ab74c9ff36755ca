package cuda

// Values from cuda.h, library_types.h and cublas_api.h. A test compares each with its header.
const (
	cudaSuccess                         = 0
	cudaErrorInvalidValue               = 1
	cudaErrorOutOfMemory                = 2
	cudaErrorStubLibrary                = 34
	cudaErrorDeviceUnavailable          = 46
	cudaErrorNoDevice                   = 100
	cudaErrorInvalidDevice              = 101
	cudaErrorECCUncorrectable           = 214
	cudaErrorNVLinkUncorrectable        = 220
	cudaErrorJITCompilerNotFound        = 221
	cudaErrorUnsupportedPTXVersion      = 222
	cudaErrorJITCompilationDisabled     = 223
	cudaErrorContained                  = 226
	cudaErrorIllegalAddress             = 700
	cudaErrorLaunchOutOfResources       = 701
	cudaErrorLaunchTimeout              = 702
	cudaErrorContextIsDestroyed         = 709
	cudaErrorAssert                     = 710
	cudaErrorHardwareStackError         = 714
	cudaErrorIllegalInstruction         = 715
	cudaErrorMisalignedAddress          = 716
	cudaErrorInvalidAddressSpace        = 717
	cudaErrorInvalidPC                  = 718
	cudaErrorLaunchFailed               = 719
	cudaErrorCooperativeLaunchTooLarge  = 720
	cudaErrorTensorMemoryLeak           = 721
	cudaErrorSystemNotReady             = 802
	cudaErrorSystemDriverMismatch       = 803
	cudaErrorCompatNotSupportedOnDevice = 804
	cudaErrorMPSClientTerminated        = 810
	cudaErrorExternalDevice             = 911
	cudaErrorInvalidClusterSize         = 912

	cuDeviceAttributeMaxSharedMemoryPerBlockOptin = 97
	cuDeviceAttributeMultiprocessorCount          = 16
	cuDeviceAttributeIntegrated                   = 18
	cuDeviceAttributeL2CacheSize                  = 38
	cuDeviceAttributeComputeCapabilityMajor       = 75
	cuDeviceAttributeComputeCapabilityMinor       = 76

	cuFuncAttributeMaxThreadsPerBlock            = 0
	cuFuncAttributeSharedSizeBytes               = 1
	cuFuncAttributeLocalSizeBytes                = 3
	cuFuncAttributeNumRegs                       = 4
	cuFuncAttributeMaxDynamicSharedSizeBytes     = 8
	cuFuncAttributeNonPortableClusterSizeAllowed = 14

	cuJITErrorLogBuffer          = 5
	cuJITErrorLogBufferSizeBytes = 6

	cuMemHostAllocDeviceMap = 2
	cuEventDefault          = 0

	cublasOpN                   = 0
	cublasStatusSuccess         = 0
	cublasStatusAllocFailed     = 3
	cublasStatusArchMismatch    = 8
	cublasStatusExecutionFailed = 13
	cublasStatusNotSupported    = 15

	cublasDefaultMath                           = 0
	cublasMathDisallowReducedPrecisionReduction = 16
	cublasGemmDefault                           = -1
	cublasCompute32F                            = 68
	cublasCompute64F                            = 70
	cublasCompute32FFastTF32                    = 77

	cudaR32F  = 0
	cudaR64F  = 1
	cudaR16F  = 2
	cudaR16BF = 14
)
