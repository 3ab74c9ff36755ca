package blas

import "golang.org/x/sys/windows"

func openLibrary(file string) (symbols, error) {
	handle, err := windows.LoadLibrary(file)
	return func(name string) uintptr {
		address, _ := windows.GetProcAddress(handle, name) // 0 says it all
		return address
	}, err
}
