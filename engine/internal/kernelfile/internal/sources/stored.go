package sources

import (
	"fmt"
	"os"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/kernelname"
)

// SplitVersion takes "path@3" apart, and drops a #NAME. A file that exists under the whole name is no stored version.
func SplitVersion(name string) (path, version string, ok bool) {
	name, _ = kernelname.Cut(name)
	if _, err := os.Lstat(name); err == nil {
		return name, "", false
	}
	return versionstore.Split(name)
}

// StoreOf returns the store of the file at a path, however that is spelled, or that of its kernel "path#NAME".
func StoreOf(name string) (versionstore.Store, error) {
	written, kernel := kernelname.Cut(name)
	path, _, err := absolute(written)
	if err != nil {
		return versionstore.Store{}, err
	}
	store, err := versionstore.Of(path)
	return store.OfKernel(kernel), err
}

// KernelsWithVersion lists the kernels for which "path@3" stands, as the file has no such version of its own.
func KernelsWithVersion(name string) (kernels []string) {
	written, version, stored := SplitVersion(name)
	store, err := StoreOf(written)
	if !stored || err != nil || store.Has(version) {
		return nil
	}
	return slices.DeleteFunc(store.Kernels(), func(kernel string) bool { return !store.OfKernel(kernel).Has(version) })
}

// OpenVersion returns the files of "path@3" or "path@best".
func OpenVersion(name string) (opened versionstore.Version, err error) {
	file, kernel := kernelname.Cut(name)
	written, version, _ := versionstore.Split(file)
	if _, path, inGit := SplitRevision(written); inGit {
		return opened, fmt.Errorf("%s names both a git revision and a stored version; write %s or %s@%s", name, written, path, version)
	}
	store, err := StoreOf(written)
	// A function's name may follow a version of a file that was watched whole.
	if ofKernel := store.OfKernel(kernel); err == nil && (slices.Contains(store.Kernels(), kernel) || !store.Has(version)) {
		store = ofKernel
	}
	if err == nil {
		opened, err = store.Open(version)
	}
	if err != nil {
		return opened, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return opened, nil
}

// Stored returns the origin that has a version's files and no others, so that no later header stands in for its own.
func Stored(version versionstore.Version) Origin {
	o := Origin{Warnings: version.Warnings, stored: map[string]string{}}
	for _, file := range version.Sources {
		o.stored[file.Path] = file.Text
	}
	return o
}
