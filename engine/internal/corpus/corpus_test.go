package corpus

import (
	"flag"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/internal/testenv"
)

var (
	seed        = flag.Uint64("seed", 1, "seed of the mutants, and of the inputs")
	mutantsEach = flag.Int("mutants", 2, "mutants of each right kernel")
	keep        = flag.String("keep", "", "folder to copy the mutants that are wrong into")
)

const (
	fewestRight, fewestWrong = 40, 60
	// shortSample is the inverse of the share of the files that -short runs.
	shortSample = 8
	// Unless the run is exhaustive, these are the same for the right kernels that are run, and that are mutated.
	rightSample, mutatedSample = 2, 8
)

// tally counts the kernels by what they are, and by what became of them.
type tally struct {
	right, accepted          atomic.Int64
	wrong, refused, caveated atomic.Int64
	mutants, equivalent      atomic.Int64
}

func TestCorpus(t *testing.T) {
	var n tally
	var ran atomic.Int64
	listed := int64(0)
	each := func(folder string, test func(*testing.T, int, kernel)) {
		t.Run(folder, func(t *testing.T) {
			for i, k := range kernelsIn(t, folder) {
				if listed++; testing.Short() && i%shortSample != 0 || !testenv.Exhaustive() && folder == "right" && i%rightSample != 0 {
					continue
				}
				t.Run(k.name, func(t *testing.T) {
					t.Parallel()
					test(t, i, k)
					ran.Add(1)
				})
			}
		})
	}
	each("right", n.tryRightAndMutants)
	each("wrong", func(t *testing.T, _ int, k kernel) {
		config := briefConfig()
		if strings.HasPrefix(k.name, "rare") || strings.HasPrefix(k.name, "late") {
			// The run ends when the fault shows, however few calls a busy machine makes in a second.
			config.MinTime = config.MaxTime
		}
		remark, _, _ := strings.Cut(k.source, "\n")
		n.wantCaught(t, open(t, k.writeIn(t, t.TempDir()), config), config, remark)
	})
	t.Logf("right: %d of %d are ok, with no caveat", n.accepted.Load(), n.right.Load())
	t.Logf("wrong: %d of %d are caught, %d refused and %d by a caveat", n.refused.Load()+n.caveated.Load(), n.wrong.Load(), n.refused.Load(), n.caveated.Load())
	t.Logf("mutants: %d of those; %d more could not be told from their originals", n.mutants.Load(), n.equivalent.Load())
	if ran.Load() == listed && (n.right.Load() < fewestRight || n.wrong.Load() < fewestWrong || 2*n.mutants.Load() < n.wrong.Load()) {
		t.Errorf("the corpus needs %d right kernels and %d wrong ones, most of them mutants", fewestRight, fewestWrong)
	}
}

func (n *tally) tryRightAndMutants(t *testing.T, index int, k kernel) {
	config := briefConfig()
	config.Seed = *seed
	jobs := open(t, k.writeIn(t, t.TempDir()), config)
	n.right.Add(1)
	if r := run(t, jobs, config); r.Status != engine.OK || len(r.Caveats)+len(processWarnings(r.Warnings)) > 0 {
		t.Errorf("it is %s %s, with the caveats %q and the warnings %q", r.Status, r.Error, r.Caveats, r.Warnings)
	} else {
		n.accepted.Add(1)
	}
	// Only a few kernels have a barrier to lose.
	if !testenv.Exhaustive() && index%mutatedSample != 0 && !strings.Contains(k.source, "barrier(") {
		return
	}
	original := worker.TargetOf(*jobs[0].Contender).Spec
	for _, mutant := range mutantsOf(k, *mutantsEach, *seed) {
		t.Run(mutant.name, func(t *testing.T) {
			jobs := open(t, mutant.writeIn(t, t.TempDir()), config)
			request := oracleRequest{Backend: original.Backend}
			request.Artifacts[0], request.Artifacts[1] = original.Artifact, worker.TargetOf(*jobs[0].Contender).Spec.Artifact
			difference := differenceOf(t, request)
			if difference == "" {
				n.equivalent.Add(1)
				t.Logf("no difference shows with\n%s", changedLine(k, mutant))
				return
			}
			n.mutants.Add(1)
			if *keep != "" {
				mutant.writeIn(t, *keep)
			}
			n.wantCaught(t, jobs, config, difference+", with\n"+changedLine(k, mutant))
		})
	}
}

func (n *tally) wantCaught(t *testing.T, jobs []engine.Job, config engine.Config, fault string) {
	t.Helper()
	n.wrong.Add(1)
	switch r := run(t, jobs, config); {
	case r.Status == engine.Wrong || r.Status == engine.Failed && strings.Contains(r.Error, "crashed"):
		n.refused.Add(1)
	case r.Status == engine.OK && len(r.Caveats) > 0:
		n.caveated.Add(1)
	default:
		t.Errorf("it is %s %s, with no caveat: %s", r.Status, r.Error, fault)
	}
}

func changedLine(original, mutant kernel) string {
	before := strings.Split(original.source, "\n")
	for i, line := range strings.Split(mutant.source, "\n") {
		if line != before[i] {
			return line
		}
	}
	return ""
}
