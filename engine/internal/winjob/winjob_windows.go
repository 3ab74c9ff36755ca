// Package winjob ends a child process, and all that it has started, with this process. It is
// Windows' stand-in for a process group. Start with [Bind].
package winjob

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Bind puts a child in a job that ends at release, which is called once, or when this process does.
// If that fails, the child is as it was.
func Bind(p *os.Process) (release func()) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return func() {}
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = p.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return func() { _ = windows.CloseHandle(job) }
}
