//go:build !windows

package dynlib

import (
	"runtime"

	"github.com/ebitengine/purego"
)

const rtldDeepBind = 8

func open(name string, how options) (uintptr, error) {
	mode := purego.RTLD_NOW | purego.RTLD_LOCAL
	if how.preferOwn && runtime.GOOS == "linux" {
		mode |= rtldDeepBind
	}
	return purego.Dlopen(name, mode)
}

func lookup(handle uintptr, name string) uintptr {
	address, _ := purego.Dlsym(handle, name) // 0 if it is missing
	return address
}

func lookupLoaded([]string, string) uintptr { return 0 }
