package engine

import "cmp"

// GateChange is a change to the terms on which a kernel is judged: what counts as right,
// where it is tried, or what is left off the clock. It may have loosened the gate, or tightened it.
type GateChange struct {
	// What is a directive such as "tolerance", a buffer such as "in x", "reference code", "setup code", or one of the constants below.
	What string `json:"what"`
	// Old or New is empty where that side has none. For code they are digests.
	Old string `json:"old"`
	New string `json:"new"`
}

// The changes that take a kernel out of the gate.
const (
	GateKernel     = "kernel"
	GateDirectives = "directives"
	// GateRace is for a case, named by Old, at which the two sides can no longer race, though no directive says why.
	GateRace = "race"
)

// String says what changed, as in "tolerance: none -> 0.01".
func (c GateChange) String() string {
	switch c.What {
	case GateKernel:
		return "the kernel is gone"
	case GateDirectives:
		return "the directives were removed"
	case GateRace:
		return "it can no longer be raced at " + c.Old
	case "reference code":
		return "the reference's code or data changed"
	case "setup code":
		return "the code of setup, which is not timed, changed"
	}
	return c.What + ": " + cmp.Or(c.Old, "none") + " -> " + cmp.Or(c.New, "none")
}
