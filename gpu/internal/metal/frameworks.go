package metal

import (
	"cmp"
	"runtime"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/dynlib"
)

// frameworks holds the C functions. All else is reached by messages.
type frameworks struct {
	getClass, registerName, msgSend, poolPush, poolPop              dynlib.Func
	createSystemDefaultDevice, copyAllDevices                       dynlib.Func
	serviceMatching, matchingService, createProperty, objectRelease dynlib.Func
}

// libraryPath is the only thing here that depends on the system. Away from macOS
// it names a library that only the tests have, so that they can run all the rest.
func libraryPath(name string) string {
	switch {
	case runtime.GOOS != "darwin":
		return "libtensortop-metaltest.so"
	case name == "objc":
		return "/usr/lib/libobjc.A.dylib"
	}
	return "/System/Library/Frameworks/" + name + ".framework/" + name
}

func loadFrameworks() (*frameworks, error) {
	// Metal finds no default device unless CoreGraphics has been loaded.
	libraries := map[string]*dynlib.Library{}
	for _, name := range []string{"objc", "Foundation", "CoreGraphics", "IOKit", "Metal"} {
		library, err := dynlib.Open(libraryPath(name))
		if err != nil && runtime.GOOS != "darwin" {
			return nil, &driver.Absent{NoDriver: true, Reason: "only macOS has Metal", Fix: "use cuda or opencl for this system's GPU"}
		}
		if err != nil {
			return nil, unusable(err.Error())
		}
		libraries[name] = library
	}
	objc, metal, ioKit := libraries["objc"], libraries["Metal"], libraries["IOKit"]
	f := &frameworks{
		getClass:                  objc.Need("objc_getClass"),
		registerName:              objc.Need("sel_registerName"),
		msgSend:                   objc.Need("objc_msgSend"),
		poolPush:                  objc.Need("objc_autoreleasePoolPush"),
		poolPop:                   objc.Need("objc_autoreleasePoolPop"),
		createSystemDefaultDevice: metal.Need("MTLCreateSystemDefaultDevice"),
		copyAllDevices:            metal.Need("MTLCopyAllDevices"),
		serviceMatching:           ioKit.Need("IOServiceMatching"),
		matchingService:           ioKit.Need("IOServiceGetMatchingService"),
		createProperty:            ioKit.Need("IORegistryEntryCreateCFProperty"),
		objectRelease:             ioKit.Need("IOObjectRelease"),
	}
	if err := cmp.Or(objc.Complete(), metal.Complete(), ioKit.Complete()); err != nil {
		return nil, unusable(err.Error())
	}
	return f, nil
}
