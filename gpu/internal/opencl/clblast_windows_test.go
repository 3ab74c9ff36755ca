package opencl

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/tensortop/tensortop/internal/testenv"
)

func TestCLBlastIsFoundOnPath(t *testing.T) {
	// A loaded DLL cannot be removed, which t.TempDir would report.
	dir, err := os.MkdirTemp("", "clblast")
	if err != nil {
		t.Fatal(err)
	}
	const source = "void CLBlastSgemm(void) {}\nvoid CLBlastSgemmStridedBatched(void) {}\nvoid CLBlastClearCache(void) {}\n"
	if err := os.WriteFile(filepath.Join(dir, "clblast.c"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	build := exec.Command(testenv.Program(t, "gcc"), "-shared", "clblast.c", "-o", "clblast.dll")
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Setenv("PATH", dir)
	if _, err := new(api).BLAS(); err != nil {
		t.Error(err)
	}
}
