package suites

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/tomlfile"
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
	entries, err := tomlfile.Parse(source)
	var suite Suite
	for i := 0; err == nil && i < len(entries); i++ {
		switch entry := entries[i]; entry.Key {
		case "cases":
			suite.Entries, err = entry.List()
		case "description":
			suite.Description, err = entry.Text()
		default:
			err = entry.Unknown([]string{"cases", "description"})
		}
	}
	if err == nil && len(suite.Entries) == 0 {
		err = errors.New("it lists no cases")
	}
	if err != nil {
		return Suite{}, fmt.Errorf(`%w (a suite is TOML, such as cases = ["matmul:512", "gelu:1e6"])`, err)
	}
	return suite, nil
}
