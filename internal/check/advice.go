package check

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tensortop/tensortop/tensor"
)

const (
	// loosestAdvice is the largest tolerance that is ever suggested.
	loosestAdvice = 0.05
	// Advice waits for a fault to show this many times more: in a large case, as many as fit confirmingTime.
	confirmations, confirmingTime = 4, 100 * time.Millisecond
)

// nearMiss is how far off a wrong output is.
type nearMiss struct {
	// rms is its relative RMS error, and tolerance would admit it with room for other inputs.
	rms, tolerance float64
	dtype          tensor.DType
}

// neededTolerance is the least share of each value, as [limits] counts it, that would admit them all.
func neededTolerance(want, slack, got []float64) (needed float64) {
	typical := meanMagnitude(want)
	for i, w := range want {
		if off := math.Abs(got[i] - w); !(off <= slack[i]) && got[i] != w && !(math.IsNaN(w) && math.IsNaN(got[i])) {
			needed = max(needed, off/max(math.Abs(w), typical))
		}
	}
	return needed
}

// nearMiss returns nil for an output that no tolerance should admit.
func (c *comparison) nearMiss() *nearMiss {
	const roomForWorst, roomForRMS = 2, 1.1
	miss := &nearMiss{rms: c.total.accuracy().RMS, dtype: c.operand.DType}
	miss.tolerance = roomForWorst * c.total.needed / c.limits.spread
	if c.limits.rms > 0 {
		miss.tolerance = max(miss.tolerance, roomForRMS*miss.rms, c.total.worstGroup.relativeError()/2)
	}
	if c.operand.DType.Roundoff() == 0 || c.exact || !(miss.tolerance <= loosestAdvice) {
		return nil
	}
	return miss
}

// advise names the directive that a wrong kernel may be lacking. It offers only one that it has seen to work.
func (h *Harness) advise(k tensor.Kernel, rules Rules, err error) error {
	wrong, ok := errors.AsType[*Wrong](err)
	if !ok {
		return err
	}
	if wrong.inValues && wrong.near == nil && !wrong.onOtherInputs {
		if advice := h.columnMajorAdvice(k, rules); advice != "" {
			wrong.Pattern = advice
			return err
		}
	}
	cleared := rules
	cleared.Clear = true
	passesCleared := func() bool { return h.passesOnce(k, cleared) }
	switch {
	case !wrong.inValues:
	case !rules.Clear && passesCleared() && h.check(k, cleared) == nil && h.alwaysWrong(k, rules, passesCleared):
		wrong.Pattern = "right if the output starts at zero: add `clear`"
	case wrong.near == nil || wrong.onOtherInputs:
	case !h.alwaysWrong(k, rules, func() bool { return true }):
	case h.passesAsTF32(k, rules):
		wrong.Pattern = "as accurate as tf32: add `dtype tf32`"
	default:
		wrong.Pattern = join(wrong.Pattern, h.nearAdvice(wrong.near, h.workingTolerance(k, rules, wrong.near.tolerance)))
	}
	return err
}

// epsilons are those of the built-in norms. Models differ in theirs, and a kernel with another is a near miss.
var epsilons = map[string]float64{"layernorm": tensor.LayernormEpsilon, "rmsnorm": tensor.RMSNormEpsilon}

// nearAdvice takes the tolerance that would admit a near miss, or 0. It may have nothing to say.
func (h *Harness) nearAdvice(miss *nearMiss, tolerance float64) string {
	var advice []string
	condition := "if that is on purpose"
	if epsilon, isNorm := epsilons[h.Op.Name]; isNorm && h.Op.Family != tensor.Custom {
		advice = append(advice, fmt.Sprintf("check first that the kernel's epsilon is %s, as %s's is", shortExponent(epsilon), h.Op.Name))
		condition = "if so, and the error is on purpose"
	}
	if tolerance > 0 {
		advice = append(advice, fmt.Sprintf("%s, add `tolerance %s`", condition, shortExponent(tolerance)))
	}
	if advice == nil {
		return ""
	}
	return h.describe(miss) + ": " + strings.Join(advice, "; ")
}

func (h *Harness) callOnce(k tensor.Kernel, rules Rules) error {
	h.fillInputs(asTimed)
	return h.attempt(k, h.timedStandard(rules))
}

func (h *Harness) passesOnce(k tensor.Kernel, rules Rules) bool {
	return h.callOnce(k, rules) == nil && !h.outputsZero()
}

// alwaysWrong reports whether further calls all give wrong values. A kernel that has a race, or
// returns early, passes under any rules now and then. between must hold before each call.
func (h *Harness) alwaysWrong(k tensor.Kernel, rules Rules, between func() bool) bool {
	start := time.Now()
	for i := 0; i == 0 || i < confirmations && (h.Footprint() <= cheapBytes || time.Since(start) < confirmingTime); i++ {
		if !between() {
			return false
		}
		if wrong, ok := errors.AsType[*Wrong](h.callOnce(k, rules)); !ok || !wrong.inValues {
			return false
		}
	}
	return true
}

// passesAsTF32 also wants the error spread as cut factors spread it, not a few elements that are off.
func (h *Harness) passesAsTF32(k tensor.Kernel, rules Rules) bool {
	asTF32, err := h.As(tensor.TF32)
	if err != nil || h.DType() != tensor.F32 || h.Mixed() {
		return false
	}
	own, accuracy := h.Op, h.accuracy
	defer func() { h.Op, h.accuracy = own, accuracy }()
	h.Op = asTF32.Op
	return h.check(k, rules) == nil && h.accuracy.RMS > tensor.TF32.Roundoff()/8
}

// workingTolerance returns a round tolerance, from least on, under which the kernel passes; or 0.
func (h *Harness) workingTolerance(k tensor.Kernel, rules Rules, least float64) float64 {
	const tries = 3
	for range tries {
		rules.Tolerance = roundUp(max(least, 1.5*rules.Tolerance))
		if rules.Tolerance > loosestAdvice {
			break
		}
		wrong, failed := errors.AsType[*Wrong](h.check(k, rules))
		if !failed {
			return rules.Tolerance
		}
		if wrong.near == nil {
			break
		}
		least = wrong.near.tolerance
	}
	return 0
}

func (h *Harness) describe(miss *nearMiss) string {
	// Each addition in a narrow type loses about a third of a rounding of the sum so far.
	if unit := miss.dtype.Roundoff(); h.sums() && unit > tensor.F32.Roundoff() && miss.rms < 0.4*unit*math.Sqrt(float64(h.mostTerms())) {
		return fmt.Sprintf("as accurate as sums in %s", miss.dtype)
	}
	return fmt.Sprintf("close, with an RMS error of %.1g", miss.rms)
}

// roundUp returns the next number that has one significant digit.
func roundUp(v float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(v)))
	rounded, _ := strconv.ParseFloat(shortExponent(math.Ceil(v/power)*power), 64) // it reads what it wrote
	return rounded
}

// shortExponent writes 0.003 as 3e-3.
func shortExponent(v float64) string {
	return strings.Replace(strconv.FormatFloat(v, 'e', 0, 64), "e-0", "e-", 1)
}
