//go:build !amd64 && !arm64

package demo

func simdSteps() []Step { return nil }
