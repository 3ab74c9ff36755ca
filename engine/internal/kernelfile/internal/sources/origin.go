package sources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/gitrepo"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
)

// Origin is where files are read from: the disk, a git revision, or a stored version.
type Origin struct {
	// Warnings are about how it was chosen.
	Warnings []string
	revision *revision
	// stored has the text of a stored version's files, by path.
	stored map[string]string
}

// SplitRevision takes "GITREV:path" apart, and drops a #NAME. A file that exists under the whole name is no revision.
func SplitRevision(name string) (revision, path string, ok bool) {
	name, _ = kernelname.Cut(name)
	if _, err := os.Lstat(name); err == nil || filepath.VolumeName(name) != "" || filepath.IsAbs(name) {
		return "", name, false
	}
	if revision, path, ok = strings.Cut(name, ":"); !ok {
		return "", name, false
	}
	return revision, path, true
}

// Locate returns the origin of a name, and the absolute path of its file.
func Locate(ctx context.Context, name string) (Origin, string, error) {
	if _, _, stored := SplitVersion(name); stored {
		version, err := OpenVersion(name)
		if err != nil {
			return Origin{}, "", err
		}
		return Stored(version), version.Sources[0].Path, nil
	}
	revision, written, inGit := SplitRevision(name)
	path, folder, err := absolute(written)
	if err != nil || !inGit {
		return Origin{}, path, err
	}
	repository, err := gitrepo.Find(ctx, folder)
	if err != nil {
		return Origin{}, path, fmt.Errorf("%s is no file, and as GITREV:path it needs git and a repository: %w", name, err)
	}
	var o Origin
	o.revision, err = openRevision(ctx, repository, revision)
	if err != nil {
		return Origin{}, path, err
	}
	// Git itself reads the path from the top of the repository, so that works too.
	if _, err := o.Read(ctx, path); errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(written) {
		if _, err := o.Read(ctx, filepath.Join(repository.Root, written)); err == nil {
			path = filepath.Join(repository.Root, written)
		}
	}
	return o, path, nil
}

// absolute returns a path with its folder's links resolved, and the nearest folder to it that exists.
// The compiler would follow ../ from the real folder, and git knows no other.
func absolute(written string) (path, folder string, err error) {
	path, err = filepath.Abs(written)
	if err != nil {
		return "", "", err
	}
	folder = existingFolder(filepath.Dir(path))
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		return filepath.Join(resolved, strings.TrimPrefix(path, folder)), resolved, nil
	}
	return path, folder, nil
}

func existingFolder(path string) string {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			break
		}
	}
	return path
}

// InGit reports whether the origin is a revision.
func (o Origin) InGit() bool { return o.revision != nil }

// IsStored reports whether the origin is a stored version.
func (o Origin) IsStored() bool { return o.stored != nil }

// Read returns a file's text. A file outside the repository is read from the disk.
func (o Origin) Read(ctx context.Context, path string) (string, error) {
	if content, found := o.stored[path]; found {
		return content, nil
	} else if o.stored != nil {
		return "", fs.ErrNotExist
	}
	if o.InGit() {
		return o.revision.read(ctx, path)
	}
	return readRegular(path)
}

// readRegular refuses a pipe or a device, on which reading could wait for ever.
func readRegular(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", path)
	}
	return text.ReadFile(path)
}
