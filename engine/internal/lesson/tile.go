//go:build amd64 || arm64

package lesson

import (
	"runtime"

	"golang.org/x/sys/cpu"
)

func hasVectors() bool { return runtime.GOARCH == "arm64" || cpu.X86.HasAVX2 && cpu.X86.HasFMA }

// tile4x16 computes four rows and sixteen columns of c. It is written by hand,
// not generated, because the demo shows it to be read.
//
//go:noescape
func tile4x16(a, b, c *float32, k, n int)
