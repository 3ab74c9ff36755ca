// Package prebuilt takes a shared library that the user's own build has made, with those of
// the same build that it needs. It never takes one that is half written, and it gives each
// copy a name of its own, since a loader would take a second version for the first.
//
// Start with [Read], then [Library.Install].
package prebuilt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tensortop/tensortop/engine/internal/gitrepo"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/internal/text"
)

// maxKeptBytes is the most of one version's libraries that is held in memory, and stored.
const maxKeptBytes = 8 << 20

// notKept starts what stands for the bytes of a larger one. Their checksum follows.
const notKept = "\x00not kept "

// Library is a shared library as it was at one moment.
type Library struct {
	// Files has the library first, then those of its build that it needs.
	Files []*File
	// Paths are the files in which a change makes another version, whether they exist or not.
	Paths []string
	// shared are needed libraries that stay where they are, and that the copy would not find by itself.
	shared []string
}

// File is one library.
type File struct {
	Path     string
	Modified time.Time
	// Sum is equal for the same bytes, and Digest for the same code and data.
	Sum, Digest string
	Symbols
	// content is shared by the versions that have the same.
	content unique.Handle[string]
}

// Stored returns what to store for the file: its bytes, unless the version is too large.
func (f *File) Stored() string { return f.content.Value() }

// Request says which library to read.
type Request struct {
	// Path is absolute, and From is the kernel file's folder.
	Path, From string
	// Stored, if set, takes the disk's place. It gives what [File.Stored] gave.
	Stored func(path string) (string, error)
}

// Read takes the library once no one is writing it. The error may wrap [fs.ErrNotExist] or [ErrBusy].
// Even then the result has its Paths.
func Read(ctx context.Context, r Request) (*Library, error) {
	l := &Library{Paths: []string{r.Path}}
	if err := l.add(ctx, r, r.Path, nil); err != nil {
		return l, err
	}
	size := 0
	for _, f := range l.Files {
		size += len(f.Stored())
	}
	for _, f := range l.Files {
		if size > maxKeptBytes {
			f.content = unique.Make(notKept + f.Sum)
		}
	}
	return l, nil
}

// add reads a file, then those that it needs. inherited are the folders that its loaders have searched for it.
func (l *Library) add(ctx context.Context, r Request, path string, inherited []string) error {
	f, err := r.read(ctx, path)
	if err != nil {
		return err
	}
	l.Files = append(l.Files, f)
	folders := slices.Concat(f.searchPath(), inherited)
	for _, name := range f.needed {
		if err := l.addNeeded(ctx, r, name, folders); err != nil {
			return err
		}
	}
	return nil
}

// runtimes are loaded once for all versions, wherever they lie. LLVM's OpenMP refuses to start twice.
var runtimes = regexp.MustCompile(`^lib(gomp|omp|iomp5|stdc\+\+|c\+\+|c\+\+abi|gcc_s|cudart|std)[-.]`)

func (l *Library) addNeeded(ctx context.Context, r Request, name string, folders []string) error {
	if filepath.IsAbs(name) {
		folders, name = []string{filepath.Dir(name)}, filepath.Base(name)
	}
	if slices.ContainsFunc(l.Files, func(f *File) bool { return f.answersTo(name) }) {
		return nil
	}
	for _, folder := range folders {
		path := filepath.Join(folder, name)
		if runtimes.MatchString(name) || !r.inBuild(path) {
			if _, err := os.Stat(path); err == nil {
				l.shared = append(l.shared, path)
				return nil
			}
			continue
		}
		l.Paths = append(l.Paths, path)
		if err := l.add(ctx, r, path, folders); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil // it is the system's, or else the loader will say that it is missing
}

func (f *File) answersTo(name string) bool {
	return filepath.Base(name) == filepath.Base(f.Path) || name == f.soname
}

// searchPath lists the folders that the file itself names for the loader.
func (f *File) searchPath() (folders []string) {
	origins := []string{filepath.Dir(f.Path)}
	if resolved, err := filepath.EvalSymlinks(f.Path); err == nil {
		origins = append(origins, filepath.Dir(resolved))
	}
	for _, written := range f.runPath {
		for _, origin := range origins {
			folder := filepath.Clean(strings.NewReplacer("${ORIGIN}", origin, "$ORIGIN", origin).Replace(written))
			if filepath.IsAbs(folder) && !slices.Contains(folders, folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// inBuild reports whether a path is in the build's folder: the outermost one above the library that
// does not hold the kernel file too. Where there is none, it is the library's own.
func (r Request) inBuild(path string) bool {
	folder := filepath.Dir(r.Path)
	for parent := filepath.Dir(folder); parent != folder && !gitrepo.Holds(parent, r.From); parent = filepath.Dir(folder) {
		folder = parent
	}
	resolved, err := filepath.EvalSymlinks(folder)
	return gitrepo.Holds(folder, path) || err == nil && gitrepo.Holds(resolved, path)
}

func (r Request) read(ctx context.Context, path string) (*File, error) {
	if r.Stored == nil {
		return readWhole(ctx, path)
	}
	content, err := r.Stored(path)
	if err != nil {
		return nil, err
	}
	return parse(path, []byte(content))
}

func parse(path string, data []byte) (*File, error) {
	if bytes.HasPrefix(data, []byte(notKept)) {
		return nil, fmt.Errorf("this version of it was not kept, as it was over %s", text.Bytes(maxKeptBytes))
	}
	symbols, err := symbolsOf(data)
	if err != nil {
		return nil, err
	}
	digest, err := toolchain.DigestOf(data)
	return &File{Path: path, Sum: fmt.Sprintf("%x", sha256.Sum256(data)), Digest: digest, Symbols: symbols, content: unique.Make(string(data))}, err
}

// data returns the file as it was read. A large one must still be so on the disk.
func (f *File) data() ([]byte, error) {
	if !strings.HasPrefix(f.Stored(), notKept) {
		return []byte(f.Stored()), nil
	}
	data, err := os.ReadFile(f.Path)
	if err != nil || fmt.Sprintf("%x", sha256.Sum256(data)) != f.Sum {
		return nil, fmt.Errorf("%s has been rebuilt, and a version of over %s is not kept", filepath.Base(f.Path), text.Bytes(maxKeptBytes))
	}
	return data, nil
}
