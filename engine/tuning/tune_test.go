package tuning

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/schedule"
	"github.com/tensortop/tensortop/engine/internal/worker"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/testenv"
	"github.com/tensortop/tensortop/tensor"
)

func TestTuneSkipsWithReasonsAndNamesTheBest(t *testing.T) {
	inFolder(t)
	save(t, "mm.c", "// tensortop: tune TIMES = 30, 0, 1, 7, 8, 9, (15+15)\n// tensortop: require TIMES != 7\n_Static_assert(TIMES != 8, \"not eight\");\n"+
		strings.Replace(repeated("TIMES"), "for (volatile", "if (TIMES == 9) *(volatile int *)0 = 1; for (volatile", 1))
	var stages []string
	ranking, err := Tune(t.Context(), "mm.c", brief(), func(p Progress) { stages = slices.Compact(append(stages, p.Stage)) })
	must(t, err)
	for _, c := range ranking.Candidates {
		want := map[string][2]string{"0": {"wrong", "never written"}, "7": {"unsupported", "TIMES != 7"}, "8": {"failed", "not eight"}, "9": {"failed", "crashed"}}[c.Values["TIMES"]]
		if want[0] == "" {
			want[0] = "ok"
		}
		if string(c.Status) != want[0] || !strings.Contains(c.Error, want[1]) || (c.MS > 0) != (c.Status == engine.OK) {
			t.Errorf("got %+v, want %q", c, want)
		}
	}
	record, err := json.Marshal(ranking)
	must(t, err)
	if !strings.Contains(string(record), `"best":{"TIMES":1}`) || !strings.Contains(string(record), `{"TIMES":"(15+15)"}`) ||
		ranking.Confirmation[0].Verdict != engine.VerdictFaster || ranking.Confirmation[0].Old != "TIMES=30" ||
		!slices.Contains(ranking.Warnings, "TIMES=30 and TIMES=(15+15) built the same code") {
		t.Errorf("got %s", record)
	}
	if stages[0] != "building" || stages[1] != "screening" || stages[len(stages)-1] != "confirming" {
		t.Errorf("the stages were %v", stages)
	}
}

