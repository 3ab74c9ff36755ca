package cli

import (
	"errors"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

func isBrokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_NO_DATA) || errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_PIPE_NOT_CONNECTED)
}

func hasNoReader(f *os.File) bool {
	const filePipeLocalInformation, filePipeClosingState = 24, 4
	var info struct { // FILE_PIPE_LOCAL_INFORMATION
		_     [8]uint32
		state uint32
		_     uint32
	}
	err := windows.NtQueryInformationFile(windows.Handle(f.Fd()), new(windows.IO_STATUS_BLOCK),
		(*byte)(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)), filePipeLocalInformation)
	return err == nil && info.state == filePipeClosingState
}
