package gpucode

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
