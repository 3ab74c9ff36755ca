package gpu

// Source is a kernel file in the device's own language: OpenCL C, CUDA C++, or Metal's.
type Source struct {
	// Name is the file's name in the compiler's messages.
	Name string
	Text string
	// IncludeDirs are searched for headers. List the file's own folder first.
	IncludeDirs []string
	// Flags are compiler flags, one to an element.
	Flags []string
	// Defines are macros, each NAME or NAME=VALUE.
	Defines []string
	// Entries names the kernels that will be launched. In CUDA and Metal any C++ name
	// will do, such as "sgemm<64, 8>".
	Entries []string
	// HostHeaders are system headers that were taken out of a CUDA file's Text, since NVRTC
	// has none. If nvcc builds the file, it includes those that it has.
	HostHeaders []string
	// WithHostCode is a CUDA file's Text before its host code was taken out, and HostNames are what that
	// code declares. If Text fails for want of one, or inside a header with no kernels, nvcc builds this in its place.
	WithHostCode string
	HostNames    []string
	// WorkDir, if set, is a folder in which CUDA builds are kept, for any process that compiles
	// the same source. A header in IncludeDirs that changes meanwhile goes unnoticed.
	WorkDir string
}

// CompileError is a source file that did not build.
type CompileError struct {
	// Log is the compiler's output. It may hold control characters.
	Log string
}

func (e *CompileError) Error() string { return e.Log }

// Build describes what a compiler made of a [Source].
type Build struct {
	// Entries match the source's.
	Entries []Entry
	// Log holds the compiler's warnings.
	Log string
	// Compiler is such as "NVRTC 12.0" or "nvcc 13.0", and Architecture such as "sm_90a". Only CUDA gives them.
	Compiler, Architecture string
}

// Entry describes one kernel of a build. A figure that the API does not give is -1.
type Entry struct {
	Name string
	// Params are "pointer", "local pointer", "int", "long", "float", "double"
	// or "unknown". The list is nil where the API does not tell.
	Params []string
	// Types are the parameters' types as the compiler writes them, such as "half*".
	Types []string
	// Registers and SpillBytes are per thread; SharedBytes is per group, and static.
	Registers, SpillBytes, SharedBytes int
	// ArrayBytes is the local memory of a thread's own arrays, which SpillBytes leaves out.
	ArrayBytes int
}

// Scratch is a work buffer on the device. It starts as zeros.
type Scratch struct {
	Name  string
	Bytes int64
}

// Launch is one start of a kernel.
type Launch struct {
	// Entry is one of the source's Entries.
	Entry string
	// Grid counts groups, and Block the threads of each, in up to three
	// dimensions. A grid with no groups launches nothing. With no Block, Grid
	// counts threads and the driver groups them, which CUDA cannot do.
	Grid, Block []int
	// SharedBytes is dynamic shared memory. In OpenCL and Metal it sizes each __local or threadgroup
	// parameter, which Args may leave out.
	SharedBytes int
	Args        []Arg
	// Setup leaves the launch out of a call. It is for a kernel file's setup, which the checker runs apart.
	Setup bool
}

// SignatureError is a launch whose arguments do not fit its kernel's parameters.
type SignatureError struct {
	Entry string
	// Problem says what does not fit.
	Problem string
}

func (e *SignatureError) Error() string { return e.Entry + " " + e.Problem }
