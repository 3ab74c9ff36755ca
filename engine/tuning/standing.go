package tuning

import (
	"math"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/paired"
	"github.com/tensortop/tensortop/tensor"
)

const (
	// smallChange is a ratio that one worker's placement often causes alone, and largeChange one that it cannot.
	smallChange, largeChange = 1.03, 1.5
	// smallChangeInGuest is larger, as a Python or Go side has a process, a heap and threads of its own.
	smallChangeInGuest = 1.25
	// mostPasses ends a race whose workers all disagree.
	mostPasses = 4
	// secondPassShare is the inverse of the share of the minimum time that is left for a second pass.
	secondPassShare = 4
)

// standing is what a race's passes show together.
type standing struct {
	// The judgement is the leading pass's, with an interval that covers every pass's ratio.
	paired.Judgement
	// leading is the longest of the passes that found the verdict. The times are its own.
	leading *pass
	// unconfirmed says that there is no verdict until another pass has one.
	unconfirmed bool
	// final says that no further pass is needed, and passOver that one should start now.
	final, passOver bool
}

func sizeOf(j paired.Judgement) float64 { return max(j.Ratio, 1/j.Ratio) }

// isSmallChange reports whether the pass found a change that its worker's placement may have caused.
func (r *race) isSmallChange(p *pass) bool {
	j, limit := p.judgement, smallChange
	if !p.onDevice && (r.old.inGuest() || r.new.inGuest()) {
		limit = smallChangeInGuest
	}
	return (j.Median == paired.Faster || j.Median == paired.Slower) && sizeOf(j) < limit
}

// mayBePlacement wants a narrow interval too. A wide one means few calls on a busy
// machine, and a race that ended there would give a rare fault no chance to show.
func mayBePlacement(j paired.Judgement) bool {
	const widest = 1.1
	return j.Low > 1/widest && j.High < widest && j.Low < smallChange && j.High > 1/smallChange
}

// stand weighs the passes. Each before the last has a verdict.
func (r *race) stand() standing {
	latest, earlier := r.passes[len(r.passes)-1], r.passes[:len(r.passes)-1]
	if len(earlier) == 0 {
		return r.standAlone(latest)
	}
	j, first := latest.judgement, earlier[0]
	if i := slices.IndexFunc(earlier, func(p *pass) bool { return p.judgement.Median == j.Median }); i >= 0 {
		s := covering(longer(earlier[i], latest), r.passes)
		s.final = true
		return s
	}
	// A kernel may start slowly in every worker, so a pass must last as long as the first to contradict it.
	if j.Median == paired.Unsure || latest.sampling < min(first.sampling, r.Config.MinTime) {
		s := covering(longer(first, earlier[len(earlier)-1]), earlier)
		s.unconfirmed = len(earlier) > 1 || r.isSmallChange(first)
		// A noisy second pass may never be sure. It is enough that it fits the first.
		fits := j.Low > 0 && paired.Apart(first.judgement, j) <= 1 && latest.sampling >= r.Config.MinTime/secondPassShare
		s.final = !s.unconfirmed && fits
		return s
	}
	s := covering(latest, r.passes)
	switch {
	case j.Median == paired.Same && !slices.ContainsFunc(earlier, func(p *pass) bool { return !r.isSmallChange(p) }):
		s.final = true
	case len(r.passes) == mostPasses:
		s.Median, s.final = paired.Mixed, true
	default:
		s.unconfirmed, s.passOver = true, true
	}
	return s
}

// standAlone confirms a small change before it is shown, and any other that placement
// could cause after. A device's memory and code are placed by its driver, alike in every worker.
func (r *race) standAlone(p *pass) standing {
	s := standing{Judgement: p.judgement, leading: p}
	switch {
	case r.old == nil || r.screening:
		s.final = true
	case s.Median == paired.Unsure:
	case r.isSmallChange(p):
		s.unconfirmed, s.passOver = true, true
	case sizeOf(s.Judgement) >= largeChange || r.device.Kind == tensor.GPU || r.device.Kind == tensor.Software:
		s.final = true
	default:
		s.passOver = p.sampling >= r.Config.MinTime-r.Config.MinTime/secondPassShare
	}
	return s
}

func longer(a, b *pass) *pass {
	if b.judgement.Pairs > a.judgement.Pairs {
		return b
	}
	return a
}

// covering widens the leading pass's interval over the ratios of all.
func covering(leading *pass, all []*pass) standing {
	s := standing{Judgement: leading.judgement, leading: leading}
	s.Pairs = 0
	var judgements []paired.Judgement
	for _, p := range all {
		j := p.judgement
		judgements = append(judgements, j)
		s.Pairs += j.Pairs
		s.Low, s.High = min(s.Low, j.Ratio), max(s.High, j.Ratio)
		s.ByPlacement = max(s.ByPlacement, j.ByPlacement)
		if s.TailRefutedBy(j) {
			s.Tail = paired.Unsure
		}
	}
	s.ByPlacement = max(s.ByPlacement, paired.Apart(judgements...))
	return s
}

// dependsOnPlacement leaves out a dependence that is small beside the change itself.
func (s standing) dependsOnPlacement(threshold float64) bool {
	const leastShare = 0.25
	return s.Median == paired.Mixed || s.ByPlacement > 1+threshold && math.Log(s.ByPlacement) > leastShare*math.Log(sizeOf(s.Judgement))
}
