package gpucode

// NamesFile is the place that NVRTC gives for a mistake in a kernel's name, and that nvcc is made to give.
const NamesFile = "__nv_name_map"

// Compiled is what NVRTC or nvcc made of a source.
type Compiled struct {
	// Cubin is empty for a virtual architecture.
	Cubin []byte
	PTX   string
	// Log holds the compiler's warnings.
	Log string
	// Symbols has the name in the code of each kernel that was asked for.
	Symbols []string
}
