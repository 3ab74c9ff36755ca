//go:build amd64 || arm64

package pool

// relax tells the processor that this is a spin, so that it favours a sibling thread.
func relax()
