//go:build go1.21

package golang

import (
	"syscall"
	"time"
	"unsafe"
)

var (
	kernel32 = syscall.NewLazyDLL("kernel32.dll")
	// Go's own clock can step by a millisecond here.
	counter      = kernel32.NewProc("QueryPerformanceCounter").Addr()
	nanosPerTick = 1e9 / float64(query(kernel32.NewProc("QueryPerformanceFrequency").Addr()))
	started      = query(counter)
)

func query(function uintptr) (value int64) {
	_, _, _ = syscall.SyscallN(function, uintptr(unsafe.Pointer(&value))) // documented never to fail
	return value
}

func now() time.Duration { return time.Duration(float64(query(counter)-started) * nanosPerTick) }

func processTime() time.Duration {
	var created, ended, system, user syscall.Filetime
	self, _ := syscall.GetCurrentProcess() // neither fails for this process
	_ = syscall.GetProcessTimes(self, &created, &ended, &system, &user)
	span := func(t syscall.Filetime) time.Duration {
		return 100 * (time.Duration(t.HighDateTime)<<32 + time.Duration(t.LowDateTime))
	}
	return span(system) + span(user)
}

func mapShared(name string, size int) (memory []byte, unmap func(), err error) {
	wide, err := syscall.UTF16PtrFromString(name)
	if err != nil {
		return nil, nil, err
	}
	handle, _, err := kernel32.NewProc("OpenFileMappingW").Call(syscall.FILE_MAP_WRITE, 0, uintptr(unsafe.Pointer(wide)))
	if handle == 0 {
		return nil, nil, err
	}
	defer func() { _ = syscall.CloseHandle(syscall.Handle(handle)) }() // the view outlives it
	address, err := syscall.MapViewOfFile(syscall.Handle(handle), syscall.FILE_MAP_WRITE, 0, 0, uintptr(size))
	if err != nil {
		return nil, nil, err
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size), func() { _ = syscall.UnmapViewOfFile(address) }, nil
}
