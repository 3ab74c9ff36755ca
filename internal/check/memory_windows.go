package check

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// mapFenced reserves a page on each side of the usable bytes, and never commits it.
func mapFenced(usable, page int) ([]byte, error) {
	size := usable + 2*page
	base, err := windows.VirtualAlloc(0, uintptr(size), windows.MEM_RESERVE, windows.PAGE_NOACCESS)
	if err != nil {
		return nil, err
	}
	mapping := unsafe.Slice(*(**byte)(unsafe.Pointer(&base)), size)
	if _, err := windows.VirtualAlloc(base+uintptr(page), uintptr(usable), windows.MEM_COMMIT, windows.PAGE_READWRITE); err != nil {
		unmap(mapping)
		return nil, err
	}
	return mapping, nil
}

// unmap fails only on an address that VirtualAlloc did not return.
func unmap(mapping []byte) {
	_ = windows.VirtualFree(uintptr(unsafe.Pointer(&mapping[0])), 0, windows.MEM_RELEASE)
}
