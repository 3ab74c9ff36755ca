package suites

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tensortop/tensortop/internal/text"
)

const (
	example = `cases = ["matmul:512", "gelu:1e6"]`
	// maxFileBytes holds the most cases several times over, and bounds the parser's work.
	maxFileBytes = 256 << 10
)

func read(path string) (Suite, error) {
	source, err := text.ReadFile(path)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return Suite{}, cause.Err // the caller names the file
	}
	if err != nil {
		return Suite{}, errors.Unwrap(err)
	}
	return parse(source)
}

func parse(source string) (Suite, error) {
	if len(source) > maxFileBytes {
		return Suite{}, fmt.Errorf("the file is over the limit of %s", text.Bytes(maxFileBytes))
	}
	var fields map[string]any
	if err := toml.Unmarshal([]byte(source), &fields); err != nil {
		return Suite{}, explainSyntax(source, err)
	}
	var suite Suite
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch value := fields[key]; strings.ToLower(key) {
		case "cases":
			entries, ok := stringList(value)
			if !ok {
				return Suite{}, fmt.Errorf("cases must be a list of quoted names, as in %s", example)
			}
			suite.Entries = append(suite.Entries, entries...)
		case "description":
			suite.Description = fmt.Sprint(value)
		default:
			return Suite{}, fmt.Errorf("unknown key %q; a suite has only a description and %s", text.Clip(key), example)
		}
	}
	if len(suite.Entries) == 0 {
		return Suite{}, fmt.Errorf("it lists no cases; add a line such as %s", example)
	}
	return suite, nil
}

func stringList(value any) ([]string, bool) {
	items, ok := value.([]any)
	list := make([]string, len(items))
	for i := 0; ok && i < len(items); i++ {
		list[i], ok = items[i].(string)
	}
	return list, ok
}

func explainSyntax(source string, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	line, _ := syntax.Position()
	cause := strings.TrimPrefix(syntax.Error(), "toml: ")
	if lines := strings.Split(source, "\n"); line >= 1 && line <= len(lines) {
		switch {
		case strings.ContainsAny(lines[line-1], "“”‘’"):
			cause = `it has curly quotes, where TOML needs straight ones (")`
		case strings.Contains(lines[line-1], "\u00a0"):
			cause = "it has a no-break space, where TOML needs a plain one"
		}
	}
	return fmt.Errorf("line %d: %s; expected TOML such as %s", line, text.Clip(cause), example)
}
