package tuning

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/engine"
)

func TestARaceMarshalsItsOwnFieldsToo(t *testing.T) {
	want := Race{
		Comparison: engine.Comparison{Case: "relu:8", Verdict: engine.VerdictSame, Caveats: []string{"a", "b"}, Warnings: []string{}},
		NewCaveats: []string{"b"}, Confirming: true, Spread: Spread{1, 2, []int32{3}, []int32{4}}, Trace: []Interval{{11, 0.5, 1, 2}},
	}
	written, err := json.Marshal(want)
	must(t, err)
	var got Race
	must(t, json.Unmarshal(written, &got))
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s was read as %+v", written, got)
	}
	comparison, err := json.Marshal(want.Comparison)
	must(t, err)
	if !strings.HasPrefix(string(written), strings.TrimSuffix(string(comparison), "}")) {
		t.Errorf("%s does not begin with the fields of %s", written, comparison)
	}
}

func TestZeroArgumentsAreErrors(t *testing.T) {
	inFolder(t)
	save(t, "mm.c", "// tensortop: tune TIMES = 1, 2\n"+repeated("TIMES"))
	errorOf := func(_ any, err error) error { return err }
	for name, err := range map[string]error{
		"Compare, no names":   errorOf(Compare(t.Context(), "", "", brief())),
		"ExplainChange":       errorOf(ExplainChange(t.Context(), "mm.c", "", brief())),
		"Compare, no options": errorOf(Compare(t.Context(), "mm.c", "mm.c", Options{})),
		"Tune, no options":    errorOf(Tune(t.Context(), "mm.c", Options{}, nil)),
		"Watch, no names":     errorOf(Watch(nil, brief(), Audience{})),
		"WriteStarter":        WriteStarter("", ""),
	} {
		if _, bad := errors.AsType[*engine.InputError](err); !bad {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
