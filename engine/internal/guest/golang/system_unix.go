//go:build go1.21 && unix

package golang

import (
	"os"
	"syscall"
	"time"
)

var started = time.Now()

func now() time.Duration { return time.Since(started) }

func processTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func mapShared(name string, size int) (memory []byte, unmap func(), err error) {
	file, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }() // the mapping outlives it
	memory, err = syscall.Mmap(int(file.Fd()), 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return memory, func() { _ = syscall.Munmap(memory) }, err
}
