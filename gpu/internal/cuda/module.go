package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"unsafe"

	"github.com/tensortop/tensortop/gpu/internal/cudabuild"
	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/gpucode"
)

type module struct {
	*device
	handle uintptr
	// symbols maps the entries that the compiler renamed.
	symbols map[string]string
	// source and code are empty for a built-in module.
	source driver.Source
	code   cudabuild.Code
}

func (d *device) Builtin(m kernels.Module) (driver.Module, error) {
	ptx, err := m.PTX()
	if err != nil {
		return nil, err
	}
	loaded, err := d.load(ptx)
	if err != nil {
		return nil, err
	}
	return loaded, nil
}

// load takes a cubin or PTX.
func (d *device) load(image []byte) (*module, error) {
	m := &module{device: d, symbols: map[string]string{}}
	log := make([]byte, 16<<10)
	options := [...]uint32{cuJITErrorLogBuffer, cuJITErrorLogBufferSizeBytes}
	values := [...]uintptr{dynlib.Address(&log[0]), uintptr(len(log))}
	err := d.within(d.moduleLoadDataEx, uintptr(unsafe.Pointer(&m.handle)), uintptr(unsafe.Pointer(dynlib.CString(string(image)))),
		uintptr(len(options)), uintptr(unsafe.Pointer(&options)), uintptr(unsafe.Pointer(&values)))
	if words := strings.TrimSpace(dynlib.Text(log)); err != nil && words != "" {
		err = fmt.Errorf("%w: %s", err, words)
	}
	return m, err
}

func (m *module) Close() error { return m.within(m.moduleUnload, m.handle) }

func (d *device) compile(s driver.Source) (*cudabuild.Code, error) {
	return cudabuild.Compile(s, cudabuild.Target{Capability: d.info.Capability, DriverMajor: d.major()})
}

func (d *device) Compile(s driver.Source) (driver.Module, driver.Build, error) {
	code, err := d.compile(s)
	if err != nil {
		return nil, driver.Build{}, err
	}
	m, err := d.loadCode(code)
	if err != nil {
		return nil, driver.Build{}, err
	}
	m.source, m.code = s, *code
	for i, name := range s.Entries {
		m.symbols[name] = code.Symbols[i]
		function, err := m.function(name)
		if err != nil {
			return nil, driver.Build{}, errors.Join(err, m.Close())
		}
		entry := &code.Entries[i]
		entry.Registers = d.property(function, cuFuncAttributeNumRegs)
		if local := d.property(function, cuFuncAttributeLocalSizeBytes); local >= 0 {
			entry.ArrayBytes = min(gpucode.ArrayBytes(code.PTX, code.Symbols[i]), local)
			entry.SpillBytes = local - entry.ArrayBytes
		}
		entry.SharedBytes = d.property(function, cuFuncAttributeSharedSizeBytes)
	}
	return m, code.Build, nil
}

// loadCode prefers the cubin, which loads on a driver of an older minor version
// than the compiler's, where the PTX does not.
func (d *device) loadCode(code *cudabuild.Code) (*module, error) {
	if len(code.Cubin) > 0 {
		if m, err := d.load(code.Cubin); err == nil {
			return m, nil
		}
	}
	return d.load([]byte(code.PTX))
}

// function also loads the code onto the card. Left to the first launch, that
// would wait for a held stream.
func (m *module) function(entry string) (uintptr, error) {
	var function uintptr
	err := m.within(m.moduleGetFunction, uintptr(unsafe.Pointer(&function)), m.handle, uintptr(unsafe.Pointer(dynlib.CString(cmp.Or(m.symbols[entry], entry)))))
	return function, err
}

func (d *device) property(function, which uintptr) int {
	var value int32
	if d.funcGetAttribute.Call(uintptr(unsafe.Pointer(&value)), which, function) != cudaSuccess {
		return -1
	}
	return int(value)
}

type launch struct {
	*device
	launcher dynlib.Func
	// call is the launcher's arguments. It points to pointers, and they to values.
	call     []uintptr
	pointers []*uint64
	values   []uint64
}

func (m *module) Bind(entry string, g driver.Geometry, args []driver.Value) (driver.Launch, error) {
	function, err := m.function(entry)
	if err != nil {
		return nil, err
	}
	demands := gpucode.DemandsOf(m.code.PTX, m.symbols[entry])
	if err := m.admit(function, g, demands); err != nil {
		return nil, fmt.Errorf("%s: %w", entry, err)
	}
	l := &launch{device: m.device, launcher: m.launchKernel, pointers: make([]*uint64, len(args)+1), values: make([]uint64, len(args))}
	for i, arg := range args {
		if arg.Size == 0 {
			return nil, fmt.Errorf("%s: CUDA passes no argument for shared memory; declare it extern __shared__", entry)
		}
		// The driver reads each parameter's own size, which is the low bytes.
		l.values[i], l.pointers[i] = arg.Bits, &l.values[i]
	}
	l.call = []uintptr{function, uintptr(g.Grid[0]), uintptr(g.Grid[1]), uintptr(g.Grid[2]), uintptr(g.Block[0]), uintptr(g.Block[1]), uintptr(g.Block[2]),
		uintptr(g.SharedBytes), defaultStream, dynlib.Address(&l.pointers[0]), 0}
	if demands.Cooperative {
		l.launcher, l.call = m.launchCooperativeKernel, l.call[:len(l.call)-1]
	}
	return l, nil
}

func (l *launch) Enqueue() error {
	status := l.launcher.Call(l.call...)
	runtime.KeepAlive(l)
	return l.failure(l.launcher, status)
}

func (l *launch) Set(index int, v driver.Value) error {
	l.values[index] = v.Bits
	return nil
}

func (l *launch) Close() error { return nil }
