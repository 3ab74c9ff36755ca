// Package gitrepo finds the git repository whose revisions a user means, and runs git in it.
// It is right under a hook too, whose variables would make git take any folder for the top.
//
// Start with [Find].
package gitrepo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// locations are the variables that tie git to one repository. Each may be relative to where git was started.
var locations = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE"}

// Repository is a working tree. One with only a Root is the repository that git finds there by itself.
type Repository struct {
	// Root is its top folder, with links resolved.
	Root string
	// settings are the locations that are meant for it, as NAME=value.
	settings []string
}

// Find returns the repository of an existing folder, whose links are resolved. For a submodule
// of the current folder's repository it returns that one, in which "HEAD" pins the submodule's commit.
func Find(ctx context.Context, folder string) (Repository, error) {
	here, err := filepath.Abs(".")
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		here = folder
	}
	own, gitDir, err := at(ctx, folder, nil)
	for r := own; err == nil && !Holds(r.Root, here); {
		outer, failed := r.Output(ctx, "rev-parse", "--show-superproject-working-tree")
		if failed != nil || outer == "" {
			break
		}
		var dir string
		if r, dir, failed = at(ctx, outer, nil); failed != nil {
			break
		}
		if Holds(r.Root, here) {
			own, gitDir = r, dir
		}
	}
	// A hook has GIT_DIR alone. With GIT_WORK_TREE, or where git finds nothing by itself, it is the user's choice.
	if os.Getenv("GIT_WORK_TREE") != "" || err != nil && os.Getenv("GIT_DIR") != "" {
		chosen, _, failed := at(ctx, here, settings(here, locations...))
		if failed == nil && Holds(chosen.Root, folder) && (err != nil || Holds(own.Root, chosen.Root)) {
			chosen.settings = append(chosen.settings, "GIT_WORK_TREE="+chosen.Root)
			return chosen, nil
		}
	}
	// A commit's hooks get the index that it will record, which may be a temporary one.
	if index := settings(here, "GIT_INDEX_FILE"); err == nil && index != nil && isIndexOf(gitDir, strings.TrimPrefix(index[0], "GIT_INDEX_FILE=")) {
		own.settings = index
	}
	return own, err
}

// at returns the repository that git finds from a folder, and where it keeps its own files.
func at(ctx context.Context, folder string, settings []string) (r Repository, gitDir string, err error) {
	out, err := Repository{folder, settings}.Output(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	root, gitDir, _ := strings.Cut(out, "\n")
	return Repository{filepath.Clean(root), settings}, gitDir, err
}

// isIndexOf is false for a file that lies in another repository's git folder, or is not there.
func isIndexOf(gitDir, index string) bool {
	if _, err := os.Stat(index); err != nil {
		return false
	}
	head, err := os.Stat(filepath.Join(filepath.Dir(index), "HEAD"))
	own, _ := os.Stat(filepath.Join(gitDir, "HEAD"))
	return err != nil || os.SameFile(head, own)
}

// settings returns those of the variables that are set, as absolute paths.
func settings(here string, names ...string) (set []string) {
	for _, name := range names {
		if value := os.Getenv(name); filepath.IsAbs(value) {
			set = append(set, name+"="+value)
		} else if value != "" {
			set = append(set, name+"="+filepath.Join(here, value))
		}
	}
	return set
}

// Holds reports whether a path is a folder or lies under it.
func Holds(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// Command returns git, to be run at the repository's top.
func (r Repository) Command(ctx context.Context, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", arguments...)
	cmd.Dir = r.Root
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(locations, name)
	}), r.settings...)
	return cmd
}

// Output runs git, and returns what it prints without the last line's end. Its error is in git's own words.
func (r Repository) Output(ctx context.Context, arguments ...string) (string, error) {
	out, err := r.Command(ctx, arguments...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(cmp.Or(strings.TrimSpace(string(exit.Stderr)), err.Error()))
	}
	return strings.TrimRight(string(out), "\r\n"), err
}
