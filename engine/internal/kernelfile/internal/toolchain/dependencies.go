package toolchain

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Dependencies returns the compiler's own list of the files that a unit includes. One that it did
// not find is named as the #include line names it. Mistakes in the code are left for the build to report.
func (j *Job) Dependencies(ctx context.Context, unit Unit) ([]string, error) {
	c, err := find(unit.Dialect)
	if err != nil {
		return nil, err
	}
	rule := filepath.Join(j.Temp, "dependencies.d")
	defer func() { _ = os.Remove(rule) }() // so that it cannot pass for the next unit's
	if _, err := j.compileWith(ctx, c, unit.Path, "-M", "-MG", "-MT", "unit", "-MF", rule); err != nil && !errors.As(err, new(*Failure)) {
		return nil, err
	}
	written, err := os.ReadFile(rule)
	return prerequisites(string(written)), err
}

var (
	makeWord    = regexp.MustCompile(`(\\ |\S)+`)
	makeEscapes = strings.NewReplacer(`\ `, " ", `\#`, "#", "$$", "$")
)

// prerequisites reads the first rule of a makefile, and leaves out the unit itself.
func prerequisites(rule string) []string {
	rule, _, _ = strings.Cut(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(rule), "\n")
	_, rule, _ = strings.Cut(rule, ": ")
	words := makeWord.FindAllString(rule, -1)
	for i, word := range words {
		words[i] = makeEscapes.Replace(word)
	}
	return words[min(1, len(words)):]
}
