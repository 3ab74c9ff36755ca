// Package nvrtc compiles CUDA C++ with NVIDIA's run-time compiler, which needs
// no card. Start with [Load].
package nvrtc

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/toolkit"
)

// Values from nvrtc.h. A test compares each with the header.
const (
	nvrtcSuccess            = 0
	nvrtcErrorInvalidOption = 5
	nvrtcErrorCompilation   = 6
)

// ErrMissing says that there is no NVRTC that suits the driver.
var ErrMissing = errors.New("NVRTC was not found")

// Compiler is the loaded library.
type Compiler struct {
	version, archCount, archs, create, destroy, compile, addName, loweredName dynlib.Func
	log, ptx, cubin                                                           output

	includes []string
}

// output is a pair of functions that give something's size, and then the thing.
type output struct{ size, get dynlib.Func }

// Load finds a compiler up to a major version, which [toolkit.NewestMajor] gives.
func Load(newest int) (*Compiler, error) {
	lib, err := toolkit.Library{
		Unix: "libnvrtc.so.%d", UnixHelper: "libnvrtc-builtins.so.*",
		Windows: "nvrtc64_%d0_0.dll", WindowsHelper: "nvrtc-builtins64_*.dll",
	}.Open(newest)
	if err != nil {
		return nil, ErrMissing
	}
	c := &Compiler{
		version:     lib.Need("nvrtcVersion"),
		archCount:   lib.Need("nvrtcGetNumSupportedArchs"),
		archs:       lib.Need("nvrtcGetSupportedArchs"),
		create:      lib.Need("nvrtcCreateProgram"),
		destroy:     lib.Need("nvrtcDestroyProgram"),
		compile:     lib.Need("nvrtcCompileProgram"),
		addName:     lib.Need("nvrtcAddNameExpression"),
		loweredName: lib.Need("nvrtcGetLoweredName"),
		log:         output{lib.Need("nvrtcGetProgramLogSize"), lib.Need("nvrtcGetProgramLog")},
		ptx:         output{lib.Need("nvrtcGetPTXSize"), lib.Need("nvrtcGetPTX")},
		cubin:       output{lib.Need("nvrtcGetCUBINSize"), lib.Need("nvrtcGetCUBIN")},
		includes:    toolkit.Includes(lib),
	}
	return c, lib.Complete()
}

// Version is such as "12.0".
func (c *Compiler) Version() string {
	var major, minor int32
	c.version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
	return fmt.Sprintf("%d.%d", major, minor)
}

// Name is such as "NVRTC 12.0".
func (c *Compiler) Name() string { return "NVRTC " + c.Version() }

// Capabilities lists the compute capabilities that it builds for.
func (c *Compiler) Capabilities() (capabilities []int) {
	var count int32
	c.archCount.Call(uintptr(unsafe.Pointer(&count)))
	known := make([]int32, count+1)
	c.archs.Call(uintptr(unsafe.Pointer(&known[0])))
	for _, capability := range known[:count] {
		capabilities = append(capabilities, int(capability))
	}
	return capabilities
}

// job is one run of the compiler.
type job struct {
	name, text     string
	headers        map[string]string
	options, names []string
}

//go:uintptrescapes
func call(f dynlib.Func, args ...uintptr) error {
	if status := f.Call(args...); status != nvrtcSuccess {
		return fmt.Errorf("NVRTC error %d in %s", status, f.Name)
	}
	return nil
}

func (c *Compiler) run(j job) (r gpucode.Compiled, err error) {
	var headerNames, headerTexts []string
	for _, name := range slices.Sorted(maps.Keys(j.headers)) {
		headerNames, headerTexts = append(headerNames, name), append(headerTexts, j.headers[name])
	}
	var program uintptr
	if err := call(c.create, uintptr(unsafe.Pointer(&program)), uintptr(unsafe.Pointer(dynlib.CString(j.text))), uintptr(unsafe.Pointer(dynlib.CString(j.name))),
		uintptr(len(headerNames)), uintptr(unsafe.Pointer(dynlib.CStrings(headerTexts))), uintptr(unsafe.Pointer(dynlib.CStrings(headerNames)))); err != nil {
		return r, err
	}
	defer func() { err = errors.Join(err, call(c.destroy, uintptr(unsafe.Pointer(&program)))) }()
	for _, name := range j.names {
		if err := call(c.addName, program, uintptr(unsafe.Pointer(dynlib.CString(name)))); err != nil {
			return r, err
		}
	}
	status := c.compile.Call(program, uintptr(len(j.options)), uintptr(unsafe.Pointer(dynlib.CStrings(j.options))))
	r.Log = strings.TrimSpace(dynlib.Text(c.log.read(program)))
	switch status {
	case nvrtcSuccess:
	case nvrtcErrorCompilation, nvrtcErrorInvalidOption:
		return r, &driver.CompileError{Log: r.Log}
	default:
		return r, fmt.Errorf("NVRTC error %d in %s: %s", status, c.compile.Name, r.Log)
	}
	r.PTX, r.Cubin = dynlib.Text(c.ptx.read(program)), c.cubin.read(program)
	for _, name := range j.names {
		var symbol *byte
		if err := call(c.loweredName, program, uintptr(unsafe.Pointer(dynlib.CString(name))), uintptr(unsafe.Pointer(&symbol))); err != nil {
			return r, err
		}
		r.Symbols = append(r.Symbols, dynlib.GoString(symbol))
	}
	return r, nil
}

func (o output) read(program uintptr) []byte {
	var size uintptr
	if call(o.size, program, uintptr(unsafe.Pointer(&size))) != nil || size == 0 {
		return nil
	}
	data := make([]byte, size)
	if call(o.get, program, uintptr(unsafe.Pointer(&data[0]))) != nil {
		return nil
	}
	return data
}

// PTX builds a source with exactly those options.
func (c *Compiler) PTX(name, text string, options []string) (string, error) {
	r, err := c.run(job{name: name, text: text, options: options})
	return r.PTX, err
}
