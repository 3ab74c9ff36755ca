package prebuilt

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tensortop/tensortop/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// library builds one, and returns its path and its bytes.
func library(t *testing.T, text string) (string, []byte) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the library is an ELF file")
	}
	path := filepath.Join(t.TempDir(), "libk.so")
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "cc"), "-shared", "-fPIC", "-x", "c", "-", "-o", path)
	cmd.Stdin = strings.NewReader(text)
	must(t, cmd.Run())
	data, err := os.ReadFile(path)
	must(t, err)
	return path, data
}

func TestNoPartOfALibraryPassesForTheWhole(t *testing.T) {
	_, data := library(t, "void run(void) {}")
	for length := 0; length < len(data); length += 61 {
		if _, err := symbolsOf(data[:length]); !errors.Is(err, errIncomplete) {
			t.Fatalf("%d bytes of %d gave %v", length, len(data), err)
		}
	}
	if _, err := symbolsOf(append(make([]byte, 64), data[64:]...)); !errors.Is(err, errIncomplete) {
		t.Errorf("with no header yet: %v", err)
	}
	if s, err := symbolsOf(data); err != nil || !slices.Equal(s.Exports, []string{"run"}) {
		t.Errorf("the whole gave %v, %v", s.Exports, err)
	}
}

// A linker that maps its output has every header in place, and the final size, before the code is there.
func TestALibraryIsNotTakenWhileItIsOpenForWriting(t *testing.T) {
	path, data := library(t, `const char mark[] = "finished"; void run(void) {}`)
	at := strings.Index(string(data), "finished")
	synctest.Test(t, func(t *testing.T) {
		linker, err := os.OpenFile(path, os.O_RDWR, 0)
		must(t, err)
		_, err = linker.WriteAt([]byte("not yet."), int64(at))
		must(t, err)
		if _, err := Read(t.Context(), Request{Path: path}); !errors.Is(err, ErrBusy) {
			t.Errorf("while it was written: %v", err)
		}
		time.AfterFunc(patience/2, func() {
			if _, err := linker.WriteAt([]byte("finished"), int64(at)); errors.Join(err, linker.Close()) != nil {
				t.Error(err)
			}
		})
		if l, err := Read(t.Context(), Request{Path: path}); err != nil || l.Files[0].Stored() != string(data) {
			t.Errorf("did not wait for the end: %v", err)
		}
	})
}

func TestABrokenLibraryIsRefusedOnlyOnceItStaysSo(t *testing.T) {
	path, data := library(t, "void run(void) {}")
	synctest.Test(t, func(t *testing.T) {
		must(t, os.WriteFile(path, data[:len(data)/2], 0o600))
		if _, err := Read(t.Context(), Request{Path: path}); !errors.Is(err, errIncomplete) {
			t.Errorf("got %v", err)
		}
		time.AfterFunc(quiet/2, func() { _ = os.WriteFile(path, data, 0o600) }) // or the reading fails
		_, err := Read(t.Context(), Request{Path: path})
		must(t, err)
	})
}

func TestALargeLibraryIsNotKeptAndNeverTakenForAnother(t *testing.T) {
	path, data := library(t, "const char table[9 << 20] = {1}; void run(void) {}")
	l, err := Read(t.Context(), Request{Path: path})
	must(t, err)
	_, err = l.Install(t.Context(), t.TempDir())
	must(t, err)
	must(t, os.WriteFile(path, append(data, 0), 0o600))
	if _, err := l.Install(t.Context(), t.TempDir()); err == nil || !strings.Contains(err.Error(), "has been rebuilt") {
		t.Errorf("after a rebuild: %v", err)
	}
	stored := func(string) (string, error) { return l.Files[0].Stored(), nil }
	if _, err := Read(t.Context(), Request{Path: path, Stored: stored}); err == nil || !strings.Contains(err.Error(), "not kept") {
		t.Errorf("from the store: %v", err)
	}
}

func TestNamesFitAndDoNotRepeat(t *testing.T) {
	seen := map[string]bool{}
	for range 2000 {
		for _, name := range []string{"k.so", "k.dll", "libk.so", "libkernels.so.1"} {
			renamed := uniqueName(name)
			if seen[renamed] || len(renamed) != len(name) {
				t.Fatalf("%s became %s", name, renamed)
			}
			seen[renamed] = true
		}
	}
}
