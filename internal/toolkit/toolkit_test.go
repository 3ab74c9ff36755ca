package toolkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func TestALibraryIsFoundWherePipPutsIt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("builds ELF libraries")
	}
	compiler := testenv.Program(t, "g++")
	root := filepath.Join(t.TempDir(), "my [env]")
	packages := filepath.Join(root, "lib", "python3.12", "site-packages", "nvidia")
	build := func(dir, name, code string, more ...string) string {
		path := filepath.Join(packages, dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		command := exec.Command(compiler, append([]string{"-shared", "-fPIC", "-Wl,-soname," + name, "-o", path, "-x", "c", "-", "-x", "none"}, more...)...)
		command.Stdin = strings.NewReader(code)
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return path
	}
	helper := build("sample/lib", "libsampleLt.so.12", "int twelve(void) { return 12; }")
	build("sample/lib", "libsample.so.12", "int twelve(void); int version(void) { return twelve(); }", helper)
	build("cu13/lib", "libsample.so.13", "int version(void) { return 13; }")
	header := build("cuda_runtime/include", "cuda_fp16.h", "")
	t.Setenv("VIRTUAL_ENV", root)

	sample := Library{Unix: "libsample.so.%d", UnixHelper: "libsampleLt.so.*"}
	// A driver for CUDA 12 cannot run what version 13 makes.
	for _, driver := range []int{13, 12} {
		lib, err := sample.Open(driver)
		if err != nil {
			t.Fatal(err)
		}
		if got := lib.Need("version").Call(); int(got) != driver {
			t.Errorf("driver %d got version %d", driver, got)
		}
		if includes := Includes(lib); !slices.Equal(includes, []string{filepath.Dir(header)}) {
			t.Errorf("the headers are in %v", includes)
		}
		if lib.Need("absent"); lib.Complete() == nil {
			t.Error("a missing function went unnoticed")
		}
	}
	if _, err := sample.Open(11); err == nil {
		t.Error("driver 11 got a library")
	}
}

func TestCardsThatCUDA13DroppedGetVersion12(t *testing.T) {
	for _, c := range [][3]int{{13, 70, 12}, {13, 75, 13}, {12, 90, 12}, {0, 90, 13}, {0, 61, 12}} {
		if got := NewestMajor(c[0], c[1]); got != c[2] {
			t.Errorf("driver %d and sm_%d get version %d, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestThePythonBehindAShimIsSearched(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the shim is a shell script")
	}
	pyenv := t.TempDir()
	shims, version := filepath.Join(pyenv, "shims"), filepath.Join(pyenv, "versions", "3.12.1")
	if err := os.Mkdir(shims, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(shims, "python3"), []byte("#!/bin/sh\necho '"+version+"/bin/python3'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", shims)
	if roots := installRoots(); !slices.Contains(roots, version) {
		t.Errorf("%s is not among %v", version, roots)
	}
}
