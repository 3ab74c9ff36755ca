package server

import (
	"errors"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// readsDuringCalls is false since a read blocks here, and would hold one of Go's processors
// into each turn. The parent's job ends a worker that is in the middle of a call.
const readsDuringCalls = false

// takeStandardStreams moves the protocol to new handles. A C runtime may have
// noted the old ones at its start, so they are closed, not only replaced.
func takeStandardStreams() (in, out *os.File, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	self := windows.CurrentProcess()
	var taken [2]*os.File
	for i, stream := range []struct {
		file **os.File
		id   uint32
	}{{&os.Stdin, windows.STD_INPUT_HANDLE}, {&os.Stdout, windows.STD_OUTPUT_HANDLE}} {
		var moved windows.Handle
		err := windows.DuplicateHandle(self, windows.Handle((*stream.file).Fd()), self, &moved, 0, false, windows.DUPLICATE_SAME_ACCESS)
		if err = errors.Join(err, windows.SetStdHandle(stream.id, windows.Handle(null.Fd())), (*stream.file).Close()); err != nil {
			return nil, nil, err
		}
		taken[i], *stream.file = os.NewFile(uintptr(moved), "parent"), null
	}
	return taken[0], taken[1], nil
}

func exitWithGroup() { os.Exit(0) }

func notifyOnResume(chan<- os.Signal) {}

var getThreadTimes = windows.NewLazySystemDLL("kernel32.dll").NewProc("GetThreadTimes")

// cpuTimes returns the process's and the calling thread's, or 0 where the system will not say.
func cpuTimes() (process, thread time.Duration) {
	span := func(t windows.Filetime) time.Duration {
		return 100 * (time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime))
	}
	var created, exited, kernel, user, threadKernel, threadUser windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &kernel, &user)
	_, _, _ = getThreadTimes.Call(uintptr(windows.CurrentThread()), uintptr(unsafe.Pointer(&created)), uintptr(unsafe.Pointer(&exited)),
		uintptr(unsafe.Pointer(&threadKernel)), uintptr(unsafe.Pointer(&threadUser)))
	return span(kernel) + span(user), span(threadKernel) + span(threadUser)
}