func TestASearchRanksThroughDrift(t *testing.T) {
	for _, c := range []struct{ times, want string }{
		{"3 8 2 1.05 1 20", "best 1: 1 1.05 2- 3 8- 20-"},
		{"1.005 1 4", "best 1.005: 1 1.005 4-"}, // the winner is not surely faster than the default
		{"3 2 1!", "best 2: 2 3 1!"},            // the winner is wrong in the search for caveats
	} {
		passes := 0.0
		s := fakeSearch(strings.Fields(c.times), func(setup protocol.RaceSpec) fakePass {
			passes++ // the machine gets slower with each
			h := asNamed(setup)
			return fakePass{oldMS: passes * h.oldMS, newMS: passes * h.newMS}
		})
		s.workers.findCaveats = func(_ context.Context, contender engine.Contender, _ tensor.Case, _ schedule.Config) ([]string, error) {
			if strings.Contains(c.times, contender.Name()+"!") {
				return nil, &protocol.Fault{Cause: protocol.Wrong, Message: "wrong in a new process"}
			}
			return nil, nil
		}
		ranking, err := s.run(t.Context())
		must(t, err)
		if got := inBrief(ranking); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// fakeSearch has a candidate for each name, which is also its back end's.
func fakeSearch(names []string, script func(protocol.RaceSpec) fakePass) *search {
	s := &search{Options: DefaultOptions(), progress: func(Progress) {}, workers: fakeWorkers(script), batchSize: 4}
	s.build = func(_ context.Context, values Values) (*builtKernel, error) {
		return fakeKernel(strings.TrimSuffix(values["MS"], "!")), nil
	}
	for _, name := range names {
		s.add(Values{"MS": name})
	}
	return s
}

// asNamed takes each side's name for its time.
func asNamed(setup protocol.RaceSpec) (pass fakePass) {
	pass.newMS, _ = strconv.ParseFloat(setup.New.Backend, 64)
	if setup.Old != nil {
		pass.oldMS, _ = strconv.ParseFloat(setup.Old.Backend, 64)
	}
	return pass
}

// inBrief marks a dropped candidate with -, and one that never raced with ?.
func inBrief(ranking Ranking) string {
	got := fmt.Sprintf("best %s:", ranking.Best["MS"])
	for _, candidate := range ranking.Candidates {
		got += " " + candidate.Values["MS"]
		if candidate.Dropped {
			got += "-"
		}
		if candidate.Status == engine.Pending {
			got += "?"
		}
	}
	return got
}

func TestAnInterruptedSearchGivesTheRankingSoFar(t *testing.T) {
	for _, c := range []struct {
		stage string
		done  int
		want  string
	}{
		{"building", 5, "best : 1 1.05 3 8 2?"},
		{"screening", 2, "best : 3 8 1.05? 1? 2?"},
		{"finals", 0, "best : 1 1.05 2- 3- 8-"},
		{"confirming", 0, "best : 1 1.05 2- 3- 8-"},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		s := fakeSearch([]string{"3", "8", "1.05", "1", "2"}, asNamed)
		s.progress = func(p Progress) {
			if p.Stage == c.stage && p.Done == c.done {
				cancel()
			}
		}
		ranking, err := s.run(ctx)
		blamed := slices.ContainsFunc(ranking.Candidates, func(c Candidate) bool { return c.Error != "" })
		if got := inBrief(ranking); got != c.want || !errors.Is(err, context.Canceled) || !ranking.Interrupted || blamed {
			t.Errorf("in %s: got %s and %v, want %s\n%+v", c.stage, got, err, c.want, ranking)
		}
		cancel()
	}
}

func TestCombinationsRaceAsTheyAreBuilt(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var built atomic.Int64
	var builtAtEachRace []int64
	s := fakeSearch(slices.Repeat([]string{"1"}, 4096), func(setup protocol.RaceSpec) fakePass {
		if builtAtEachRace = append(builtAtEachRace, built.Load()); len(builtAtEachRace) == 6 {
			cancel()
		}
		return asNamed(setup)
	})
	s.build = func(context.Context, Values) (*builtKernel, error) {
		built.Add(1)
		return fakeKernel("1"), nil
	}
	if _, err := s.run(ctx); !errors.Is(err, context.Canceled) || !slices.Equal(builtAtEachRace, []int64{4, 4, 4, 4, 8, 8}) {
		t.Errorf("got %v, with %v built at each race", err, builtAtEachRace)
	}
}

// byShape is a worker whose kernels are named for their times at each size, as in "1,4".
type byShape struct{ fakeWorker }

func (w *byShape) Call(ctx context.Context, request protocol.Request) (protocol.Reply, error) {
	if request.Verb == protocol.RaceLoad {
		for _, side := range []*protocol.Spec{&request.Race.New, request.Race.Old} {
			if side != nil {
				side.Backend = strings.Split(side.Backend, ",")[request.Shape[0]-1]
			}
		}
	}
	return w.fakeWorker.Call(ctx, request)
}

func TestEveryShapeCountsInASearch(t *testing.T) {
	// 4,1 and 1,4 each lose on one shape alone. 3,0.1 loses on the first, and wins on the whole.
	s := fakeSearch([]string{"1,1", "4,1", "1,4", "3,0.1"}, nil)
	s.workers.start = func() (raceWorker, error) {
		return &byShape{fakeWorker{script: asNamed, noise: rand.New(rand.NewPCG(1, 2))}}, nil
	}
	s.build = func(_ context.Context, values Values) (*builtKernel, error) {
		first, _ := tensor.ParseCase("matmul:1")
		second, _ := tensor.ParseCase("matmul:2")
		return &builtKernel{contender: worker.Registered(values["MS"], values["MS"], first, second)}, nil
	}
	ranking, err := s.run(t.Context())
	if got, want := inBrief(ranking), "best 3,0.1: 3,0.1 1,1 4,1- 1,4-"; err != nil || got != want {
		t.Errorf("got %s and %v, want %s", got, err, want)
	}
}

func TestALaterCombinationThatRunsMoreShapesPutsEarlierOnesOut(t *testing.T) {
	inFolder(t)
	save(t, "mm.c", "// tensortop: shape 20\n// tensortop: tune TILE = 8, 4\n// tensortop: require m % TILE == 0\n"+inC("", ""))
	f, err := kernelfile.Read(t.Context(), "mm.c")
	must(t, err)
	s := fakeSearch(nil, func(protocol.RaceSpec) fakePass { return fakePass{newMS: 1} })
	defer s.close()
	s.batchSize = 1
	s.build = func(ctx context.Context, values Values) (*builtKernel, error) {
		return (&builder{Options: s.Options}).build(ctx, f, kernelfile.Values(values))
	}
	s.add(Values{"TILE": "8"})
	s.add(Values{"TILE": "4"})
	ranking, err := s.run(t.Context())
	if err != nil || len(ranking.Cases) != 2 || ranking.Best["TILE"] != "4" || ranking.Candidates[1].Status != engine.Unsupported {
		t.Errorf("got %+v, %v", ranking, err)
	}
}

func TestTheTutorial(t *testing.T) {
	testenv.Long(t, "it builds many kernels")
	folder, err := filepath.Abs("../../docs/tutorial")
	must(t, err)
	inFolder(t)
	page, options := contentOf(t, folder+".md"), brief()
	options.Config.Warmup = 1
	// How much the last steps gain depends on the CPU, so all are set against the first.
	for name, want := range map[string]engine.Verdict{"2-mistaken.c": "wrong", "3-reordered.c": "faster", "4-tiled.c": "faster"} {
		comparisons, err := Compare(t.Context(), filepath.Join(folder, "1-naive.c"), filepath.Join(folder, name), options)
		if err != nil || comparisons[0].Verdict != want || !strings.Contains(page, "tutorial/"+name) {
			t.Errorf("%s gave %+v, %v", name, comparisons, err)
		}
	}
	if runtime.GOOS == "linux" {
		save(t, "wide.c", strings.NewReplacer("ROWS 4", "ROWS 8", "VECTORS 1", "VECTORS 4").Replace(contentOf(t, filepath.Join(folder, "4-tiled.c"))))
		explained, err := Explain(t.Context(), "wide.c", options)
		must(t, err)
		if f := explained[0].Findings; f[0].ID != "spills" || !strings.Contains(page, fmt.Sprintf("line %d now spills", f[0].Line)) {
			t.Errorf("the wide tile gave %+v", f)
		}
	}
	if !testenv.Exhaustive() {
		options.Shapes = []tensor.Shape{{32, 32, 32}}
	}
	ranking, err := Tune(t.Context(), filepath.Join(folder, "5-tuned.c"), options, nil)
	must(t, err)
	for _, c := range ranking.Candidates {
		if (c.Status == engine.OK) == (c.Values["ROWS"] == "6") {
			t.Errorf("got %+v", c)
		}
	}
}
