package sources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/gitrepo"
	"github.com/tensortop/tensortop/internal/text"
)

// revision is a repository's files as a revision has them, with its submodules at the commits that it pins.
type revision struct {
	gitrepo.Repository
	// tree is what the revision named when the file was read, or empty for the index.
	tree string
}

// openRevision finds what a revision's name means in a repository.
func openRevision(ctx context.Context, repository gitrepo.Repository, name string) (*revision, error) {
	r := &revision{Repository: repository}
	if name == "" {
		return r, nil
	}
	tree, err := r.git(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{tree}")
	if err != nil {
		return nil, fmt.Errorf("git knows no revision %q in %s; a shallow clone may need git fetch first", text.Clip(name), r.Root)
	}
	r.tree = strings.TrimSpace(string(tree))
	return r, nil
}

// read takes an absolute path. A file outside the repository is read from the disk.
func (r *revision) read(ctx context.Context, path string) (string, error) {
	relative, err := filepath.Rel(r.Root, path)
	if err != nil || !filepath.IsLocal(relative) {
		return readRegular(path)
	}
	out, err := r.git(ctx, r.tree+":"+filepath.ToSlash(relative)+"\n", "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return "", err
	}
	if blob, found := bytes.CutPrefix(out, []byte("blob\n")); found {
		return text.Decode(bytes.TrimSuffix(blob, []byte("\n")))
	}
	// Git does not follow a link into a submodule.
	if resolved, err := filepath.EvalSymlinks(path); err == nil && gitrepo.Holds(r.Root, resolved) {
		path = resolved
	}
	submodule, err := r.submoduleOf(ctx, path)
	if err != nil {
		return "", err
	}
	return submodule.read(ctx, path)
}

// submoduleOf returns the outermost submodule that holds a path, or else [fs.ErrNotExist].
func (r *revision) submoduleOf(ctx context.Context, path string) (*revision, error) {
	relative, _ := filepath.Rel(r.Root, filepath.Dir(path)) // the caller has seen that it is inside
	folder := r.Root
	for part := range strings.SplitSeq(relative, string(filepath.Separator)) {
		folder = filepath.Join(folder, part)
		// Only a folder that is a repository, or is empty, is worth asking about.
		entries, err := os.ReadDir(folder)
		checkedOut := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
		if err != nil || part == "." || !checkedOut && len(entries) > 0 {
			continue
		}
		name, _ := filepath.Rel(r.Root, folder)
		commit := r.pinned(ctx, filepath.ToSlash(name))
		if commit == "" {
			continue
		}
		if !checkedOut {
			return nil, fmt.Errorf("the submodule %s is not checked out; run git submodule update --init", name)
		}
		submodule, err := openRevision(ctx, gitrepo.Repository{Root: folder}, commit)
		if err != nil {
			return nil, fmt.Errorf("the submodule %s lacks commit %.12s, which the revision pins; run git fetch in it", name, commit)
		}
		return submodule, nil
	}
	return nil, fs.ErrNotExist
}

// pinned returns the commit that the revision has for a submodule, or "" if the folder is none.
func (r *revision) pinned(ctx context.Context, folder string) string {
	arguments := []string{"--literal-pathspecs", "ls-tree", "-z", r.tree, "--", folder}
	if r.tree == "" {
		arguments = []string{"--literal-pathspecs", "ls-files", "-z", "--stage", "--", folder}
	}
	out, _ := r.git(ctx, "", arguments...) // a failure lists nothing
	// The entry is "160000 commit ID\tNAME" in a tree, and "160000 ID 0\tNAME" in the index.
	entry, _, found := strings.Cut(string(out), "\t"+folder+"\x00")
	fields := strings.Fields(strings.Replace(entry, " commit ", " ", 1))
	if !found || len(fields) < 2 || fields[0] != "160000" {
		return ""
	}
	return fields[1]
}

// git returns a command's output, or enough of it to show that it is over the size limit.
func (r *revision) git(ctx context.Context, input string, arguments ...string) ([]byte, error) {
	cmd := r.Command(ctx, arguments...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	const limit = text.MaxFileBytes + 1024
	out, err := io.ReadAll(io.LimitReader(pipe, limit))
	_ = pipe.Close() // ends a git that has more to write
	if failed := cmd.Wait(); failed != nil && len(out) < limit {
		if said := strings.TrimSpace(stderr.String()); said != "" {
			return nil, errors.New(said)
		}
		return nil, failed
	}
	return out, err
}
