package native

import "golang.org/x/sys/windows"

func open(path string) (uintptr, error) {
	handle, err := windows.LoadLibrary(path)
	return uintptr(handle), err
}

// symbol searches the library, then any OpenMP runtime that is loaded. It returns 0 for none.
func symbol(handle uintptr, name string) uintptr {
	address, _ := windows.GetProcAddress(windows.Handle(handle), name)
	for _, runtime := range []string{"libgomp-1.dll", "libomp.dll"} {
		var module windows.Handle
		if address == 0 && windows.GetModuleHandleEx(0, windows.StringToUTF16Ptr(runtime), &module) == nil {
			address, _ = windows.GetProcAddress(module, name)
		}
	}
	return address
}
