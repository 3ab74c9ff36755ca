package oncpu_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/cpuid/v2"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/testenv"
)

func TestMain(m *testing.M) {
	engine.ServeWorker()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func needTools(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" || !cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3) {
		t.Skip("the kernels are written for Linux and AVX2")
	}
	testenv.Program(t, "objdump")
}

// side returns one half of a file in testdata. The slow one has SLOW defined, and each has its own "// slow:" or "// fast:" directives.
func side(t *testing.T, name string, slow bool) string {
	t.Helper()
	source, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	if slow {
		return strings.ReplaceAll(string(source), "// slow:", "// tensortop:") + "// tensortop: flags -DSLOW\n"
	}
	return strings.ReplaceAll(string(source), "// fast:", "// tensortop:")
}

// penalty is what a subnormal number costs in these tests, since some CPUs charge nothing.
const penalty = 50

// analyze runs a source on two threads. beside are the names and the texts of more files, in turn.
func analyze(t *testing.T, name, source string, beside ...string) explain.Analysis {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(source), 0o600))
	for other := range slices.Chunk(beside, 2) {
		must(t, os.WriteFile(filepath.Join(filepath.Dir(path), other[0]), []byte(other[1]), 0o600))
	}
	file, err := kernelfile.Read(t.Context(), path)
	must(t, err)
	artifact, err := file.Build(t.Context(), kernelfile.Options{})
	must(t, err)
	defer func() { must(t, artifact.Close()) }()

	config := engine.DefaultConfig()
	config.Threads, config.Timeout = 2, 90*time.Second
	kernel := worker.KernelFile(name, artifact, "")
	var analysis explain.Analysis
	must(t, schedule.WithSubject(t.Context(), kernel, kernel.Cases()[0], schedule.Config(config), func(work func() error) error { return work() }, func(s explain.Subject) error {
		call := s.Call
		s.Call = func(ctx context.Context, request protocol.Request) (protocol.Reply, error) {
			reply, err := call(ctx, request)
			for n := 0; err == nil && n < len(reply.Profile.Samples); n++ {
				if sample := &reply.Profile.Samples[n]; sample.ReadSubnormal {
					sample.CPU *= penalty
				}
			}
			return reply, err
		}
		analysis, err = oncpu.Analyze(t.Context(), s)
		return err
	}))
	return analysis
}

func describe(a explain.Analysis) string {
	r := a.Report()
	return fmt.Sprintf("findings %+v\nlines %+v\nelsewhere %+v\nfacts %+v\nmissing %q", r.Findings, r.HotLines, r.Elsewhere, r.Facts, r.Missing)
}

// Each file in testdata is two kernels that differ in the cause that its name starts with.
// The lines that may be blamed are marked.
func TestTheTrueCauseComesFirst(t *testing.T) {
	needTools(t)
	files, err := os.ReadDir("testdata")
	must(t, err)
	for turn, compilers := range [][2]string{{"gcc", "g++"}, {"clang", "clang++"}} {
		c, cxx := compilers[0], compilers[1]
		for i, file := range files {
			// A cause's files are neighbours, so by turns each cause still meets both compilers.
			if !testenv.Exhaustive() && i%2 != turn {
				continue
			}
			t.Run(c+"/"+file.Name(), func(t *testing.T) {
				t.Setenv("CC", testenv.Program(t, c))
				t.Setenv("CXX", testenv.Program(t, cxx))
				name, source := file.Name(), side(t, file.Name(), true)
				id, _, _ := strings.Cut(name, "_")
				fast, slow := analyze(t, name, side(t, name, false)), analyze(t, name, source)
				isCause := func(f explain.Finding) bool {
					return f.ID == id && f.Line > 0 && strings.HasSuffix(strings.Split(source, "\n")[f.Line-1], "// cause")
				}

				if found := slow.Report().Findings; len(found) == 0 || !isCause(found[0]) {
					t.Errorf("alone, the slow one has\n%s", describe(slow))
				}
				if slices.ContainsFunc(fast.Report().Findings, func(f explain.Finding) bool { return f.ID == id }) {
					t.Errorf("the fast one has\n%s", describe(fast))
				}
				if changes := slow.Changes(fast); len(changes) == 0 || changes[0].Better || !isCause(changes[0].Finding) {
					t.Errorf("from fast to slow: %+v\nfast: %s\nslow: %s", changes, describe(fast), describe(slow))
				}
				if changes := fast.Changes(slow); len(changes) == 0 || !changes[0].Better || changes[0].ID != id {
					t.Errorf("from slow to fast: %+v", changes)
				}
			})
		}
	}
}
