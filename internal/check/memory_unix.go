//go:build unix

package check

import "golang.org/x/sys/unix"

// mapFenced maps usable bytes with a protected page on each side.
func mapFenced(usable, page int) ([]byte, error) {
	mapping, err := unix.Mmap(-1, 0, usable+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, err
	}
	inside := mapping[page : page+usable]
	if err := unix.Mprotect(inside, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		unmap(mapping)
		return nil, err
	}
	preferHugePages(inside)
	return mapping, nil
}

// unmap fails only on a slice that Mmap did not return.
func unmap(mapping []byte) { _ = unix.Munmap(mapping) }
