// Package atomicfile writes a file so that it appears whole or not at all,
// whatever other processes do. Start with [Create] or [Replace].
package atomicfile

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// probeBytes is enough to need a block of the disk.
const probeBytes = 8 << 10

// Probe reports why the file could not be written now. It leaves nothing behind.
func Probe(path string) error {
	return viaTemp(path, [][]byte{make([]byte, probeBytes)}, func(string, string) error { return nil })
}

// Create writes the parts to a new file. If there is one already, the error is [fs.ErrExist].
func Create(path string, parts ...[]byte) error { return viaTemp(path, parts, publishNew) }

// Replace writes the parts to a file, in the place of any that is there.
// Windows refuses while another program has either open, so there it tries for a moment.
func Replace(path string, parts ...[]byte) error { return viaTemp(path, parts, robustio.Rename) }

func publishNew(temp, path string) error {
	if err := os.Link(temp, path); err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	// Some file systems have no links. An empty file claims the name for a moment.
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = errors.Join(claim.Close(), robustio.Rename(temp, path)); err != nil {
		_ = os.Remove(path) // the first error says more
	}
	return err
}

// viaTemp writes a temporary file, and publishes it under path. Its errors name
// no file, since the temporary name would mean nothing to the user.
func viaTemp(path string, parts [][]byte, publish func(temp, path string) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	temp := filepath.Join(filepath.Dir(path), ".tensortop-"+rand.Text()+".tmp")
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		return errors.New("its folder does not exist")
	}
	if err != nil {
		return Cause(err)
	}
	defer func() { _ = os.Remove(temp) }() // gone already, after a rename
	if err := fill(f, parts); err != nil {
		return Cause(err)
	}
	return Cause(publish(temp, path))
}

func fill(f *os.File, parts [][]byte) (err error) {
	defer func() {
		if closeErr := f.Close(); err == nil {
			err = closeErr
		}
	}()
	for _, part := range parts {
		if _, err := f.Write(part); err != nil {
			return err
		}
	}
	return f.Sync()
}

// Cause strips the call and the path from an error of the file system.
func Cause(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	if onLink, ok := errors.AsType[*os.LinkError](err); ok {
		return onLink.Err
	}
	return err
}
