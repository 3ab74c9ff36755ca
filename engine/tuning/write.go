package tuning

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/text"
)

var errDemoSteps = errors.New("the demo's steps are built in; tensortop new matmul matmul.go starts a kernel of your own")

// WriteStarter writes a working kernel for an op, or for "custom", in the
// language of the path's extension. It never overwrites. An unknown op or
// extension, and a path that exists, are each an [*engine.InputError].
func WriteStarter(op, path string) error {
	starter, err := kernelfile.Starter(op, path)
	if err != nil {
		return badinput.Errorf("%w", err)
	}
	err = create(path, starter)
	if errors.Is(err, fs.ErrExist) {
		return badinput.Errorf("%s exists, and is left as it is; choose another name", path)
	}
	return err
}

// create makes the folders on the way, and leaves no part of a file behind.
func create(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		_, err = file.WriteString(content)
		if err = errors.Join(err, file.Close()); err != nil {
			_ = os.Remove(path) // the write's error says more
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// WriteBest writes out the fastest of the versions that the given one can be
// compared with, beside its file and under a new name, such as "mm.v7.c". If
// its headers have changed since, it writes a folder that holds them too. It
// returns the best version's number and the path of its file.
func (s *Session) WriteBest(among int) (number int, path string, err error) {
	var best *versionState
	s.locked(func() {
		// For a version with no time, use its file's running version.
		v := s.find(among)
		if v != nil && !v.Good() {
			v = s.lastGood(v.File, nil)
		}
		if v != nil {
			best = bests(s.versions)[v.chain]
		}
	})
	switch {
	case s.IsDemo():
		return 0, "", errDemoSteps
	case best == nil:
		return 0, "", errors.New("no version has a time yet, so there is no best to write")
	}
	path, err = writeOut(best.sources, best.Name)
	return best.Number, path, err
}

// Write writes out any version, as [Session.WriteBest] does the best, and returns the path of its file.
func (s *Session) Write(number int) (path string, err error) {
	var v *versionState
	s.locked(func() { v = s.find(number) })
	switch {
	case s.IsDemo():
		return "", errDemoSteps
	case v == nil:
		return "", fmt.Errorf("the session has no version %d", number)
	case len(v.sources) == 0:
		return "", fmt.Errorf("%s has no source, as the file could not be read at the time", v.Name)
	}
	return writeOut(v.sources, v.Name)
}

func writeOut(sources []source, version string) (string, error) {
	kernel := sources[0]
	extension := filepath.Ext(kernel.Path)
	headersChanged := slices.ContainsFunc(sources[1:], func(header source) bool {
		now, err := text.ReadFile(header.Path)
		return err != nil || now != header.Text
	})
	stem := strings.TrimSuffix(kernel.Path, extension) + "." + version
	for name, suffix := stem, 2; ; name, suffix = fmt.Sprintf("%s-%d", stem, suffix), suffix+1 {
		var err error
		path := name + extension
		if headersChanged {
			path, err = createTree(name, sources)
		} else {
			err = create(path, kernel.Text)
		}
		if !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

// createTree keeps the files' places relative to each other, and returns the first one's path.
func createTree(folder string, sources []source) (string, error) {
	root := filepath.Dir(sources[0].Path)
	within := func(s source) string {
		relative, _ := filepath.Rel(root, s.Path) // empty for another drive
		return relative
	}
	outside := func(s source) bool { return !filepath.IsLocal(within(s)) }
	for slices.ContainsFunc(sources, outside) && filepath.Dir(root) != root {
		root = filepath.Dir(root)
	}
	if err := os.Mkdir(folder, 0o777); err != nil {
		return "", fmt.Errorf("cannot write %s: %w", folder, err)
	}
	for _, s := range slices.DeleteFunc(slices.Clone(sources), outside) {
		if err := create(filepath.Join(folder, within(s)), s.Text); err != nil {
			return "", errors.Join(err, os.RemoveAll(folder))
		}
	}
	return filepath.Join(folder, within(sources[0])), nil
}
