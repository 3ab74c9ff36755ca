package runs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/atomicfile"
	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/machine"
	"github.com/tensortop/tensortop/internal/text"
)

const (
	extension    = ".json"
	maxNameBytes = 200
)

// badName matches what some system forbids in a file's name, so that a folder of runs can move between them.
var badName = regexp.MustCompile(`(?i)[/\\:*?"<>|]|^[. -]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

var errNoHome = errors.New("there is no home folder to keep runs in; set HOME or XDG_DATA_HOME, or give a path that ends in .json")

// Store is a folder of saved runs. Wherever it takes a run's name, a path that
// ends in .json means that file instead.
type Store struct {
	// Dir is made at the first save. If it is empty, only paths work.
	Dir string
	// Replace lets a save take the place of a run of the same name.
	Replace bool
}

// DefaultStore is the one under the user's data folder.
func DefaultStore() Store { return Store{Dir: machine.DataFolder("runs")} }

func isPath(name string) bool { return strings.EqualFold(filepath.Ext(name), extension) }

func (s Store) path(name string) (string, error) {
	switch {
	case isPath(name):
		return name, nil
	case name == "" || len(name) > maxNameBytes || badName.MatchString(name) || text.Plain(name) != name:
		return "", badinput.Errorf("%q cannot name a run; use letters, digits, dots and dashes, or a path that ends in .json", text.Clip(name))
	case s.Dir == "":
		return "", errNoHome
	}
	return filepath.Join(s.Dir, name+extension), nil
}

// CanSave reports why [Store.Save] would fail, so that nothing is measured in
// vain. A name that is bad, or taken, is an [*engine.InputError].
func (s Store) CanSave(name string) error {
	return s.write(cmp.Or(name, "unnamed"), func(path string) error {
		if _, err := os.Lstat(path); err == nil && name != "" && !s.Replace {
			return badinput.Errorf("%w", fs.ErrExist)
		}
		return atomicfile.Probe(path)
	})
}

// Save writes the run whole or not at all, and returns its path. An empty name
// stands for the run's time. If the name is taken, the error wraps [fs.ErrExist].
func (s Store) Save(name string, run *Run) (path string, err error) {
	data, err := run.JSON()
	if err != nil {
		return "", err
	}
	publish := atomicfile.Create
	if s.Replace && name != "" {
		publish = atomicfile.Replace
	}
	stamp := run.Created.Local().Format("2006-01-02_150405")
	for free, n := cmp.Or(name, stamp), 2; ; free, n = fmt.Sprintf("%s-%d", stamp, n), n+1 {
		err = s.write(free, func(at string) error { path = at; return publish(at, data) })
		if err == nil {
			return path, nil
		}
		if name != "" || !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
}

func (s Store) write(name string, write func(path string) error) error {
	path, err := s.path(name)
	if err != nil {
		return err
	}
	if !isPath(name) {
		// The cause is not wrapped: a file in the folder's place must not read as a name that is taken.
		if err := os.MkdirAll(s.Dir, 0o777); err != nil {
			return fmt.Errorf("cannot make %s: %s; set XDG_DATA_HOME, or give a path that ends in .json", s.Dir, atomicfile.Cause(err).Error())
		}
	}
	if err = write(path); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot save %s: %w; choose another name, or add --force to replace it", path, err)
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	return nil
}

// Load reads a saved run. Any error is an [*engine.InputError] that names the file.
func (s Store) Load(name string) (*Run, error) {
	path, err := s.path(name)
	if _, statErr := os.Stat(path); statErr != nil && !isPath(name) {
		// A file of another name, or a pipe, may hold a run too.
		if info, statErr := os.Stat(name); statErr == nil && !info.IsDir() {
			path, err = name, nil
		} else if err == nil && errors.Is(statErr, fs.ErrNotExist) {
			err = s.unknown(name)
		}
	}
	var run *Run
	if err == nil {
		run, err = readFile(path, new(bytes.Buffer), Parse)
	}
	if err != nil {
		return nil, badinput.Errorf("%w", err)
	}
	return run, nil
}

func (s Store) unknown(name string) error {
	if names, _ := s.Names(); len(names) > 0 {
		return fmt.Errorf("no saved run is named %q; did you mean %s? (tensortop history lists them)", text.Clip(name), text.Suggest(name, names))
	}
	return fmt.Errorf("no saved run is named %q; there are none yet (tensortop run --save NAME makes one)", text.Clip(name))
}

// Names lists the saved runs, without reading them.
func (s Store) Names() ([]string, error) {
	if s.Dir == "" {
		return nil, errNoHome
	}
	files, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list %s: %w", s.Dir, atomicfile.Cause(err))
	}
	var names []string
	for _, file := range files {
		name, isRun := strings.CutSuffix(file.Name(), extension)
		if isRun && !strings.HasPrefix(name, ".") && (file.Type().IsRegular() || file.Type() == fs.ModeSymlink) {
			names = append(names, name)
		}
	}
	return names, nil
}
