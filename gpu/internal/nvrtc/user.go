package nvrtc

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/internal/text"
)

//go:embed include/standard.h
var standardHeader string

// standardHeaders are those that a kernel's file includes for its host code, or for what standard.h has.
const standardHeaders = `algorithm array cassert cfloat chrono climits cmath cstddef cstdint cstdio cstdlib cstring ctime
	fstream functional iomanip iostream limits memory numeric random sstream stdexcept string utility vector
	assert.h float.h inttypes.h limits.h math.h stdbool.h stddef.h stdint.h stdio.h stdlib.h string.h time.h unistd.h sys/time.h`

// runtimeHeaders are the toolkit's that are for host code.
const runtimeHeaders = `cublas_v2.h cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h math_constants.h`

// Compile builds a user's file after a prelude, with the kernels that its Entries name.
func (c *Compiler) Compile(s driver.Source, prelude string, arch nvflags.Architecture) (gpucode.Compiled, error) {
	standIns, err := writeStandIns(s.WorkDir)
	defer func() { _ = os.RemoveAll(standIns) }() // at worst a temporary folder stays
	if err != nil {
		return gpucode.Compiled{}, fmt.Errorf("cannot make a folder to build in; set %s to one that can be written: %w", text.TempVariable(), err)
	}
	j := job{name: s.Name, text: s.Text, names: s.Entries,
		headers: map[string]string{"tensortop.h": standardHeader + prelude},
		// Warning 47 would come from every header that defines a macro of standard.h again.
		options: []string{"--pre-include=tensortop.h", "--diag-suppress=47", "--device-as-default-execution-space", "--gpu-architecture=" + arch.String()}}
	for _, name := range strings.Fields(runtimeHeaders) {
		j.headers[name] = "\n"
	}
	for _, dir := range slices.Concat([]string{standIns}, s.IncludeDirs, c.includes) {
		j.options = append(j.options, "--include-path="+dir)
	}
	for _, macro := range s.Defines {
		j.options = append(j.options, "--define-macro="+macro)
	}
	j.options = append(j.options, nvflags.ForNVRTC(s.Flags)...)
	return c.run(j)
}

// writeStandIns makes a folder of empty standard headers. Given to NVRTC in memory, they
// would also replace libcu++'s own files of those names, which it includes from beside itself.
func writeStandIns(parent string) (dir string, err error) {
	if dir, err = os.MkdirTemp(parent, "tensortop-nvrtc-"); err != nil {
		return "", err
	}
	err = os.Mkdir(filepath.Join(dir, "sys"), 0o700)
	for _, name := range strings.Fields(standardHeaders) {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte("\n"), 0o600))
	}
	return dir, err
}
