// Package metaltest gives tests Metal without a Mac: a strict Objective-C runtime with the
// classes that the driver uses, whose compiler is Clang and whose GPU is the CPU. It checks
// host code and results, and says nothing of speed. It never ships. Start with [Fake].
//
// A misuse ends the process with "metaltest:" and what was wrong, as Metal's validation layer would.
//
// These variables steer it:
//
//	FAKE_METAL_MACOS    the system's major version (15)
//	FAKE_METAL_DEVICES  apple, headless (no default device), none, radeon, or radeon+intel (apple)
//	FAKE_METAL_MEMORY   the bytes that the GPU may take, a quarter of them in one buffer (4 GiB)
//	FAKE_METAL_ERROR    the MTLCommandBufferError with which every command buffer fails
//	FAKE_METAL_BROKEN   barriers, clock or compiler: what does not work
package metaltest

import (
	"cmp"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/testenv"
)

const library = "libtensortop-metaltest.so"

//go:embed fake/*.cpp fake/*.h fake/*.py fake/include
var sources embed.FS

var buildOnce = sync.OnceValues(build)

func python() string { return cmp.Or(os.Getenv("TENSORTOP_TEST_PYTHON"), "python3") }

// Fake returns a value of LD_LIBRARY_PATH under which a new process finds Metal.
func Fake(t testing.TB) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the stand-in for Metal is for Linux")
	}
	for _, program := range []string{"g++", "clang", python()} {
		testenv.Program(t, program)
	}
	dir, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Sent returns how often this process has sent a message, such as "commit".
func Sent(t testing.TB, selector string) int {
	t.Helper()
	fake, err := dynlib.Open(library)
	if err != nil {
		t.Fatal(err)
	}
	name := dynlib.CString(selector)
	defer runtime.KeepAlive(name)
	return int(fake.Find("metaltest_sent").Call(dynlib.Address(name)))
}

// build keeps its result in the user's cache, where the kernels that it compiles go too.
func build() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return testenv.Library{
		Sources: sources, Settings: python(), Names: []string{library},
		// Fortified, longjmp refuses to move between the stacks of a group's threads.
		// As one unit, the files read the standard headers once.
		Arguments: []string{"-U_FORTIFY_SOURCE", "-fcf-protection=none", fmt.Sprintf("-DPYTHON=%q", python()),
			"-include", "runtime.cpp", "-include", "device.cpp", "-include", "commands.cpp", "threads.cpp"},
	}.Build(filepath.Join(cache, "tensortop-ci", "metal-"+runtime.GOARCH))
}
