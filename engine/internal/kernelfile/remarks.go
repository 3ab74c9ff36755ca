package kernelfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
)

// OwnSource returns the name by which the library's line tables know the kernel's own file, and
// the text that was built. Both are empty for an artifact that another process built.
func (a *Artifact) OwnSource() (name, text string) {
	if a.built == nil {
		return "", ""
	}
	if a.built.library != nil {
		return filepath.ToSlash(a.built.Path), a.built.Text
	}
	return a.built.units[0].Name, a.built.units[0].Text
}

// Remarks compiles the same text again, and returns what GCC or Clang says of vectorising its loops,
// or the bounds checks that Go keeps.
func (a *Artifact) Remarks(ctx context.Context) (string, error) {
	if a.built == nil {
		return "", nil
	}
	if a.built.library != nil {
		return "", errors.New("the library comes from your own build")
	}
	folder, err := os.MkdirTemp(a.Folder, "remarks-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	if a.Go != nil {
		_, log, err := a.built.golang.build(ctx, folder, a.Values, "-d=ssa/check_bce/debug=1")
		return log, err
	}
	return a.built.compile(ctx, &toolchain.Job{Output: filepath.Join(folder, toolchain.LibraryName("kernel")), Remarks: true})
}
