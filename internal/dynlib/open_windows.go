package dynlib

import (
	"fmt"
	"path/filepath"

	"golang.org/x/sys/windows"
)

func open(name string, how options) (uintptr, error) {
	var flags uintptr
	switch {
	case how.onPath:
	case filepath.IsAbs(name):
		flags = windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | windows.LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR
	default:
		flags = windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS
	}
	handle, err := windows.LoadLibraryEx(name, 0, flags)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return uintptr(handle), nil
}

func lookup(handle uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(handle), name) // 0 if it is missing
	return address
}

func lookupLoaded(dlls []string, name string) (address uintptr) {
	for _, dll := range dlls {
		var module windows.Handle
		if address == 0 && windows.GetModuleHandleEx(0, windows.StringToUTF16Ptr(dll), &module) == nil {
			address = lookup(uintptr(module), name)
		}
	}
	return address
}
