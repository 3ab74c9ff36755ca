package oncpu

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/symbols"
	"github.com/tensortop/tensortop/internal/units"
)

const (
	// leastGain is the share of the time that flushing must save. It is beyond the noise between two turns.
	leastGain = 0.3
	// A gain under sureGain is measured again, up to mostTrials times in all.
	sureGain, mostTrials = 0.7, 3
)

// subnormalUse is what subnormal numbers cost. Some CPUs take them at full speed, so seeing them is not enough.
type subnormalUse struct {
	// seen is the share of the work during which the CPU met any.
	seen float64
	// gain is the share of the time that is saved when it takes them for zero, and line is where most is.
	gain float64
	line int
}

func measureSubnormals(ctx context.Context, s explain.Subject, p *profile, table symbols.Table) (u subnormalUse, err error) {
	u.seen = p.shareOfWork(func(h hit) bool { return h.ReadSubnormal || h.Underflowed })
	// Only x86-64 has a flag for them, and Go code cannot be made to flush them.
	if suspected := u.seen >= leastCallShare || s.Subnormal && runtime.GOARCH != "amd64"; !suspected || s.Artifact == nil || s.Artifact.Go != nil {
		return u, nil
	}
	plain, fastest, fastestFlushed := p, math.Inf(1), math.Inf(1)
	for trial := 1; ; trial++ {
		flushed, err := takeProfile(ctx, s, table, true, 1)
		if err != nil {
			return u, err
		}
		fastest, fastestFlushed = min(fastest, plain.msPerCall()), min(fastestFlushed, flushed.msPerCall())
		u.gain, u.line = max(0, 1-fastestFlushed/fastest), mostSavedLine(p, flushed)
		if u.gain < leastGain || u.gain >= sureGain || trial == mostTrials {
			return u, nil
		}
		if plain, err = takeProfile(ctx, s, table, false, 1); err != nil {
			return u, err
		}
	}
}

func mostSavedLine(plain, flushed *profile) int {
	lineOf := func(h hit) int { return h.line }
	saved, left := sharesBy(plain, lineOf), sharesBy(flushed, lineOf)
	for line, share := range saved {
		saved[line] = share*plain.msPerCall() - left[line]*flushed.msPerCall()
	}
	return largest(saved)
}

func subnormalCauses(a *analysis) []cause {
	u := a.subnormals
	if u.gain < leastGain/2 {
		return nil
	}
	cost := fmt.Sprintf(" computes on subnormal numbers, which take %s of the time", units.Percent(u.gain))
	return []cause{{
		key: "subnormals", line: u.line, share: u.gain, minor: u.gain < leastGain, text: lineName(u.line) + cost, appeared: lineName(u.line) + " now" + cost,
		gone: fmt.Sprintf("it no longer loses %s of its time to subnormal numbers", units.Percent(u.gain)),
	}}
}

// subnormalChanges takes a smaller gain for true where the better version meets no subnormal numbers.
func subnormalChanges(r *rule, better, worse *analysis) []difference {
	now := worse.causes[r]
	if len(now) == 0 || better.subnormals.gain >= leastGain || now[0].minor && better.subnormals.seen >= leastCallShare {
		return nil
	}
	return []difference{now[0].difference()}
}
