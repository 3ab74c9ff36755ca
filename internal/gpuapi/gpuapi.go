// Package gpuapi names the GPU APIs, for package gpu and the engine alike. Start with [All].
package gpuapi

// The names of the APIs, which are also those of their back ends.
const (
	CUDA   = "cuda"
	Metal  = "metal"
	OpenCL = "opencl"
)

// API names a GPU API.
type API struct {
	// Name is the family of back ends that runs our kernels through it.
	Name string
	// Title is how a message writes it.
	Title string
	// Vendor is the family that runs its vendor library instead, or "" if it has none.
	Vendor string
	// System is the only GOOS that has it, or "" if it is not one system's own.
	System string
}

// All lists the APIs, the preferred first. Package gpu has a driver for each.
var All = []API{
	{Name: CUDA, Title: "CUDA", Vendor: "cublas"},
	{Name: Metal, Title: "Metal", System: "darwin"},
	{Name: OpenCL, Title: "OpenCL", Vendor: "clblast"},
}
