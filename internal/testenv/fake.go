package testenv

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// Library is a stand-in for a system's library, written in C++.
type Library struct {
	// Sources has a folder named fake, and Settings is whatever else the build depends on.
	Sources  fs.FS
	Settings string
	// Names are those that it is loaded by, and Arguments are for g++.
	Names, Arguments []string
}

// Build returns the library's folder, whose path starts with the prefix. It is kept, so that every package's tests share one compile.
func (l Library) Build(prefix string) (string, error) {
	hashed := []byte(l.Settings)
	err := fs.WalkDir(l.Sources, "fake", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(l.Sources, name)
		hashed = append(hashed, text...)
		return err
	})
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(prefix), 0o700)); err != nil {
		return "", err
	}
	dir := fmt.Sprintf("%s-%.8x", prefix, sha256.Sum256(hashed))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	work, err := os.MkdirTemp(filepath.Dir(prefix), "building-")
	if err != nil {
		return "", err
	}
	if err = l.compile(work); err == nil {
		// Another process may have finished first, with the same result.
		_ = os.Rename(filepath.Join(work, "fake"), dir)
		_, err = os.Stat(dir)
	}
	return dir, errors.Join(err, os.RemoveAll(work))
}

func (l Library) compile(work string) error {
	if err := os.CopyFS(work, l.Sources); err != nil {
		return err
	}
	command := exec.Command("g++", append([]string{"-std=c++17", "-shared", "-fPIC", "-o", l.Names[0]}, l.Arguments...)...)
	command.Dir = filepath.Join(work, "fake")
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Errorf("building the stand-in for %s: %w\n%s", l.Names[0], err, output)
	}
	for _, name := range l.Names[1:] {
		err = errors.Join(err, os.Symlink(l.Names[0], filepath.Join(command.Dir, name)))
	}
	return err
}
