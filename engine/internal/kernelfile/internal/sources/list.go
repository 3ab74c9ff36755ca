package sources

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/gitrepo"
)

// List returns the sorted names in a folder, or none if it cannot be read. Some may be of folders.
func (o Origin) List(ctx context.Context, folder string) (names []string) {
	switch {
	case o.stored != nil:
		for path := range o.stored {
			if filepath.Dir(path) == folder {
				names = append(names, filepath.Base(path))
			}
		}
	case o.InGit() && gitrepo.Holds(o.revision.Root, folder):
		names = o.revision.list(ctx, folder)
	default:
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
	}
	slices.Sort(names)
	return names
}

func (r *revision) list(ctx context.Context, folder string) (names []string) {
	if submodule, err := r.submoduleOf(ctx, filepath.Join(folder, "any")); err == nil {
		return submodule.list(ctx, folder)
	}
	relative, _ := filepath.Rel(r.Root, folder) // the caller has seen that it is inside
	command := []string{"ls-tree", "-z", "--name-only", r.tree}
	if r.tree == "" {
		command = []string{"ls-files", "-z"}
	}
	listed, _ := r.git(ctx, "", slices.Concat([]string{"--literal-pathspecs"}, command, []string{"--", filepath.ToSlash(relative) + "/"})...) // a failure lists nothing
	for path := range strings.SplitSeq(string(listed), "\x00") {
		if path != "" && filepath.Dir(path) == relative {
			names = append(names, filepath.Base(path))
		}
	}
	return names
}
