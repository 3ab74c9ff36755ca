//go:build !amd64 && !arm64

package simd

func instructionSet() string { return "" }

func assembly(string) *Kernels { return nil }
