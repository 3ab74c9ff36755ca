// Package gitbase lists how a working tree differs from its merge base with a
// revision. It knows nothing of kernels, and reads no file.
//
// Start with [Find].
package gitbase

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/gitrepo"
	"github.com/tensortop/tensortop/internal/text"
)

// Base is a merge base, and the working tree's files against it. Every path is absolute.
type Base struct {
	// Commit is abbreviated.
	Commit string
	// Roots are the paths that were asked for, with their folders' links resolved.
	Roots []string
	// Files are those under the roots, untracked ones included. An ignored file is there only if it is a root.
	Files []string
	// Removed are the base's files that are gone or are now ignored, under the roots or not.
	Removed []string

	repo             gitrepo.Repository
	onBase, modified map[string]bool
}

// Find looks in the repository of the first path. All of its errors are bad input.
func Find(ctx context.Context, revision string, paths []string) (*Base, error) {
	b := new(Base)
	for _, path := range paths {
		root, err := resolve(path)
		if err != nil {
			return nil, err
		}
		b.Roots = append(b.Roots, root)
	}
	var err error
	b.repo, err = gitrepo.Find(ctx, existingFolder(b.Roots[0]))
	if err != nil {
		return nil, fmt.Errorf("--base needs git, and a repository that holds %s: %w", paths[0], err)
	}
	if i := slices.IndexFunc(b.Roots, func(root string) bool { return !gitrepo.Holds(b.repo.Root, root) }); i >= 0 {
		return nil, fmt.Errorf("%s is outside the repository %s; compare each repository by itself", paths[i], b.repo.Root)
	}
	b.Commit, err = b.mergeBase(ctx, revision)
	if err != nil {
		return nil, err
	}
	return b, b.listFiles(ctx)
}

// Had reports whether the base has the file, or the submodule that it is in.
func (b *Base) Had(path string) bool { return b.within(b.onBase, path) }

// Changed reports whether a file was added, edited or removed. So is all in a submodule or behind a link that was.
func (b *Base) Changed(path string) bool { return b.within(b.modified, path) }

func (b *Base) within(entries map[string]bool, path string) bool {
	for ; gitrepo.Holds(b.repo.Root, path) && path != b.repo.Root; path = filepath.Dir(path) {
		if entries[path] {
			return true
		}
	}
	return false
}

// Covers reports whether a path is under one of the roots.
func (b *Base) Covers(path string) bool {
	return slices.ContainsFunc(b.Roots, func(root string) bool { return gitrepo.Holds(root, path) })
}

func (b *Base) mergeBase(ctx context.Context, revision string) (string, error) {
	commitOf := func(revision string) (string, error) {
		return b.repo.Output(ctx, "rev-parse", "--verify", "--quiet", "--short=10", "--end-of-options", revision+"^{commit}")
	}
	const deepen = "run git fetch --unshallow, or in GitHub Actions check out with fetch-depth: 0"
	shallow, _ := b.repo.Output(ctx, "rev-parse", "--is-shallow-repository") // it only chooses the advice
	name := text.Clip(revision)
	commit, err := commitOf(revision)
	if err != nil {
		if _, err := commitOf("origin/" + revision); err == nil {
			return "", fmt.Errorf("git knows no revision %q in %s; did you mean origin/%s?", name, b.repo.Root, name)
		}
		branch, advice := strings.TrimPrefix(name, "origin/"), ""
		if shallow == "true" {
			advice = ". This clone is also shallow, so " + deepen
		}
		return "", fmt.Errorf("git knows no revision %q in %s; for a remote's branch, run git fetch origin %s:refs/remotes/origin/%[3]s and name origin/%[3]s%s", name, b.repo.Root, branch, advice)
	}
	commit, err = b.repo.Output(ctx, "merge-base", commit, "HEAD")
	switch {
	case err == nil:
		return commitOf(commit)
	case shallow == "true":
		return "", fmt.Errorf("this clone is too shallow to have the merge base with %s; %s", name, deepen)
	}
	return "", fmt.Errorf("HEAD and %s have no commit in common; name a revision that this branch started from", name)
}

func (b *Base) listFiles(ctx context.Context) (err error) {
	list := func(arguments ...string) (paths []string) {
		out, failure := b.repo.Output(ctx, arguments...)
		err = cmp.Or(err, failure)
		for name := range strings.FieldsFuncSeq(out, func(r rune) bool { return r == 0 }) {
			paths = append(paths, filepath.Join(b.repo.Root, name))
		}
		return paths
	}
	untracked := list("ls-files", "-z", "--others", "--exclude-standard")
	differing := list("diff", "-z", "--name-only", "--no-renames", "--no-relative", "--ignore-submodules=untracked", b.Commit, "--")
	b.onBase, b.modified = setOf(list("ls-tree", "-z", "-r", "--name-only", b.Commit)), setOf(slices.Concat(differing, untracked))
	listed := slices.Concat(list("ls-files", "-z", "--cached"), untracked, b.Roots)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(listed))) {
		if b.Covers(path) && isFile(path) {
			b.Files = append(b.Files, path)
		}
	}
	isListed := setOf(listed)
	for _, path := range differing {
		if b.onBase[path] && (!isListed[path] || !isFile(path)) {
			b.Removed = append(b.Removed, path)
		}
	}
	return err
}

func setOf(paths []string) map[string]bool {
	set := map[string]bool{}
	for _, path := range paths {
		set[path] = true
	}
	return set
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// resolve spells a path as git does. The path need not exist.
func resolve(written string) (string, error) {
	path, err := filepath.Abs(written)
	if err != nil {
		return "", err
	}
	folder := existingFolder(path)
	resolved, err := filepath.EvalSymlinks(folder)
	return filepath.Join(resolved, strings.TrimPrefix(path, folder)), err
}

func existingFolder(path string) string {
	for ; filepath.Dir(path) != path; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			break
		}
	}
	return path
}
