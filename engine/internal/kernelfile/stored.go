package kernelfile

import (
	"context"
	"fmt"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
)

// OnDisk reports whether a name means a file as it is now, and neither a revision's nor a stored version.
func OnDisk(name string) bool {
	_, _, inGit := sources.SplitRevision(name)
	return !inGit && !IsStored(name)
}

// IsStored reports whether a name is of the form "mm.c@3", and no file really has it.
func IsStored(name string) bool {
	_, _, stored := sources.SplitVersion(name)
	return stored
}

// StoreOf returns the store of a file's versions.
func StoreOf(name string) (versionstore.Store, error) { return sources.StoreOf(name) }

// OpenStored returns the files of a stored version, without reading its directives.
func OpenStored(name string) (versionstore.Version, error) {
	if !IsStored(name) {
		return versionstore.Version{}, fmt.Errorf("%s names no stored version; expected FILE@3 or FILE@best", name)
	}
	return sources.OpenVersion(name)
}

// ReadStored is [Read] for a version whose files are at hand. There must be at least one.
func ReadStored(ctx context.Context, name string, files []versionstore.Source) (*File, error) {
	return readEdited(ctx, name, sources.Stored(versionstore.Version{Sources: files}), files[0].Path, nil, "")
}
