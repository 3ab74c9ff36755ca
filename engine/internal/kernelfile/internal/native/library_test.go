package native

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func TestAHostThatDoesNotLoadPointsAtItsFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "host.so")
	if err := os.WriteFile(path, []byte("not a library"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Load(Config{Host: path})
	if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "noexec, set TMPDIR") {
		t.Errorf("got %v", err)
	}
}

// Microsoft's linker exports only what an object file asks for.
func TestTheHostExportsItsFunctionsOnWindows(t *testing.T) {
	clang, dir := testenv.Program(t, "clang"), t.TempDir()
	err := os.CopyFS(dir, HostSource)
	for _, header := range []string{"stdio.h", "stdlib.h", "string.h"} {
		const declarations = "#include <stddef.h>\nvoid *malloc(size_t);\nvoid free(void *);\nint snprintf(char *, size_t, const char *, ...);\n"
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, header), []byte(declarations), 0o600))
	}
	// The handler needs Windows' own headers. It is built and run under Wine.
	const noHandler = "void give_signal_stack(void), reuse_signal_stacks(void);\n"
	if err = errors.Join(err, os.WriteFile(filepath.Join(dir, "host", "faults_windows.h"), []byte(noHandler), 0o600)); err != nil {
		t.Fatal(err)
	}
	code, err := exec.CommandContext(t.Context(), clang, "--target=x86_64-pc-windows-msvc", "-ffreestanding", "-I"+dir, "-S", "-o", "-", filepath.Join(dir, HostFile)).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, code)
	}
	for _, name := range []string{"mode", "swap_mode", "run", "rest", "place"} {
		if !strings.Contains(string(code), "/EXPORT:tensortop_"+name) {
			t.Errorf("tensortop_%s is not exported", name)
		}
	}
}
