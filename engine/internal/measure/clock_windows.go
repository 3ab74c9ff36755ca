package measure

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// SystemClock returns the performance counter: Go's own clock can step by a millisecond here.
func SystemClock() Clock {
	kernel := windows.NewLazySystemDLL("kernel32.dll")
	counter, frequency := kernel.NewProc("QueryPerformanceCounter").Addr(), kernel.NewProc("QueryPerformanceFrequency").Addr()
	value := new(int64)
	read := func(function uintptr) int64 {
		_, _, _ = syscall.SyscallN(function, uintptr(unsafe.Pointer(value))) // documented never to fail
		return *value
	}
	nanosPerTick, start := 1e9/float64(read(frequency)), read(counter)
	return func() time.Duration { return time.Duration(float64(read(counter)-start) * nanosPerTick) }
}
