package sources

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Mirror returns where an absolute path lies in a copy of the tree under root.
// The copy keeps whole paths, so that ../ leads where it did.
func Mirror(root, path string) string {
	return filepath.Join(root, strings.TrimPrefix(path, filepath.VolumeName(path)))
}

// Write makes a file, and its folder.
func Write(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

// Copy writes files under root, each with the text that textOf gives. For #pragma once the copies are
// as alike as the originals: Clang knows a file by its inode, and GCC by its text and its time.
func (t *Tree) Copy(root string, files []*File, textOf func(*File) string) error {
	var err error
	for _, folder := range append([]string{t.Dir}, t.Search...) {
		err = errors.Join(err, os.MkdirAll(Mirror(root, folder), 0o700))
	}
	copies := map[string]string{}
	for i, f := range files {
		path := Mirror(root, f.Path)
		// A file system without hard links gets a second copy, which is enough for GCC.
		if twin, ok := copies[f.Identity()]; ok && (twin == path || os.MkdirAll(filepath.Dir(path), 0o700) == nil && os.Link(twin, path) == nil) {
			continue
		}
		copies[f.Identity()] = path
		modified := time.Now().Add(-time.Duration(i) * time.Second)
		if info, err := os.Stat(f.Path); err == nil {
			modified = info.ModTime()
		}
		err = errors.Join(err, Write(path, textOf(f)), os.Chtimes(path, modified, modified))
	}
	return err
}

// Identity is equal for two files that are one, reached through a symbolic link.
func (f *File) Identity() string {
	resolved, err := filepath.EvalSymlinks(f.Path)
	if err != nil {
		resolved = f.Path
	}
	return resolved + "\x00" + f.Text
}
