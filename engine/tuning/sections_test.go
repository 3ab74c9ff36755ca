package tuning

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// withSections is a file of relu kernels, each of which adds a term to its result.
func withSections(namesAndTerms ...string) string {
	text := "// tensortop: op relu\n// tensortop: shape 64\n"
	for pair := range slices.Chunk(namesAndTerms, 2) {
		text += fmt.Sprintf("// tensortop: kernel %[1]s\nvoid %[1]s(const float *x, float *y, int n) {\nfor (int i = 0; i < n; i++) y[i] = (x[i] < 0 ? 0 : x[i]) + %[2]s; }\n", pair[0], pair[1])
	}
	return text
}

func TestKernelsArePairedByName(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "old.c", withSections("a", "0", "b", "0"))
	save(t, "new.c", withSections("c", "0", "b", "0"))
	save(t, "plain.c", inC("", ""))
	save(t, "new.c#real", inC("", ""))
	for names, want := range map[[2]string]string{
		{"old.c", "new.c"}:      "[{ new.c#c} {old.c#b new.c#b} {old.c#a }]",
		{"old.c#a", "old.c#b"}:  "[{old.c#a old.c#b}]",
		{"old.c#a", "old.c"}:    "[{old.c#a old.c#b}]",
		{"old.c", "new.c#b"}:    "[{old.c#b new.c#b}]",
		{"plain.c", "new.c"}:    "[{plain.c new.c#c} {plain.c new.c#b}]",
		{"old.c", "new.c#real"}: "[{old.c#a new.c#real} {old.c#b new.c#real}]",
	} {
		if got := fmt.Sprint(pairKernels(t.Context(), names[0], names[1])); got != want {
			t.Errorf("%v: got %s", names, got)
		}
	}
}

func TestWatchKeepsEachKernelsVersionsApart(t *testing.T) {
	inFolder(t)
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	options := brief()
	options.Storage = StoreAndResume
	save(t, "k.c", withSections("a", "0", "b", "0"))
	s, err := Watch([]string{"k.c", "k.c#a"}, options, Audience{})
	must(t, err)
	defer s.Close()
	if b := waitSettled(t, s, 2); b.Against != 1 {
		t.Errorf("%s raced %d, and not the other kernel", b.File, b.Against)
	}
	save(t, "k.c", withSections("a", "0", "b", "1"))
	waitSettled(t, s, 3)
	save(t, "k.c", withSections("a", "0", "c", "0"))
	waitSettled(t, s, 4)
	s.Close()
	var got []string
	for _, v := range s.Versions() {
		got = append(got, fmt.Sprint(v.File, " ", v.Stored, " ", v.State))
	}
	if want := "k.c#a 1 raced, k.c#b 1 raced, k.c#b 2 wrong, k.c#c 1 raced"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
	if !strings.Contains(fmt.Sprint(s.Notices()), "k.c#b is no longer in the file") {
		t.Errorf("the notices are %q", s.Notices())
	}
	history, err := ReadHistory("k.c")
	if must(t, err); len(history.Lines) > 0 || fmt.Sprint(history.Kernels) != "[k.c#a k.c#b k.c#c]" {
		t.Errorf("the history is %+v", history)
	}
	source, err := ReadSource("k.c@2#b")
	if must(t, err); source.Text != withSections("a", "0", "b", "1") {
		t.Errorf("k.c@2#b is\n%s", source.Text)
	}
}
