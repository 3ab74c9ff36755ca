// Package sources reads a kernel file and the files that it needs, from the disk, a git
// revision or a stored version, once. Every build then starts from that same text.
//
// Start with [Locate], then [NewTree] and [Tree.Add].
package sources

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/internal/text"
)

// Limits far above real use.
const (
	maxFiles = 4096
	maxBytes = 16 << 20
	// A token takes far more memory than its text.
	maxTokens = 1_000_000
)

// ErrTooLarge says that a file's headers are past the limits.
var ErrTooLarge = fmt.Errorf("the file and its headers are over the limit of %d files, %s or %d tokens; give a large library's folder to -I as an absolute path", maxFiles, text.Bytes(maxBytes), maxTokens)

// File is one file of a tree.
type File struct {
	*csource.Unit
	// Path is absolute. Name is relative to the tree's folder, with forward slashes.
	Path, Name string
	// Headers holds the file that each #include found, by the offset of its line.
	Headers map[int]*File
	// Computed holds the headers that it names through macros, as a compiler listed them.
	Computed []*File
	// Quotes take out the raw string's marks around an OpenCL file that is written for C++ to #include.
	Quotes []csource.Edit
}

// OpenCLExtensions are those of OpenCL files, the usual one first.
var OpenCLExtensions = []string{".cl", ".opencl", ".ocl"}

// Incomplete reports whether the file includes a header, other than a system's, that was not found.
func (f *File) Incomplete() bool {
	return slices.ContainsFunc(f.Lines("include"), func(line []lex.Token) bool { return line[2].Text != "<" && f.Headers[line[0].Start] == nil })
}

// Tree is a set of files, with the headers that they include.
type Tree struct {
	Origin Origin
	// Dir is the kernel file's folder.
	Dir string
	// Search lists the folders that are searched for headers, after the includer's own.
	Search []string
	Files  []*File
	// Borrowed names the headers that a revision lacks, which came from the disk.
	Borrowed []string

	// tried holds every path that was looked at: nil for one that could not be read.
	tried         map[string]*File
	bytes, tokens int
}

// NewTree returns an empty tree.
func NewTree(origin Origin, dir string) *Tree {
	return &Tree{Origin: origin, Dir: dir, tried: map[string]*File{}}
}

// Abs resolves a path that a directive gives.
func (t *Tree) Abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(t.Dir, path)
}

// Add reads a file, but not yet its headers.
func (t *Tree) Add(ctx context.Context, path string) (*File, error) {
	return t.read(ctx, t.Origin, t.Abs(path))
}

func (t *Tree) read(ctx context.Context, origin Origin, path string) (*File, error) {
	if f := t.tried[path]; f != nil {
		return f, nil
	}
	t.tried[path] = nil
	content, err := origin.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	code, quotes := content, []csource.Edit(nil)
	if slices.Contains(OpenCLExtensions, strings.ToLower(filepath.Ext(path))) {
		code, quotes = csource.Unquote(content)
	}
	t.bytes, t.tokens = t.bytes+len(content), t.tokens+csource.Count(code)
	if t.bytes > maxBytes || t.tokens > maxTokens || len(t.Files) == maxFiles {
		return nil, ErrTooLarge
	}
	name, err := filepath.Rel(t.Dir, path)
	if err != nil {
		name = path
	}
	f := &File{Unit: csource.Scan(code), Path: path, Name: filepath.ToSlash(name), Headers: map[int]*File{}, Quotes: quotes}
	f.Text = content
	t.tried[path], t.Files = f, append(t.Files, f)
	return f, nil
}

// Follow reads the headers of every file, and theirs. One that is not found is left to the compiler.
func (t *Tree) Follow(ctx context.Context) error {
	for done := 0; done < len(t.Files); {
		f := t.Files[done]
		done++ // the list grows as headers are found
		for _, include := range f.Includes() {
			header, err := t.find(ctx, f, include)
			if err != nil {
				return err
			}
			switch offset := include.Line[0].Start; {
			case header == nil:
			case !isComputed(include.Line) || f.Computed == nil:
				f.Headers[offset] = header
			case !slices.Contains(f.Computed, header):
				// The macro's value in this file was only a guess, which a flag may have overridden.
				delete(f.Headers, offset)
				f.Computed = append(f.Computed, header)
			}
		}
	}
	return ctx.Err()
}

// foldersFor lists where an #include of a file is looked for.
func (t *Tree) foldersFor(from *File, quoted bool) []string {
	if !quoted {
		return t.Search
	}
	return slices.Compact(slices.Concat([]string{filepath.Dir(from.Path)}, t.Search, []string{t.Dir}))
}

func (t *Tree) find(ctx context.Context, from *File, include csource.Include) (*File, error) {
	folders, origins := t.foldersFor(from, include.Quoted), []Origin{t.Origin}
	if t.Origin.InGit() {
		// Generated headers are in no revision.
		origins = append(origins, Origin{})
	}
	for i, origin := range origins {
		for _, folder := range folders {
			path := filepath.Join(folder, include.Path)
			if filepath.IsAbs(include.Path) {
				path = filepath.Clean(include.Path)
			}
			header, err := t.read(ctx, origin, path)
			if errors.Is(err, ErrTooLarge) || len(t.tried) > 4*maxFiles {
				return nil, ErrTooLarge
			}
			if header != nil && i > 0 {
				t.Borrowed = append(t.Borrowed, header.Name)
			}
			if header != nil {
				return header, nil
			}
			if !include.Quoted {
				delete(t.tried, path) // a system header is not worth watching for
			}
		}
	}
	return nil, nil
}

// Included lists the headers that the file itself includes.
func (f *File) Included() []*File {
	var headers []*File
	for _, offset := range slices.Sorted(maps.Keys(f.Headers)) {
		headers = append(headers, f.Headers[offset])
	}
	return append(headers, f.Computed...)
}

// Closure returns the files, then every header that they reach.
func Closure(files ...*File) []*File {
	all := slices.Clone(files)
	for i := 0; i < len(all); i++ {
		for _, header := range all[i].Included() {
			if !slices.Contains(all, header) {
				all = append(all, header)
			}
		}
	}
	return all
}

// Paths lists the files that were read, then those that were looked for in vain.
func (t *Tree) Paths() []string {
	var paths []string
	for _, f := range t.Files {
		paths = append(paths, f.Path)
	}
	for _, path := range slices.Sorted(maps.Keys(t.tried)) {
		if t.tried[path] == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

// Fingerprint is equal for two lists of files with the same names and text.
func Fingerprint(files []*File) string {
	sum := sha256.New()
	for _, f := range files {
		fmt.Fprintf(sum, "%s\x00%s\x00", f.Name, f.Text)
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
