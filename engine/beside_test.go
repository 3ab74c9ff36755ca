package engine

import (
	"strings"
	"testing"
)

func TestABackendRunsOnceBesideContendersThatShareACase(t *testing.T) {
	right := func(name string) Job { return jobOf(reluThen(name, func([]float32) error { return nil })) }
	plain := jobsOf("relu:1000", "relu:8")
	for want, jobs := range map[string][]Job{
		"a go b go": {right("a"), right("b"), plain[0], plain[1]},
		"go go a":   {plain[0], plain[0], right("a")},
	} {
		var ran, checked []string
		for _, r := range mustRun(t, jobs, quickConfig("go")) {
			ran = append(ran, r.Backend)
		}
		err := Check(t.Context(), jobs, quickConfig("go"), func(r CheckResult) { checked = append(checked, r.Backend) })
		if err != nil || strings.Join(ran, " ") != want || strings.Join(checked, " ") != want {
			t.Errorf("ran %v and checked %v, with error %v; want %s", ran, checked, err, want)
		}
	}
}
