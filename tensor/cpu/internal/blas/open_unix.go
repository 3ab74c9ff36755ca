//go:build !windows

package blas

import "github.com/ebitengine/purego"

func openLibrary(file string) (symbols, error) {
	handle, err := purego.Dlopen(file, purego.RTLD_NOW|purego.RTLD_LOCAL)
	return func(name string) uintptr {
		address, _ := purego.Dlsym(handle, name) // 0 says it all
		return address
	}, err
}
