package nvrtc

import (
	_ "embed"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/nvflags"
)

//go:embed include/standard.h
var standardHeader string

// emptyHeaders are the headers that a kernel's file includes for its host code, or for what standard.h has.
const emptyHeaders = `algorithm array cassert cfloat chrono climits cmath cstddef cstdint cstdio cstdlib cstring ctime
	fstream functional iomanip iostream limits memory numeric random sstream stdexcept string utility vector
	assert.h float.h inttypes.h limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h sys/time.h
	cublas_v2.h cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h math_constants.h`

// Compile builds a user's file after a prelude, with the kernels that its Entries name.
func (c *Compiler) Compile(s driver.Source, prelude string, arch nvflags.Architecture) (gpucode.Compiled, error) {
	j := job{name: s.Name, text: s.Text, names: s.Entries,
		headers: map[string]string{"tensortop.h": standardHeader + prelude},
		// Warning 47 would come from every header that defines a macro of standard.h again.
		options: []string{"--pre-include=tensortop.h", "--diag-suppress=47", "--device-as-default-execution-space", "--gpu-architecture=" + arch.String()}}
	for _, name := range strings.Fields(emptyHeaders) {
		j.headers[name] = "\n"
	}
	for _, dir := range slices.Concat(s.IncludeDirs, c.includes) {
		j.options = append(j.options, "--include-path="+dir)
	}
	for _, macro := range s.Defines {
		j.options = append(j.options, "--define-macro="+macro)
	}
	j.options = append(j.options, nvflags.ForNVRTC(s.Flags)...)
	return c.run(j)
}
