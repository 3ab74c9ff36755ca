package tuning

import (
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/kernelname"
)

// History is what [Watch] has stored of a file.
type History struct {
	// Lines has the latest line last, and each one's versions oldest first. A version's Number is its stored one.
	Lines [][]Version
	// Folder holds them. Beyond MaxVersions or MaxBytes the oldest go, but never a line's best or latest.
	Folder      string
	MaxVersions int
	MaxBytes    int64
	// Kernels names the file's kernels, such as "mm.c#tiled", that have histories of their own.
	Kernels []string
	// Problems name the versions that cannot be read.
	Problems []error
}

// ReadHistory lists the stored versions of a file, which need no longer exist. Any error is an [*engine.InputError].
func ReadHistory(name string) (History, error) {
	if kernelfile.IsStored(name) {
		file, kernel := kernelname.Cut(name)
		file, _, _ = versionstore.Split(file)
		file = kernelname.Join(file, kernel)
		return History{}, badinput.Errorf("%s is one version; tensortop show prints it, and tensortop history %s lists them all", name, file)
	}
	store, err := kernelfile.StoreOf(name)
	if err != nil {
		return History{}, badinput.Errorf("%w", err)
	}
	records, problems, err := store.Records()
	if err != nil {
		return History{}, badinput.Errorf("%w", err)
	}
	history := History{Folder: store.Dir, MaxVersions: versionstore.DefaultLimit.Versions, MaxBytes: versionstore.DefaultLimit.Bytes, Problems: problems}
	for _, kernel := range store.Kernels() {
		history.Kernels = append(history.Kernels, kernelname.Join(name, kernel))
	}
	for _, line := range versionstore.Lines(records) {
		versions, problems := versionsOf(name, store, line, func(stored int) int { return stored })
		history.Problems = append(history.Problems, problems...)
		if len(versions) > 0 {
			history.Lines = append(history.Lines, ranked(versions))
		}
	}
	return history, nil
}

// StoredSource is the text of a stored version.
type StoredSource struct {
	Text string
	// Others are the paths of the headers and modules that are stored with it.
	Others   []string
	Warnings []string
}

// ReadSource reads a version named as "mm.c@3" or "mm.c@best". Any error is an [*engine.InputError].
func ReadSource(name string) (StoredSource, error) {
	version, err := kernelfile.OpenStored(name)
	if err != nil {
		return StoredSource{}, badinput.Errorf("%w", err)
	}
	stored := StoredSource{Text: version.Sources[0].Text, Warnings: version.Warnings}
	for _, other := range version.Sources[1:] {
		stored.Others = append(stored.Others, other.Path)
	}
	return stored, nil
}
