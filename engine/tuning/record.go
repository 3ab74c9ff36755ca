package tuning

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/versionstore"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/tensor"
)

// outcomeJSON is the part of a stored record that holds the verdicts. Fields may only be added.
type outcomeJSON struct {
	State   State  `json:"state"`
	Problem string `json:"problem,omitempty"`
	// Shapes are those that replaced the file's own.
	Shapes []tensor.Shape `json:"shapes,omitempty"`
	// Against and Previous are stored numbers, and 0 for a version of another file.
	Against       int                 `json:"against,omitempty"`
	AgainstBest   bool                `json:"against_best,omitempty"`
	Races         []raceJSON          `json:"races,omitempty"`
	Previous      int                 `json:"previous,omitempty"`
	PreviousRaces []engine.Comparison `json:"previous_races,omitempty"`
}

type raceJSON struct {
	Comparison engine.Comparison `json:"comparison"`
	NewCaveats []string          `json:"new_caveats,omitempty"`
	FromMS     float64           `json:"from_ms"`
	ToMS       float64           `json:"to_ms"`
	OldCounts  []int32           `json:"old_counts,omitempty"`
	NewCounts  []int32           `json:"new_counts,omitempty"`
}

// recordOf names versions by their stored numbers, since a session's own mean nothing later.
func (s *Session) recordOf(v *versionState) (versionstore.Record, error) {
	o := outcomeJSON{State: v.State, Problem: v.Problem, Shapes: s.options.Shapes, AgainstBest: v.AgainstBest}
	if v.State == Racing && v.Good() {
		o.State = Raced
	} else if !v.Settled() {
		o.State = Superseded // unless a later record says otherwise
	}
	renamed := func(c engine.Comparison, old *versionState) engine.Comparison {
		c.New = v.storedName()
		if old != nil && old.claimed > 0 {
			c.Old = old.storedName()
		}
		return c
	}
	numberOf := func(old *versionState) int {
		if old == nil || old.File != v.File {
			return 0
		}
		return old.claimed
	}
	against, previous := s.find(v.Against), s.find(v.Previous)
	o.Against, o.Previous = numberOf(against), numberOf(previous)
	if v.Good() {
		for _, r := range v.Races {
			o.Races = append(o.Races, raceJSON{renamed(r.Comparison, against), r.NewCaveats, r.Spread.FromMS, r.Spread.ToMS, r.Spread.Old, r.Spread.New})
		}
		for _, c := range v.PreviousRaces {
			o.PreviousRaces = append(o.PreviousRaces, renamed(c, previous))
		}
	}
	outcome, err := json.Marshal(o)
	return versionstore.Record{Number: v.claimed, Line: v.line.id, Saved: v.Saved, Chain: v.chain, Relative: v.Relative, Outcome: outcome}, err
}

func (v *versionState) storedName() string {
	return filepath.Base(kernelname.At(v.File, strconv.Itoa(v.claimed)))
}

// versionsOf decodes a line's records, and numbers each as numberOf says. Those that make no sense are left out.
func versionsOf(file string, store versionstore.Store, line []versionstore.Record, numberOf func(stored int) int) (versions []*versionState, problems []error) {
	numbers := map[int]int{}
	for _, r := range line {
		var o outcomeJSON
		if json.Unmarshal(r.Outcome, &o) != nil || !o.fits(r) {
			problems = append(problems, store.Damaged(r.Number))
			continue
		}
		numbers[r.Number] = numberOf(r.Number)
		v := &versionState{savedFile: savedFile{file: file}, chain: r.Chain, claimed: r.Number, written: true, shapes: o.Shapes, Version: Version{
			Number: numbers[r.Number], Name: versionName(r.Number), Earlier: true, File: file, Saved: r.Saved.Local(),
			State: o.State, Problem: o.Problem, Relative: r.Relative,
			Against: numbers[o.Against], AgainstBest: o.AgainstBest, Previous: numbers[o.Previous], PreviousRaces: o.PreviousRaces,
		}}
		for _, race := range o.Races {
			v.Races = append(v.Races, Race{Comparison: race.Comparison, NewCaveats: race.NewCaveats, Spread: Spread{race.FromMS, race.ToMS, race.OldCounts, race.NewCounts}})
			v.olderCaveats = append(v.olderCaveats, race.Comparison.Caveats...)
		}
		versions = append(versions, v)
	}
	return versions, problems
}

func (o outcomeJSON) fits(r versionstore.Record) bool {
	if r.Relative > 0 {
		return o.State == Raced && len(o.Races) > 0
	}
	return slices.Contains([]State{Superseded, Unbuilt, Refused, Wrong, Crashed, Hung}, o.State)
}

// loadSources lets a stored version be built again, as it was.
func (v *versionState) loadSources(store versionstore.Store, b *builder) error {
	files, err := store.Sources(v.claimed)
	v.sources = files
	v.build = func(ctx context.Context) (*builtKernel, error) {
		f, err := kernelfile.ReadStored(ctx, v.File, files)
		if err != nil {
			return nil, err
		}
		return b.build(ctx, f, nil)
	}
	return err
}
