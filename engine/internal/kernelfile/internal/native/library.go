// Package native loads users' compiled kernels and calls them, through a small
// C host that guards the floating-point mode and names crashes. Only a worker
// may load one: a library is never unloaded, and a bad one ends the process.
//
// Start with [Load], then [Library.Prepare].
package native

import (
	"embed"
	"fmt"
	"runtime"
	"sync"
	"unsafe"

	"github.com/tensortop/tensortop/internal/dynlib"
)

// Entry is the function that a kernel's library exports.
const Entry = "tensortop_entry"

// SetupEntry is like it, for the setup, if there is one.
const SetupEntry = "tensortop_setup"

// HostSource holds the host's C files, under host/. Build [HostFile].
//
//go:embed host
var HostSource embed.FS

// HostFile is the host's one translation unit.
const HostFile = "host/host.c"

// host is the loaded host's functions.
type host struct {
	mode, swapMode, run, rest, place dynlib.Func
	sampler                          sampler
}

// process is the state that dlopen makes process-wide anyway. One host serves every
// library, since it owns the signal handlers and the team of OpenMP threads.
var process struct {
	sync.Mutex
	host      *host
	libraries map[string]*Library
}

// version matches the struct in host.c.
type version struct {
	entry, code, setThreads, pause, gnuParallel, llvmFork uintptr
	threads, mode, teamMode                               uint64
	_                                                     uint64
	label                                                 [64]byte
}

// Library is a loaded kernel.
type Library struct {
	host    *host
	version *version
	// setup is the address of [SetupEntry], or 0.
	setup     uintptr
	lastSetup uint64
	// pinner is never released, as the host remembers which version ran last.
	pinner runtime.Pinner
}

// Config says what to load.
type Config struct {
	// Host and Path are the built host and the built kernel.
	Host, Path string
	// Calls is set if the kernel's own code is in another library, which Path only calls.
	Calls Callee
	// Label, if set, says who crashed, such as "the reference".
	Label   string
	Threads int
}

// Callee is a library, and any one of its functions, by which to find where it was loaded.
type Callee struct{ Path, Symbol string }

// Load loads a kernel's library, or finds it loaded.
func Load(c Config) (*Library, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	process.Lock()
	defer process.Unlock()
	if process.host == nil {
		h, err := loadHost(c.Host)
		if err != nil {
			return nil, loadError(err)
		}
		process.host, process.libraries = h, map[string]*Library{}
	}
	l := process.libraries[c.Path]
	if l == nil {
		var err error
		if l, err = process.host.load(c.Path, c.Calls); err != nil {
			return nil, loadError(err)
		}
		process.libraries[c.Path] = l
	}
	l.version.threads = uint64(max(c.Threads, 1))
	copy(l.version.label[:len(l.version.label)-1], c.Label)
	return l, nil
}

func loadHost(path string) (*host, error) {
	lib, err := dynlib.OpenOnPath(path)
	if err != nil {
		// The host is our own code and needs only libc, so its folder is the likely cause.
		return nil, fmt.Errorf("%w; if the temporary folder is mounted noexec, set TMPDIR to another", err)
	}
	catchFaults := lib.Need("tensortop_catch_faults")
	sampler := sampler{lib.Find("tensortop_start_sampling"), lib.Find("tensortop_stop_sampling"), lib.Find("tensortop_locate")}
	h := &host{lib.Need("tensortop_mode"), lib.Need("tensortop_swap_mode"), lib.Need("tensortop_run"), lib.Need("tensortop_rest"), lib.Need("tensortop_place"), sampler}
	if err := lib.Complete(); err != nil {
		return nil, err
	}
	catchFaults.Call()
	return h, nil
}

func (h *host) load(path string, calls Callee) (*Library, error) {
	// Constructors run now. The one that -ffast-math links in flushes denormals to zero.
	ours := h.mode.Handle()
	lib, code, err := openWith(path, calls)
	theirs := uint64(h.swapMode.Handle(ours))
	if err != nil {
		return nil, err
	}
	v := &version{entry: lib.Find(Entry).Address, code: code, mode: theirs, teamMode: theirs}
	if v.entry == 0 {
		return nil, fmt.Errorf("it does not export %s; remove any flag that hides or renames symbols", Entry)
	}
	openMP := func(name string) uintptr {
		return lib.FindLinked(name, "libgomp-1.dll", "libomp.dll", "libiomp5md.dll").Address
	}
	v.gnuParallel, v.llvmFork = openMP("GOMP_parallel"), openMP("__kmpc_fork_call")
	if v.gnuParallel != 0 || v.llvmFork != 0 {
		v.setThreads, v.pause = openMP("omp_set_num_threads"), openMP("omp_pause_resource_all")
	}
	l := &Library{host: h, version: v, setup: lib.Find(SetupEntry).Address}
	l.pinner.Pin(v)
	return l, nil
}

// openWith also returns an address in the kernel's own code.
func openWith(path string, calls Callee) (lib *dynlib.Library, code uintptr, err error) {
	if calls.Path == "" {
		if lib, err = dynlib.OpenOnPath(path); err != nil {
			return nil, 0, err
		}
		return lib, lib.Find(Entry).Address, nil
	}
	// Windows finds the callee only if it is loaded. Elsewhere it is the caller that knows where the callee's needs are.
	if runtime.GOOS == "windows" {
		if _, err := dynlib.OpenOnPath(calls.Path); err != nil {
			return nil, 0, err
		}
	}
	if lib, err = dynlib.OpenPreferringOwn(path); err != nil {
		return nil, 0, err
	}
	return lib, lib.FindLinked(calls.Symbol, calls.Path).Address, nil
}

func loadError(err error) error { return fmt.Errorf("cannot load the built kernel: %w", err) }

// UsesOpenMP reports whether the kernel is linked to an OpenMP runtime.
func (l *Library) UsesOpenMP() bool { return l.version.setThreads != 0 }

func (l *Library) address() uintptr { return uintptr(unsafe.Pointer(l.version)) }
