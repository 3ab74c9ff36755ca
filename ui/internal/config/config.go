// Package config reads the user's settings file. Start with [Load].
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/tomlfile"
)

// CasesKey is the one key that is not the name of a flag.
const CasesKey = "cases"

// File is what a settings file holds.
type File struct {
	// Cases are cases and suites, as on the command line.
	Cases []string
	Flags []Flag
}

// Flag is a default for a flag, with its value as the command line would give it.
type Flag struct{ Name, Value string }

// Load reads a file whose other keys must be among the flags. An error names the file and the key.
func Load(path string, flags []string) (File, error) {
	source, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return File{}, fmt.Errorf("there is no config file %s; check the path, or leave out --config", path)
	}
	if err != nil {
		return File{}, err
	}
	file, err := parse(source, flags)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

func parse(source string, flags []string) (file File, err error) {
	entries, err := tomlfile.Parse(source)
	if err != nil {
		return File{}, err
	}
	seen := map[string]bool{}
	for _, entry := range entries {
		// The table is only for tidiness, so a key on the wrong side of its heading still counts.
		entry.Key = strings.TrimPrefix(entry.Key, "defaults.")
		switch {
		case seen[entry.Key]:
			err = entry.Errorf("it is set twice")
		case entry.Key == CasesKey:
			file.Cases, err = entry.List()
		case slices.Contains(flags, entry.Key):
			var value string
			value, err = written(entry)
			file.Flags = append(file.Flags, Flag{entry.Key, value})
		default:
			err = entry.Unknown(append([]string{CasesKey}, flags...))
		}
		if err != nil {
			return File{}, err
		}
		seen[entry.Key] = true
	}
	return file, nil
}

func written(entry tomlfile.Entry) (string, error) {
	switch value := entry.Value.(type) {
	case bool, int64:
		return fmt.Sprint(value), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil
	}
	list, err := entry.List()
	return strings.Join(list, ","), err
}
