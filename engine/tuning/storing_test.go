package tuning

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/testenv"
)

// inStore moves the test to an empty folder with a data folder of its own, and returns k.c's store.
func inStore(t *testing.T) versionstore.Store {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	store, err := kernelfile.StoreOf("k.c")
	must(t, err)
	return store
}

// inFormat1 gives k.c the five versions that a dashboard stored in that format. They must always open.
func inFormat1(t *testing.T) versionstore.Store {
	t.Helper()
	fixture, err := filepath.Abs("testdata/format1")
	must(t, err)
	store := inStore(t)
	must(t, os.CopyFS(store.Dir, os.DirFS(fixture)))
	return store
}

func storingSession(t *testing.T, storage Storage) *Session {
	t.Helper()
	s := fakeSession(t, Audience{})
	s.options.Storage = storage
	s.openLine("k.c", &builder{Options: brief()})
	return s
}

// stored writes k.c's lines as "1 raced*, 2 wrong | 3 raced*".
func stored(t *testing.T) string {
	t.Helper()
	h, err := ReadHistory("k.c")
	must(t, err)
	var lines []string
	for _, line := range h.Lines {
		var words []string
		for _, v := range line {
			words = append(words, fmt.Sprintf("%d %s%s", v.Stored, v.State, map[bool]string{true: "*"}[v.Best]))
		}
		lines = append(lines, strings.Join(words, ", "))
	}
	return strings.Join(lines, " | ")
}

func expectStored(t *testing.T, want string) {
	t.Helper()
	if got := stored(t); got != want {
		t.Errorf("stored are\n%s\nwant\n%s", got, want)
	}
}

func expectNotice(t *testing.T, s *Session, phrase string) {
	t.Helper()
	if !slices.ContainsFunc(s.Notices(), func(notice string) bool { return strings.Contains(notice, phrase) }) {
		t.Errorf("no notice says %q: %q", phrase, s.Notices())
	}
}

func TestFormat1Opens(t *testing.T) {
	inFormat1(t)
	expectStored(t, "1 raced, 2 raced*, 3 unbuilt, 4 raced, 5 raced")
	h, err := ReadHistory("k.c")
	must(t, err)
	v := h.Lines[0][4]
	if c := v.Races[0]; v.Against != 2 || !v.AgainstBest || c.Verdict != engine.VerdictSlower || c.Old != "k.c@2" || c.NewMS == 0 || len(c.Spread.New) == 0 {
		t.Errorf("against the best, the last is %+v", v)
	}
	if v.Previous != 4 || v.PreviousRaces[0].Verdict != engine.VerdictFaster || !strings.Contains(h.Lines[0][2].Problem, "flaot") {
		t.Errorf("the line is %+v", h.Lines[0])
	}
	for name, header := range map[string]string{"k.c@1": "#define TIMES 40 /* caf\xe9 */\n", "k.c@best": "#define TIMES 2\n"} {
		f, err := kernelfile.Read(t.Context(), name)
		must(t, err)
		if files := f.Sources(); len(files) != 2 || filepath.Base(files[1].Path) != "times.h" || files[1].Text != header {
			t.Errorf("%s has %q", name, files)
		}
	}
}

func TestVersionsAreStoredAsTheyAreMade(t *testing.T) {
	inStore(t)
	s := storingSession(t, StoreAndResume)
	for _, script := range []string{"4", "1", "typo", "2"} {
		submitScript(t, s, "k.c", script)
	}
	eventually(t, "all four, before any Close", func() bool { return stored(t) == "1 raced, 2 raced*, 3 unbuilt, 4 raced" })

	// A second session on the file, while the first goes on.
	other := storingSession(t, StoreFreshFromOne)
	if v := submitScript(t, other, "k.c", "3"); v.Name != "v1" || v.Against != 0 {
		t.Errorf("a fresh line began with %+v", v)
	}
	other.Close()
	expectNotice(t, other, "k.c v1 is stored as k.c@5")
	if best, err := ReadSource("k.c@best"); err != nil || best.Text != "3\n" {
		t.Errorf("the best of the latest line is %+v, %v", best, err)
	}
	if v := submitScript(t, s, "k.c", "0.5"); v.Name != "v6" {
		t.Errorf("the first session went on with %s", v.Name)
	}
	s.Close()
	expectStored(t, "5 raced* | 1 raced, 2 raced, 3 unbuilt, 4 raced, 6 raced*")
}

