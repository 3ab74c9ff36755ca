package sources

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
)

// Origin is where files are read from: the disk, a git revision, or a stored version.
type Origin struct {
	// Warnings are about how it was chosen.
	Warnings []string
	// commit is what the revision named when the file was read.
	root, commit string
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
	o := Origin{root: folder}
	root, err := o.git(ctx, "", "rev-parse", "--show-toplevel")
	if err != nil {
		return Origin{}, path, fmt.Errorf("%s is no file, and as GITREV:path it needs git and a repository: %w", name, err)
	}
	o.root = filepath.Clean(strings.TrimSpace(string(root)))
	if revision != "" {
		commit, err := o.git(ctx, "", "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{tree}")
		if err != nil {
			return Origin{}, path, fmt.Errorf("git knows no revision %q in %s; a shallow clone may need git fetch first", text.Clip(revision), o.root)
		}
		o.commit = strings.TrimSpace(string(commit))
	}
	// Git itself reads the path from the top of the repository, so that works too.
	if _, err := o.Read(ctx, path); errors.Is(err, fs.ErrNotExist) && !filepath.IsAbs(written) {
		if _, err := o.Read(ctx, filepath.Join(o.root, written)); err == nil {
			path = filepath.Join(o.root, written)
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
func (o Origin) InGit() bool { return o.root != "" }

// Read returns a file's text. A file outside the repository is read from the disk.
func (o Origin) Read(ctx context.Context, path string) (string, error) {
	if content, found := o.stored[path]; found {
		return content, nil
	} else if o.stored != nil {
		return "", fs.ErrNotExist
	}
	relative, err := filepath.Rel(o.root, path)
	if !o.InGit() || err != nil || !filepath.IsLocal(relative) {
		return readRegular(path)
	}
	out, err := o.git(ctx, o.commit+":"+filepath.ToSlash(relative)+"\n", "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return "", err
	}
	blob, found := bytes.CutPrefix(out, []byte("blob\n"))
	if !found {
		return "", fs.ErrNotExist
	}
	return text.Decode(bytes.TrimSuffix(blob, []byte("\n")))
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

// git returns a command's output, or enough of it to show that it is over the size limit.
func (o Origin) git(ctx context.Context, input string, arguments ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", arguments...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = o.root, strings.NewReader(input), &stderr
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
