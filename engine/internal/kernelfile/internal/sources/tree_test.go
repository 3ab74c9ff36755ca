package sources

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
)

func TestTooManyTokensAreRefusedBeforeTheyAreKept(t *testing.T) {
	for tokens, want := range map[int]error{1000: nil, maxTokens + 1: ErrTooLarge} {
		tree := NewTree(Origin{}, t.TempDir())
		if err := Write(filepath.Join(tree.Dir, "k.c"), strings.Repeat(";", tokens)); err != nil {
			t.Fatal(err)
		}
		if _, err := tree.Add(t.Context(), "k.c"); !errors.Is(err, want) || (len(tree.Files) == 0) != (want != nil) {
			t.Errorf("%d tokens gave %v", tokens, err)
		}
	}
}