func TestAWatchCarriesOnWithFreshRaces(t *testing.T) {
	testenv.Program(t, "cc")
	inFormat1(t)
	latest, err := ReadSource("k.c@5")
	must(t, err)
	save(t, "k.c", latest.Text)
	save(t, "times.h", "#define TIMES 10\n")
	options := brief()
	options.Storage, options.RaceBest = StoreAndResume, true
	s, err := Watch([]string{"k.c"}, options, Audience{})
	must(t, err)
	defer s.Close()
	v := waitSettled(t, s, 5)
	if len(s.Versions()) != 5 || v.Earlier || !v.Running || v.Against != 2 || v.Races[0].Of.Op == nil || v.Previous != 4 || !s.Versions()[1].Earlier {
		t.Errorf("the unchanged file gave %+v in %s", v, history(s))
	}
	save(t, "times.h", "#define TIMES 0\n")
	waitSettled(t, s, 6)
	path, err := s.Write(1)
	must(t, err)
	if header := contentOf(t, filepath.Join(filepath.Dir(path), "times.h")); !strings.Contains(header, "40") {
		t.Errorf("%s has the header %q", path, header)
	}
	s.Close()
	expectStored(t, "1 raced, 2 raced*, 3 unbuilt, 4 raced, 5 raced, 6 wrong")
}

func TestAVersionThatCannotRunTodayKeepsItsStoredVerdict(t *testing.T) {
	inFormat1(t)
	s := storingSession(t, StoreAndResume)
	broken := s.versions[4].savedFile
	broken.build = func(context.Context) (*builtKernel, error) { return nil, errors.New("no compiler") }
	if !s.raceAgain(broken) || waitSettled(t, s, 5).State != Unbuilt {
		t.Errorf("the history is %s", history(s))
	}
	s.Close()
	expectStored(t, "1 raced, 2 raced*, 3 unbuilt, 4 raced, 5 raced")
}

func TestAnUnsureRaceLeavesAStoredVerdictStanding(t *testing.T) {
	inStore(t)
	first := storingSession(t, StoreAndResume)
	submitScript(t, first, "k.c", "1.1")
	submitScript(t, first, "k.c", "1")
	first.Close()

	options := DefaultOptions()
	options.Storage, options.RaceBest, options.Config.MinTime, options.Config.MaxTime = StoreAndResume, true, 0, 200*time.Millisecond
	s := newSession(options, Audience{}, fakeWorkers(func(protocol.RaceSpec) fakePass {
		return fakePass{oldMS: 1, newMS: 1, factor: func(pair int) float64 { return []float64{0.5, 2}[pair/2%2] }}
	}))
	defer s.Close()
	s.openLine("k.c", &builder{Options: options})
	for _, v := range s.versions {
		v.build = func(context.Context) (*builtKernel, error) { return fakeKernel(v.Name), nil }
	}
	s.raceAgain(s.versions[1].savedFile)
	if v := waitSettled(t, s, 2); !v.Earlier || !strings.Contains(fmt.Sprint(v.Notes), "stored verdict stands") {
		t.Errorf("after an unsure race, Earlier is %t and the notes are %q", v.Earlier, v.Notes)
	}
	expectHistory(t, s, "v1 incomparable/v0, v2 faster/v1*r")
	s.Close()
	expectStored(t, "1 raced, 2 raced*")
}

func TestABestWithoutItsSourcesGivesWayEverywhere(t *testing.T) {
	for _, damage := range []func(string) error{os.Remove, func(path string) error { return os.Truncate(path, 20) }} {
		t.Run("", func(t *testing.T) {
			store := inFormat1(t)
			must(t, damage(filepath.Join(store.Dir, "2", "sources.json")))
			expectStored(t, "1 raced, 3 unbuilt, 4 raced, 5 raced*")
			want, err := ReadSource("k.c@5")
			must(t, err)
			if best, err := ReadSource("k.c@best"); err != nil || best.Text != want.Text || !strings.Contains(fmt.Sprint(best.Warnings), "@5 is the best of those that can be read") {
				t.Errorf("the best is %+v, %v", best, err)
			}
			_, _, err = store.Prune(versionstore.Limit{Versions: 1})
			must(t, err)
			expectStored(t, "5 raced*")
		})
	}
}

