// Package testenv lets a test say what it needs from the machine. Start with [Missing].
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Missing skips the test for want of something on this machine. CI installs
// everything, so there it fails instead.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI must provide this: "+format, args...)
	}
	t.Skipf(format, args...)
}

// Program returns the path of a program that the test needs.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "%s is not installed", name)
	}
	return path
}

// Exhaustive reports whether a test should try every case of a slow sweep, as it does in CI, rather than a representative part.
func Exhaustive() bool {
	return os.Getenv("TENSORTOP_TEST_EXHAUSTIVE") != ""
}

// Long skips a slow test unless the run is exhaustive, and not short.
func Long(t testing.TB, why string) {
	t.Helper()
	if !Exhaustive() || testing.Short() {
		t.Skipf("%s; set TENSORTOP_TEST_EXHAUSTIVE to run it", why)
	}
}
