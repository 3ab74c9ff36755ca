package demo

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

func TestOnlyTheHastyStepIsWrong(t *testing.T) {
	c, err := tensor.ParseCase("matmul:32x80x48")
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range Steps() {
		err := check.Trial{Case: c, Fence: check.FenceAfter}.Run(step, check.Setup{}, check.Rules{})
		if hasty := step.Name == "hasty"; hasty && !check.IsWrong(err) || !hasty && err != nil {
			t.Errorf("%s: %v", step.Name, err)
		}
	}
}

func TestWhatAStepShowsIsAKernelFile(t *testing.T) {
	steps := Steps()
	for i, step := range steps {
		folder := t.TempDir()
		for _, file := range step.Files() {
			if err := os.WriteFile(filepath.Join(folder, file.Name), []byte(file.Text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		f, err := kernelfile.Read(t.Context(), filepath.Join(folder, KernelFile))
		if err != nil {
			t.Fatalf("%s: %v", step.Name, err)
		}
		// All are compiled into this test, so one build is enough. The last has the assembly.
		if i == len(steps)-1 && !testing.Short() {
			testenv.Program(t, "go")
			checkBuilt(t, f)
		}
	}
}

func checkBuilt(t *testing.T, f *kernelfile.File) {
	built, err := f.Build(t.Context(), kernelfile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = built.Close() }()
	backend, err := built.Open(kernelfile.Target{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = backend.Close() }()
	c, _ := tensor.ParseCase("matmul:32x80x48")
	if err := (check.Trial{Case: c}).Run(backend, check.Setup{}, built.Rules); err != nil || len(built.Warnings) > 0 {
		t.Error(err, built.Warnings)
	}
}
