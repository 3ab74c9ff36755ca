//go:build unix

package native

import "github.com/ebitengine/purego"

func open(path string) (uintptr, error) {
	return purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
}

// symbol searches the library and those that it links to. It returns 0 for none.
func symbol(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name)
	return address
}
