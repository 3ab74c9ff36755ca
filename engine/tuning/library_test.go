package tuning

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
)

func TestALibraryIsRacedWheneverItIsRebuilt(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the build's flags are those of Linux")
	}
	inFolder(t)
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	edit := func(times string) { save(t, "k.c", "// tensortop: library build/libk.so\n"+repeated(times)) }
	rebuild := func() {
		must(t, os.RemoveAll("build"))
		must(t, os.Mkdir("build", 0o700))
		must(t, os.Symlink("libk.so.1", "build/libk.so"))
		must(t, exec.CommandContext(t.Context(), "cc", "-shared", "-fPIC", "-Wl,-soname,libk.so.1", "k.c", "-o", "build/libk.so.1").Run())
	}
	edit("20")
	options := brief()
	options.Storage = StoreAndResume
	s, err := Watch([]string{"k.c"}, options, Audience{})
	must(t, err)
	defer s.Close()
	if v := waitSettled(t, s, 1); v.State != Unbuilt || !strings.Contains(v.Problem, "build it first") {
		t.Fatalf("with no library: %+v", v)
	}
	rebuild()
	if v := waitSettled(t, s, 2); !v.Good() {
		t.Fatalf("the first build gave %+v", v)
	}

	file := &watchedFile{name: "k.c", builder: &builder{}, fingerprints: map[string]string{}}
	file.read(t.Context())
	file.fingerprints["k.c"], file.submitted = file.kernels[0].fingerprint, file.paths()
	for i, change := range []func(){rebuild, func() { edit("1") }, func() { must(t, os.RemoveAll("build")) }} {
		change()
		if file.read(t.Context()); len(s.affected(file)) > 0 {
			t.Errorf("change %d, which made no new library, would make a version", i)
		}
	}

	rebuild()
	if v := waitSettled(t, s, 3); v.Against != 2 || len(v.Races) == 0 || v.Races[0].Verdict != engine.VerdictFaster {
		t.Fatalf("the faster build gave %+v", v)
	}
	if lines := s.Diff(3); !slices.Contains(lines, Line{Kind: Heading, Text: "libk.so was rebuilt"}) || !slices.ContainsFunc(lines, func(l Line) bool { return l.Kind == Added }) {
		t.Errorf("its diff is %v", lines)
	}
	s.Close()
	must(t, os.RemoveAll("build"))
	if races, err := Compare(t.Context(), "k.c@3", "k.c@2", brief()); err != nil || races[0].Verdict != engine.VerdictSlower {
		t.Errorf("the stored versions gave %+v, %v", races, err)
	}
}
