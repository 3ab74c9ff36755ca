package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/text"
)

// versionsFormat is the version of the JSON of a file's history.
const versionsFormat = 1

// Versions prints a file's stored versions, as a table or as JSON.
func Versions(w io.Writer, file string, history tuning.History, format Format, style Style) error {
	if format == JSON {
		return WriteJSON(w, versionsJSON(file, history))
	}
	if len(history.Lines) == 0 {
		_, err := io.WriteString(w, style.paragraph(normal, "", fmt.Sprintf("No version of %[1]s is stored. To store each save: tensortop watch %[1]s", text.Plain(file))))
		return err
	}
	t := &Table{Columns: []Column{{Title: "Version", Align: right}, {Title: "Saved", Optional: 1}, {Title: "Against the best"}, {Title: "Its own race", Wrap: true}}}
	for i, line := range history.Lines {
		if i == len(history.Lines)-1 && i > 0 {
			t.Note(strong, "", "The latest line")
		} else if len(history.Lines) > 1 {
			t.Note(strong, "", "An earlier line")
		}
		best, _ := bestOf(line)
		for _, v := range line {
			tone := normal
			if v.Number == best.Number {
				tone = good
			} else if !v.Good() {
				tone = faint
			}
			t.Row(tone, "@"+strconv.Itoa(v.Stored), v.Saved.Format(minuteLayout), standingWords(v, best), raceWords(v))
		}
	}
	limit := fmt.Sprintf("Beyond %d versions or %s the oldest go, but never a line's best or latest. They are in %s", history.MaxVersions, text.Bytes(history.MaxBytes), history.Folder)
	_, err := io.WriteString(w, t.Text(style)+"\n"+style.paragraph(faint, "", text.Plain(limit)))
	return err
}

// bestOf returns the fastest of one file's versions that its last good one can be compared with, and the first of those.
func bestOf(versions []tuning.Version) (best, first tuning.Version) {
	for _, v := range slices.Backward(versions) {
		if v.Good() && (!best.Good() || v.Fastest == best.Fastest) {
			first = v
			if !best.Good() || v.Relative <= best.Relative {
				best = v
			}
		}
	}
	return best, first
}

var stateWords = map[tuning.State]string{tuning.Unbuilt: "did not build", tuning.Refused: "cannot run", tuning.Superseded: "no verdict"}

// standingWords puts a version on the one scale of its line.
func standingWords(v, best tuning.Version) string {
	switch {
	case !v.Settled() && !v.Good():
		return stateWords[tuning.Superseded]
	case !v.Good():
		return cmp.Or(stateWords[v.State], string(v.State))
	case v.Number == best.Number:
		return "best"
	case v.Fastest != best.Fastest:
		return "not comparable"
	case v.Relative == best.Relative:
		return "about the same"
	}
	return verdictWords(engine.Comparison{Verdict: engine.VerdictSlower, Ratio: v.Relative / best.Relative})
}

// raceWords gives the first shape's verdict. Its two times were taken together, so they can be compared.
func raceWords(v tuning.Version) string {
	if !v.Good() {
		return text.MainLine(v.Problem)
	}
	c := v.Races[0].Comparison
	old := c.Old
	if v.Against > 0 {
		old = "@" + strconv.Itoa(v.Against)
	}
	words := fromTo(c.Medians())
	switch {
	case c.Verdict == engine.VerdictFaster || c.Verdict == engine.VerdictSlower:
		words = verdictWords(c) + " than " + old
	case c.Verdict == engine.VerdictSame:
		words = "same as " + old
	case c.Ratio > 0:
		words = "unsure against " + old
	default:
		words = "alone, " + words
	}
	if len(v.Races) > 1 {
		words += " on " + c.Case
	}
	return strings.Join(append([]string{words}, qualifications(c)...), "; ")
}

func versionsJSON(file string, history tuning.History) any {
	type version struct {
		Number      int                 `json:"number"`
		Line        int                 `json:"line"`
		Saved       time.Time           `json:"saved"`
		State       tuning.State        `json:"state"`
		Best        bool                `json:"best"`
		OverBest    *float64            `json:"over_best"`
		Error       *string             `json:"error"`
		Comparisons []engine.Comparison `json:"comparisons"`
	}
	versions := []version{}
	for i, line := range history.Lines {
		best, _ := bestOf(line)
		for _, v := range line {
			entry := version{Number: v.Stored, Line: i + 1, Saved: v.Saved, State: v.State, Best: v.Number == best.Number, Comparisons: []engine.Comparison{}}
			if v.Good() && v.Fastest == best.Fastest {
				entry.OverBest = new(v.Relative / best.Relative)
			}
			if v.Problem != "" {
				entry.Error = &v.Problem
			}
			for _, race := range v.Races {
				entry.Comparisons = append(entry.Comparisons, race.Comparison)
			}
			entry.Comparisons = append(entry.Comparisons, v.PreviousRaces...)
			versions = append(versions, entry)
		}
	}
	return struct {
		Format   int       `json:"format"`
		File     string    `json:"file"`
		Versions []version `json:"versions"`
	}{versionsFormat, file, versions}
}
