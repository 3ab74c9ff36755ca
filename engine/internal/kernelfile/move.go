package kernelfile

import (
	"context"
	"fmt"
)

// WithCodeMoved returns the same build with its code about that many bytes further into its pages,
// which a loader never varies. It shares the artifact's folder. Code that cannot be linked again stays where it is.
func (a *Artifact) WithCodeMoved(ctx context.Context, bytes int) *Artifact {
	if bytes == 0 || a.job == nil || !a.job.CanRelink() {
		return a
	}
	moved := *a
	moved.Library = a.libraryPath(fmt.Sprint("kernel-", bytes))
	if a.job.Relink(ctx, moved.Library, bytes) != nil {
		return a
	}
	return &moved
}
