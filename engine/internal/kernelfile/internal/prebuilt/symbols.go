package prebuilt

import (
	"bytes"
	"debug/macho"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

var errIncomplete = errors.New("it is cut short or damaged; build it again")

// Symbols is what a library offers and needs.
type Symbols struct {
	// Exports are its functions as the linker spells them. Imports are those that it needs.
	Exports, Imports []string
	// soname is the name that a loader knows it by. Only ELF gives needed and runPath.
	soname          string
	needed, runPath []string
}

// format is one system's kind of library.
type format struct {
	system string
	magics []string
	// symbols fails with errIncomplete unless all that the headers point to is there.
	symbols func(data []byte) (Symbols, error)
}

var formats = []format{
	{"linux", []string{"\x7fELF"}, elfSymbols},
	{"darwin", []string{"\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}, machOSymbols},
	{"windows", []string{"MZ"}, peSymbols},
}

// SymbolsOf reads a library that is known to be finished.
func SymbolsOf(path string) (Symbols, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Symbols{}, err
	}
	return symbolsOf(data)
}

func symbolsOf(data []byte) (Symbols, error) {
	for _, f := range formats {
		if !slices.ContainsFunc(f.magics, func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }) {
			continue
		}
		if f.system != runtime.GOOS {
			return Symbols{}, fmt.Errorf("it was built for %s, and this is %s", f.system, runtime.GOOS)
		}
		return f.symbols(data)
	}
	// GNU's linker writes the header last.
	if len(data) < 4 || data[0] == 0 {
		return Symbols{}, errIncomplete
	}
	return Symbols{}, errNotShared
}

var errNotShared = errors.New(`it is no shared library; build one, with add_library(NAME SHARED ...) in CMake, crate-type = ["cdylib"] in Cargo, or -dynamic in Zig`)

var errOtherCPU = fmt.Errorf("it was built for another CPU than this %s one", runtime.GOARCH)

// Functions lists the exports as source code names them, in order and without repeats.
func (s Symbols) Functions() []string {
	var names []string
	for _, symbol := range s.Exports {
		names = append(names, demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func machOSymbols(data []byte) (s Symbols, err error) {
	cpu, size := map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64}[runtime.GOARCH], uint64(len(data))
	f, err := macho.NewFile(bytes.NewReader(data))
	if fat, notFat := macho.NewFatFile(bytes.NewReader(data)); notFat == nil {
		own := fat.Arches[max(0, slices.IndexFunc(fat.Arches, func(a macho.FatArch) bool { return a.Cpu == cpu }))]
		f, err, size = own.File, nil, size-uint64(own.Offset)
	}
	switch {
	case err != nil || f.Symtab == nil || f.Segment("__LINKEDIT") == nil || f.Segment("__LINKEDIT").Offset+f.Segment("__LINKEDIT").Filesz > size:
		return s, errIncomplete
	case f.Type != macho.TypeDylib:
		return s, errNotShared
	case f.Cpu != cpu:
		return s, errOtherCPU
	}
	const undefined, externalInSection = 0x01, 0x0f
	for _, symbol := range f.Symtab.Syms {
		switch name := strings.TrimPrefix(symbol.Name, "_"); symbol.Type {
		case externalInSection:
			s.Exports = append(s.Exports, name)
		case undefined:
			s.Imports = append(s.Imports, name)
		}
	}
	return s, nil
}
