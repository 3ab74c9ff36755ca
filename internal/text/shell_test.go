package text

import (
	"runtime"
	"testing"
)

func TestShellWord(t *testing.T) {
	words := map[string]string{"a/mm.c@3": "a/mm.c@3", "-k.c": "./-k.c", "k.c#fast": "'k.c#fast'", "it's.c": `'it'\''s.c'`, `a\k.c`: `'a\k.c'`}
	if runtime.GOOS == "windows" {
		words[`a\k.c`] = `a\k.c`
	}
	for path, want := range words {
		if got := ShellWord(path); got != want {
			t.Errorf("%s is written %s, want %s", path, got, want)
		}
	}
}
