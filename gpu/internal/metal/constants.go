package metal

// Values from Metal's headers.
const (
	mtlResourceStorageModeShared = 0

	mtlCommandBufferStatusCompleted  = 4
	mtlCommandBufferErrorTimeout     = 2
	mtlCommandBufferErrorPageFault   = 3
	mtlCommandBufferErrorOutOfMemory = 8

	mtlFunctionTypeKernel           = 3
	mtlPipelineOptionArgumentInfo   = 1
	mtlPipelineOptionBufferTypeInfo = 2

	mtlBindingTypeBuffer            = 0
	mtlBindingTypeThreadgroupMemory = 1
	mtlBindingAccessReadOnly        = 0

	mtlMathModeSafe                      = 0
	mtlMathModeFast                      = 2
	mtlMathFloatingPointFunctionsFast    = 0
	mtlMathFloatingPointFunctionsPrecise = 1

	// Each of these is followed by its vectors of two, three and four.
	mtlDataTypeFloat  = 3
	mtlDataTypeHalf   = 16
	mtlDataTypeInt    = 29
	mtlDataTypeUInt   = 33
	mtlDataTypeShort  = 37
	mtlDataTypeUShort = 41
	mtlDataTypeChar   = 45
	mtlDataTypeUChar  = 49
	mtlDataTypeBool   = 53
	mtlDataTypeLong   = 81
	mtlDataTypeULong  = 85
	mtlDataTypeBFloat = 121
)
