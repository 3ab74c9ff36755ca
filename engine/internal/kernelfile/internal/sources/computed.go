package sources

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// ComputesIncludes reports whether only a compiler can tell which headers the file includes.
func (f *File) ComputesIncludes() bool {
	return len(f.Lines("include_next")) > 0 || len(f.Lines("import")) > 0 || slices.ContainsFunc(f.Lines("include"), isComputed)
}

func isComputed(include []lex.Token) bool { return include[2].Kind == lex.Name }

// AddComputed reads the user's headers among those that a compiler listed for some files. It worked
// on a copy of them under root, and looked in the original folders too. AddComputed reports whether
// any is new to those files. Another listing may then find more, which those include in turn.
func (t *Tree) AddComputed(ctx context.Context, files []*File, root string, listed []string) (grown bool, err error) {
	includers := slices.DeleteFunc(slices.Clone(files), func(f *File) bool { return !f.ComputesIncludes() })
	written := map[string]bool{}
	for _, f := range files {
		for _, include := range f.Includes() {
			written[include.Path] = written[include.Path] || !isComputed(include.Line)
		}
	}
	for _, entry := range listed {
		copied := entry
		if !filepath.IsAbs(entry) {
			copied = filepath.Join(Mirror(root, t.Dir), entry)
		}
		if written[entry] || slices.ContainsFunc(files, func(f *File) bool { return Mirror(root, f.Path) == filepath.Clean(copied) }) {
			continue
		}
		for _, from := range includers {
			header, err := t.findListed(ctx, from, entry)
			if err != nil {
				return false, err
			}
			if header != nil && !slices.Contains(files, header) && !slices.Contains(from.Computed, header) {
				from.Computed, grown = append(from.Computed, header), true
			}
		}
	}
	return grown, t.Follow(ctx)
}

// findListed takes a header's name, or its path on the disk. It returns nil for one outside the user's folders.
func (t *Tree) findListed(ctx context.Context, from *File, entry string) (*File, error) {
	if !filepath.IsAbs(entry) {
		return t.find(ctx, from, csource.Include{Path: entry, Quoted: true})
	}
	for _, folder := range t.foldersFor(from, true) {
		name, inside := strings.CutPrefix(filepath.ToSlash(entry), filepath.ToSlash(folder)+"/")
		if !inside {
			continue
		}
		if header, _ := t.read(ctx, t.Origin, filepath.Clean(entry)); header != nil {
			return header, nil
		}
		// A revision may have it in another folder, or not at all.
		return t.find(ctx, from, csource.Include{Path: name, Quoted: true})
	}
	return nil, nil
}
