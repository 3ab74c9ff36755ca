//go:build !amd64 && !arm64

// With this file, tile4x16 may lack a body on other CPUs, where nothing calls it.
