//go:build unix

package server

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// readsDuringCalls lets a worker see its input end in the middle of a call.
const readsDuringCalls = true

// takeStandardStreams moves the protocol to new descriptors, so that a kernel
// that prints or reads touches only the null device.
func takeStandardStreams() (in, out *os.File, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	var taken [2]*os.File
	for fd := range taken {
		moved, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 3)
		if err = errors.Join(err, unix.Dup2(int(null.Fd()), fd)); err != nil {
			return nil, nil, err
		}
		// A blocking read would hold one of Go's processors for up to 20 ms of
		// each turn, and keep a back end's last thread from starting.
		if err := unix.SetNonblock(moved, fd == unix.Stdin); err != nil {
			return nil, nil, err
		}
		taken[fd] = os.NewFile(uintptr(moved), "parent")
	}
	return taken[0], taken[1], null.Close()
}

func exitWithGroup() {
	if syscall.Getpgrp() == os.Getpid() {
		_ = syscall.Kill(0, syscall.SIGKILL)
	}
	os.Exit(0)
}

func notifyOnResume(c chan<- os.Signal) { signal.Notify(c, syscall.SIGCONT) }

// cpuTimes returns the process's and the calling thread's, or 0 where the system will not say.
func cpuTimes() (process, thread time.Duration) {
	var ofProcess, ofThread unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &ofProcess)
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &ofThread)
	return time.Duration(ofProcess.Nano()), time.Duration(ofThread.Nano())
}
