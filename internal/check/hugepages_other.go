//go:build unix && !linux

package check

func preferHugePages([]byte) {}
