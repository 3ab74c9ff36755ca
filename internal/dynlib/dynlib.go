// Package dynlib loads shared libraries at run time, and calls their C functions. Start with [Open].
package dynlib

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Library is a loaded shared library. It is never unloaded: drivers and OpenMP leave threads behind.
type Library struct {
	Path   string
	handle uintptr
	// missing lists the functions that Need did not find.
	missing []string
}

// Open loads the first of the names or paths that it can. On Windows it does not
// search PATH or the working folder, where anyone may have put a DLL.
func Open(names ...string) (*Library, error) { return openFirst(names, options{}) }

// OpenOnPath is [Open] with Windows' usual search, which includes PATH, both for
// the library and for those that it needs. On other systems the two are the same.
func OpenOnPath(names ...string) (*Library, error) { return openFirst(names, options{onPath: true}) }

// OpenPreferringOwn is [OpenOnPath] for a library whose functions may have the names of the C
// library's, such as step or random. Linux would otherwise call the C library's in their place.
func OpenPreferringOwn(name string) (*Library, error) {
	return openFirst([]string{name}, options{onPath: true, preferOwn: true})
}

type options struct{ onPath, preferOwn bool }

func openFirst(names []string, how options) (*Library, error) {
	var first error
	for _, name := range names {
		handle, err := open(name, how)
		if err == nil {
			return &Library{Path: name, handle: handle}, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, cmp.Or(first, errors.New("there is no such library for this system"))
}

// Find looks up a function that the library may lack.
func (l *Library) Find(name string) Func { return Func{name, lookup(l.handle, name)} }

// FindLinked is [Library.Find] for a function of a library that this one links to.
// Windows does not search those, so there it tries whichever of the named DLLs are loaded.
func (l *Library) FindLinked(name string, dlls ...string) Func {
	return Func{name, cmp.Or(lookup(l.handle, name), lookupLoaded(dlls, name))}
}

// Need looks up a function that must be there. Ask [Library.Complete] before calling any.
func (l *Library) Need(name string) Func {
	f := l.Find(name)
	if !f.Found() {
		l.missing = append(l.missing, name)
	}
	return f
}

// Complete reports the first needed function that is missing.
func (l *Library) Complete() error {
	if len(l.missing) > 0 {
		return fmt.Errorf("%s has no %s", l.Path, l.missing[0])
	}
	return nil
}

// Func is a C function whose arguments are all integers or pointers.
type Func struct {
	Name    string
	Address uintptr
}

// Found reports whether the library has the function.
func (f Func) Found() bool { return f.Address != 0 }

// Call calls a function that returns a C int. A pointer converted to uintptr in
// the argument list stays valid for the call. Listing arguments allocates, so
// timed code passes a slice that it made beforehand.
//
//go:uintptrescapes
func (f Func) Call(args ...uintptr) int32 {
	result, _, _ := purego.SyscallN(f.Address, args...)
	return int32(result)
}

// Handle is Call for a function that returns a pointer.
//
//go:uintptrescapes
func (f Func) Handle(args ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(f.Address, args...)
	return result
}

// Address returns the address of a heap object, for an argument list that is
// made beforehand. The list's owner must keep the object alive.
//
//go:noinline
func Address[T any](p *T) uintptr {
	if p == nil {
		// Never reached with an object, but it rules the stack out, which moves.
		panic(p)
	}
	return uintptr(unsafe.Pointer(p))
}

// CString returns s with a NUL after it.
func CString(s string) *byte { return &append([]byte(s), 0)[0] }

// CStrings returns an array of C strings, with a null pointer after it.
func CStrings(list []string) **byte {
	pointers := make([]*byte, len(list)+1)
	for i, s := range list {
		pointers[i] = CString(s)
	}
	return &pointers[0]
}

// Text returns what a buffer holds before its first NUL.
func Text(buffer []byte) string {
	before, _, _ := bytes.Cut(buffer, []byte{0})
	return string(before)
}

// GoString copies a C string, which may be null.
func GoString(p *byte) string {
	length := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(p, length))
}
