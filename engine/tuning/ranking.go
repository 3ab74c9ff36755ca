package tuning

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/tensor"
)

// Values gives each tuned name its value.
type Values map[string]string

// String writes the values as "BM=64 BN=32".
func (v Values) String() string { return kernelfile.Values(v).String() }

// MarshalJSON writes a value that is a number as one.
func (v Values) MarshalJSON() ([]byte, error) {
	if v == nil {
		return []byte("null"), nil
	}
	typed := map[string]any{}
	for name, value := range v {
		typed[name] = value
		if _, err := json.Marshal(json.Number(value)); err == nil && value != "" {
			typed[name] = json.Number(value)
		}
	}
	return json.Marshal(typed)
}

// Ranking is the outcome of [Tune].
type Ranking struct {
	File    string        `json:"file"`
	Cases   []string      `json:"cases"`
	Backend string        `json:"backend"`
	Device  tensor.Device `json:"device,omitzero"`
	// Best is the winner if fresh samples confirm it, else the default. It is nil if nothing ran, or if Interrupted.
	Best    Values `json:"best"`
	Default Values `json:"default"`
	// Confirmation is the winner against the default, on each case. It is empty if they are one.
	Confirmation []engine.Comparison `json:"comparisons"`
	// Candidates run from the fastest to the slowest, and then those that were skipped.
	Candidates []Candidate `json:"candidates"`
	// Caveats are the best's, and LessAccurate says that its accuracy is worse than the default's.
	Caveats      []string `json:"caveats"`
	LessAccurate bool     `json:"less_accurate"`
	Warnings     []string `json:"warnings"`
	BuildSeconds float64  `json:"build_seconds"`
	RaceSeconds  float64  `json:"race_seconds"`
	// Interrupted says that this is the ranking so far. The candidates that had not raced are pending.
	Interrupted bool `json:"interrupted"`
}

// Candidate is one combination of values.
type Candidate struct {
	Values Values        `json:"values"`
	Status engine.Status `json:"status"`
	// Error is why it was skipped.
	Error string `json:"error"`
	// MS is its median, on the host's clock, in its last race; over several cases, their geometric mean.
	MS float64 `json:"p50_ms"`
	// Ratio is its time over the fastest's, from pairs.
	Ratio   float64 `json:"ratio"`
	Samples int     `json:"sample_count"`
	// Dropped says that it did not reach the finals, and so had few samples.
	Dropped bool `json:"dropped"`
}

// MarshalJSON writes null for what does not apply.
func (c Candidate) MarshalJSON() ([]byte, error) {
	type fields Candidate // without this method
	record := struct {
		fields
		Error *string  `json:"error"`
		MS    *float64 `json:"p50_ms"`
		Ratio *float64 `json:"ratio"`
	}{fields: fields(c), Error: &c.Error}
	if c.Error == "" {
		record.Error = nil
	}
	if c.Status.Measured() {
		record.MS, record.Ratio = &c.MS, &c.Ratio
	}
	return json.Marshal(record)
}

// maxWarnings bounds those about equal code, of which there can be one for every other combination.
const maxWarnings = 5

// sameCodeWarnings names the values that made no difference to what was built.
func sameCodeWarnings(candidates []*candidateState) []string {
	var warnings []string
	first := map[string]*candidateState{}
	for _, cand := range candidates {
		if cand.builtKernel == nil {
			continue
		}
		twin := cmp.Or(first[cand.digest()], cand)
		first[cand.digest()] = twin
		if twin == cand {
			continue
		}
		mine, theirs := maps.Clone(cand.Values), maps.Clone(twin.Values)
		maps.DeleteFunc(mine, func(name, value string) bool { return twin.Values[name] == value })
		maps.DeleteFunc(theirs, func(name, value string) bool { return cand.Values[name] == value })
		if warning := theirs.String() + " and " + mine.String() + " built the same code"; !slices.Contains(warnings, warning) {
			warnings = append(warnings, warning)
		}
	}
	if len(warnings) > maxWarnings {
		warnings = append(warnings[:maxWarnings], "and so did other values")
	}
	return warnings
}
