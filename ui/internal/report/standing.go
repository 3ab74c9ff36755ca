package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/tuning"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/units"
)

// Standing says, for each file of a session that has ended, which version is the best and how to get it back.
func Standing(versions []tuning.Version) string {
	var out strings.Builder
	for versions = slices.Clone(versions); len(versions) > 0; {
		file := versions[0].File
		ofFile := func(v tuning.Version) bool { return v.File == file }
		for _, line := range standingOf(file, slices.DeleteFunc(slices.Clone(versions), func(v tuning.Version) bool { return !ofFile(v) })) {
			out.WriteString(text.Plain(line) + "\n")
		}
		versions = slices.DeleteFunc(versions, ofFile)
	}
	return out.String()
}

func standingOf(file string, versions []tuning.Version) (lines []string) {
	best, first := bestOf(versions)
	latest := versions[len(versions)-1]
	switch {
	case !best.Good():
		lines = append(lines, file+": no version has a time.")
	case best.Relative < first.Relative:
		gain := verdictWords(engine.Comparison{Verdict: engine.VerdictFaster, Ratio: best.Relative / first.Relative})
		lines = append(lines, fmt.Sprintf("%s: the best is %s, %s than %s.", file, fullName(best), gain, first.Name))
	default:
		lines = append(lines, fmt.Sprintf("%s: the best is %s.", file, fullName(best)))
	}
	if latest.Number == best.Number {
		lines[0] += " It is the latest."
	} else {
		lines = append(lines, fmt.Sprintf("  The latest is %s: %s.", fullName(latest), standingWords(latest, best)))
	}
	unstored := len(slices.DeleteFunc(slices.Clone(versions), func(v tuning.Version) bool { return v.Stored > 0 }))
	if unstored == len(versions) {
		return append(lines, "  No version was stored.")
	} else if unstored > 0 {
		line := fmt.Sprintf("  %s could not be stored.", units.Plural(unstored, "version"))
		if best.Good() && best.Stored == 0 {
			line += " That includes the best."
		}
		lines = append(lines, line)
	}
	if best.Stored > 0 && latest.Number != best.Number {
		lines = append(lines, "  To print the best:     tensortop show "+text.ShellWord(kernelname.At(file, strconv.Itoa(best.Stored))))
	}
	return append(lines, "  To list the versions:  tensortop history "+text.ShellWord(file))
}

// fullName adds the stored number where that is not the version's own.
func fullName(v tuning.Version) string {
	if v.Stored > 0 && v.Name != fmt.Sprint("v", v.Stored) {
		return fmt.Sprintf("%s (stored as @%d)", v.Name, v.Stored)
	}
	return v.Name
}
