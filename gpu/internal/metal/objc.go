package metal

import (
	"runtime"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/tensortop/tensortop/internal/dynlib"
)

// id is an Objective-C object. A message to nil, which is 0, does nothing and returns 0.
type id = uintptr

// triple is a struct of three words: an MTLSize, or an NSOperatingSystemVersion.
type triple = [3]uintptr

// objc sends Objective-C messages, for one goroutine.
//
// What a method named new... returns, its caller must release. Any other
// result lasts until the pool is drained, so every message is sent inside one.
type objc struct {
	*frameworks
	selectors map[string]uintptr
	// sendForFloat is objc_msgSend for a method that returns a double.
	sendForFloat func(receiver id, selector uintptr) float64
	// args and triples serve every call, since the timed loop must not allocate.
	args    [12]uintptr
	triples [2]triple
}

func newObjC(f *frameworks) *objc {
	o := &objc{frameworks: f, selectors: map[string]uintptr{}}
	purego.RegisterFunc(&o.sendForFloat, f.msgSend.Address)
	return o
}

// pushPool starts an autorelease pool, which belongs to a thread. Write: defer o.popPool(o.pushPool()).
func (o *objc) pushPool() uintptr {
	runtime.LockOSThread()
	return o.poolPush.Handle()
}

func (o *objc) popPool(pool uintptr) {
	o.args[0] = pool
	o.poolPop.Handle(o.args[:1]...)
	runtime.UnlockOSThread()
}

func (o *objc) selector(name string) uintptr {
	if o.selectors[name] == 0 {
		o.selectors[name] = o.registerName.Handle(uintptr(unsafe.Pointer(dynlib.CString(name))))
	}
	return o.selectors[name]
}

func (o *objc) class(name string) id {
	return o.getClass.Handle(uintptr(unsafe.Pointer(dynlib.CString(name))))
}

// send is for methods that take and return only words. A pointer must be to a live heap object.
func (o *objc) send(receiver id, selector string, args ...uintptr) uintptr {
	o.args[0], o.args[1] = receiver, o.selector(selector)
	return o.msgSend.Handle(o.args[:2+copy(o.args[2:], args)]...)
}

// sendTriples is for methods that take one or two triples by value. purego can lay those out, but allocates to do it.
func (o *objc) sendTriples(receiver id, selector string, triples ...triple) uintptr {
	copy(o.triples[:], triples)
	if runtime.GOARCH == "arm64" {
		// A struct of over 16 bytes goes as the address of a copy.
		return o.send(receiver, selector, dynlib.Address(&o.triples[0]), dynlib.Address(&o.triples[1]))
	}
	// On amd64 it goes on the stack, as words do once the six registers are taken.
	a, b := o.triples[0], o.triples[1]
	return o.send(receiver, selector, 0, 0, 0, 0, a[0], a[1], a[2], b[0], b[1], b[2])
}

func (o *objc) seconds(receiver id, selector string) float64 {
	return o.sendForFloat(receiver, o.selector(selector))
}

func (o *objc) release(object id) { o.send(object, "release") }

// isTrue reads a BOOL, which sets only the low byte of its register.
func isTrue(result uintptr) bool { return byte(result) != 0 }

// pointerTo turns an address of C's memory into a pointer.
func pointerTo(address uintptr) *byte { return *(**byte)(unsafe.Pointer(&address)) }

// nsString makes an autoreleased NSString. Text that is not UTF-8 would give nil, so it is mended.
func (o *objc) nsString(s string) id {
	text := dynlib.CString(strings.ToValidUTF8(s, "?"))
	defer runtime.KeepAlive(text)
	return o.send(o.class("NSString"), "stringWithUTF8String:", dynlib.Address(text))
}

// text sends a message that returns an NSString.
func (o *objc) text(receiver id, selector string) string {
	return o.goString(o.send(receiver, selector))
}

func (o *objc) goString(s id) string { return dynlib.GoString(pointerTo(o.send(s, "UTF8String"))) }

// elements lists an NSArray.
func (o *objc) elements(array id) []id {
	all := make([]id, o.send(array, "count"))
	for i := range all {
		all[i] = o.send(array, "objectAtIndex:", uintptr(i))
	}
	return all
}
