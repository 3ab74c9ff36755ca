package opencl

// Values from cl.h and cl_ext.h. A test compares each with its header.
const (
	clSuccess                            = 0
	clDeviceNotAvailable                 = -2
	clMemObjectAllocationFailure         = -4
	clOutOfResources                     = -5
	clOutOfHostMemory                    = -6
	clBuildProgramFailure                = -11
	clExecStatusErrorForEventsInWaitList = -14
	clInvalidCommandQueue                = -36
	clInvalidBuildOptions                = -43
	clInvalidKernelName                  = -46
	clInvalidArgSize                     = -51
	clInvalidWorkGroupSize               = -54
	clInvalidWorkItemSize                = -55
	clInvalidBufferSize                  = -61

	clPlatformName = 0x0902

	clDeviceTypeCPU            = 1 << 1
	clDeviceTypeAll            = 0xFFFFFFFF
	clDeviceType               = 0x1000
	clDeviceVendorID           = 0x1001
	clDeviceMaxComputeUnits    = 0x1002
	clDeviceMaxWorkGroupSize   = 0x1004
	clDeviceMaxMemAllocSize    = 0x1010
	clDeviceMemBaseAddrAlign   = 0x1019
	clDeviceGlobalMemCacheSize = 0x101E
	clDeviceGlobalMemSize      = 0x101F
	clDeviceLocalMemSize       = 0x1023
	clDeviceAvailable          = 0x1027
	clDeviceCompilerAvailable  = 0x1028
	clDeviceName               = 0x102B
	clDeviceVersion            = 0x102F
	clDeviceExtensions         = 0x1030
	clDeviceHostUnifiedMemory  = 0x1035
	clDevicePCIBusInfoKHR      = 0x410F

	clContextPlatform        = 0x1084
	clQueueProfilingEnable   = 1 << 1
	clMemReadWrite           = 1 << 0
	clBufferCreateTypeRegion = 0x1220
	clTrue                   = 1

	clProgramKernelNames = 0x1168
	clProgramBuildLog    = 0x1183

	clKernelNumArgs              = 0x1191
	clKernelArgAddressQualifier  = 0x1196
	clKernelArgTypeName          = 0x1198
	clKernelArgAddressLocal      = 0x119C
	clKernelArgAddressPrivate    = 0x119E
	clKernelCompileWorkGroupSize = 0x11B1
	clKernelLocalMemSize         = 0x11B2

	clKernelWorkGroupSize                  = 0x11B0
	clKernelPreferredWorkGroupSizeMultiple = 0x11B3
	clKernelPrivateMemSize                 = 0x11B4

	clProfilingCommandStart = 0x1282
	clProfilingCommandEnd   = 0x1283
)

// Values that NVIDIA's driver uses and Khronos' headers leave out.
const (
	nvidiaVendor        = 0x10DE
	nvidiaPCIBus        = 0x4008
	nvidiaPCISlot       = 0x4009
	nvidiaPCIDomain     = 0x400A
	nvidiaIllegalAccess = -9999
)
