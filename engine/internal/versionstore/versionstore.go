// Package versionstore keeps the versions of watched kernel files under the user's
// data folder. Start with [Of], then [Store.Claim] and the Put methods, or [Store.Records].
//
// A file has a folder, and each version a numbered one in it that holds record.json and
// sources.json. Making a folder claims its number and each file appears whole, so
// several processes need no lock, and damage to one version reaches no other.
package versionstore

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/atomicfile"
	"github.com/tensortop/tensortop/engine/internal/machine"
)

// format is in every file. Any later one must keep it in record.json, for older programs to find.
const format = 1

// maxReadBytes allows for the largest tree of sources, with every byte escaped.
const maxReadBytes = 128 << 20

// ErrNewer says that the store must be neither read nor changed.
var ErrNewer = errors.New("upgrade tensortop to use it")

var errNoHome = errors.New("there is no home folder to keep versions in; set HOME or XDG_DATA_HOME")

var (
	numberPattern = regexp.MustCompile(`^[1-9]\d{0,8}$`)
	unsafeInName  = regexp.MustCompile(`[^\w-]`)
)

// Store holds the versions of one kernel file.
type Store struct {
	// Dir is made with the first version.
	Dir string
	// Path is the kernel file's.
	Path string
}

// Of returns the store of the file at an absolute path, which need not exist.
func Of(path string) (Store, error) {
	folder := machine.DataFolder("versions")
	if folder == "" {
		return Store{}, errNoHome
	}
	// The name is for people who look at the folder, and the hash tells files of one name apart.
	name, hash := unsafeInName.ReplaceAllString(filepath.Base(path), "_"), sha256.Sum256([]byte(path))
	return Store{filepath.Join(folder, fmt.Sprintf("%.40s-%x", name, hash[:8])), path}, nil
}

// kernelPrefix starts the name of a kernel's folder. It lies among its file's versions, where older programs pass it over.
const kernelPrefix = "kernel-"

// OfKernel returns the store of one of the file's kernels, or with no name the file's own.
func (s Store) OfKernel(name string) Store {
	if name != "" {
		s.Dir = filepath.Join(s.Dir, kernelPrefix+url.QueryEscape(name))
	}
	return s
}

// Kernels lists the file's kernels that have stores.
func (s Store) Kernels() (names []string) {
	entries, _ := os.ReadDir(s.Dir) // reading the versions reports it
	for _, entry := range entries {
		if escaped, ok := strings.CutPrefix(entry.Name(), kernelPrefix); ok {
			if name, err := url.QueryUnescape(escaped); err == nil {
				names = append(names, name)
			}
		}
	}
	return names
}

// Has reports whether [Store.Open] can give a version.
func (s Store) Has(version string) bool {
	_, err := s.Open(version)
	return err == nil
}

func (s Store) folder(number int) string { return filepath.Join(s.Dir, strconv.Itoa(number)) }

// numbers lists those that have been claimed, in rising order.
func (s Store) numbers() ([]int, error) {
	entries, err := os.ReadDir(s.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list %s: %w", s.Dir, atomicfile.Cause(err))
	}
	var numbers []int
	for _, entry := range entries {
		if number, _ := strconv.Atoi(entry.Name()); numberPattern.MatchString(entry.Name()) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, nil
}

// Claim returns a number that is at least the given one, and above all that any process has claimed.
func (s Store) Claim(least int) (int, error) {
	if err := os.MkdirAll(s.Dir, 0o700); err != nil {
		return 0, s.unwritable(err)
	}
	numbers, err := s.numbers()
	if err != nil {
		return 0, err
	}
	for number := max(least, slices.Max(append(numbers, 0))+1); ; number++ {
		if err := os.Mkdir(s.folder(number), 0o700); err == nil {
			return number, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return 0, s.unwritable(err)
		}
	}
}

func (s Store) unwritable(err error) error {
	return fmt.Errorf("%w in %s; make room there, or set XDG_DATA_HOME to a folder that can be written", atomicfile.Cause(err), filepath.Dir(s.Dir))
}

// write makes the version's folder again, in case the user has deleted it meanwhile.
func (s Store) write(number int, name string, content any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if err = os.MkdirAll(s.folder(number), 0o700); err == nil {
		err = atomicfile.Replace(filepath.Join(s.folder(number), name), data, []byte("\n"))
	}
	if err != nil {
		return s.unwritable(err)
	}
	return nil
}

// read wraps [fs.ErrNotExist] for a file that is missing, and [ErrNewer] for one of a later format.
func (s Store) read(number int, name string, content any) error {
	path := filepath.Join(s.folder(number), name)
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxReadBytes) {
		return s.damaged(number, name)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, atomicfile.Cause(err))
	}
	var head struct{ Format int }
	if json.Unmarshal(data, &head) == nil && head.Format > format {
		return fmt.Errorf("%s is in format %d, and this tensortop reads format %d; %w", path, head.Format, format, ErrNewer)
	}
	if head.Format != format || json.Unmarshal(data, content) != nil {
		return s.damaged(number, name)
	}
	return nil
}

func (s Store) damaged(number int, name string) error {
	return fmt.Errorf("%s is damaged; the other versions are not affected, and its folder may be deleted", filepath.Join(s.folder(number), name))
}