func TestAVersionWhoseFolderIsDeletedComesBackWhole(t *testing.T) {
	store := inStore(t)
	s := storingSession(t, StoreAndResume)
	submitScript(t, s, "k.c", "2")
	s.Close()
	must(t, os.RemoveAll(store.Dir))
	s.locked(func() { s.markUnstored(s.versions[0]) })
	s.storeAll()
	expectStored(t, "1 raced*")
}

func TestDamageCostsOnlyItsOwnVersion(t *testing.T) {
	store := inFormat1(t)
	save(t, filepath.Join(store.Dir, "2", "record.json"), `{"format": 1, "li`)
	sources := filepath.Join(store.Dir, "4", "sources.json")
	save(t, sources, strings.Replace(contentOf(t, sources), "TIMES 80", "TIMES 81", 1))
	s := storingSession(t, StoreAndResume)
	expectHistory(t, s, "v1 incomparable/v0, v2 unbuilt, v3 slower/v0*")
	expectNotice(t, s, filepath.Join("2", "record.json")+" is damaged")
	expectNotice(t, s, filepath.Join("4", "sources.json")+" is damaged")
	if best, err := ReadSource("k.c@best"); err != nil || len(best.Warnings) != 2 {
		t.Errorf("the best is %+v, %v", best, err)
	}
	if _, err := ReadSource("k.c@2"); err != nil {
		t.Errorf("a damaged record hid its source: %v", err)
	}
}

func TestALaterFormatIsLeftUntouched(t *testing.T) {
	store := inFormat1(t)
	save(t, filepath.Join(store.Dir, "3", "record.json"), `{"format": 2, "line": "any"}`)
	contents := func() map[string]string {
		all := map[string]string{}
		must(t, filepath.WalkDir(store.Dir, func(path string, entry fs.DirEntry, err error) error {
			if all[path] = ""; err == nil && !entry.IsDir() {
				all[path] = contentOf(t, path)
			}
			return err
		}))
		return all
	}
	before, s := contents(), storingSession(t, StoreAndResume)
	submitScript(t, s, "k.c", "1")
	s.Close()
	expectHistory(t, s, "v1 incomparable/v0*r")
	expectNotice(t, s, "is in format 2, and this tensortop reads format 1")
	if _, err := ReadHistory("k.c"); err == nil || !maps.Equal(before, contents()) {
		t.Errorf("it was read, or changed: %v", err)
	}
}

func TestAStoreThatCannotBeWrittenCatchesUpLater(t *testing.T) {
	store := inStore(t)
	obstacle := filepath.Dir(filepath.Dir(store.Dir))
	save(t, obstacle, "a file in the folder's place")
	s := storingSession(t, StoreAndResume)
	submitScript(t, s, "k.c", "2")
	submitScript(t, s, "k.c", "1")
	eventually(t, "a note on the version", func() bool { return strings.Contains(fmt.Sprint(s.Versions()[1].Notes), "not stored") })
	must(t, os.Remove(obstacle))
	submitScript(t, s, "k.c", "typo")
	s.Close()
	expectStored(t, "1 raced, 2 raced*, 3 unbuilt")
	expectNotice(t, s, "cannot store the versions of k.c")
	if notices := s.Notices(); !strings.Contains(notices[len(notices)-1], "all stored now") || len(s.Versions()[1].Notes) > 0 {
		t.Errorf("the notices are %q, and the notes %q", notices, s.Versions()[1].Notes)
	}
}

func TestPruningSaysWhatItDoes(t *testing.T) {
	inStore(t)
	s := storingSession(t, StoreFresh)
	s.lines["k.c"].limit.Versions = 3
	for i, script := range []string{"4", "1", "2", "3"} {
		submitScript(t, s, "k.c", script)
		eventually(t, "its record", func() bool { return strings.Contains(stored(t), fmt.Sprint(i+1, " raced")) })
	}
	s.Close()
	expectStored(t, "2 raced*, 3 raced, 4 raced")
	expectNotice(t, s, "k.c reached the limit of 3 stored versions")
}
