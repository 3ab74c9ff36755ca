package prebuilt

import (
	"bytes"
	"debug/pe"
	"encoding/binary"
	"runtime"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/internal/dynlib"
)

// exportDirectory is IMAGE_EXPORT_DIRECTORY. Name and Names are addresses in the loaded image.
type exportDirectory struct {
	_         [3]uint32
	Name      uint32
	_         [2]uint32
	NameCount uint32
	_         uint32
	Names     uint32
}

// dll is a Windows library, and the bytes that it was read from.
type dll struct {
	*pe.File
	data    []byte
	exports exportDirectory
}

func openDLL(data []byte) (*dll, error) {
	f, err := pe.NewFile(bytes.NewReader(data))
	if err != nil || slices.ContainsFunc(f.Sections, func(s *pe.Section) bool { return int(s.Offset)+int(s.Size) > len(data) }) {
		return nil, errIncomplete
	}
	header, is64 := f.OptionalHeader.(*pe.OptionalHeader64)
	switch {
	case f.Characteristics&pe.IMAGE_FILE_DLL == 0:
		return nil, errNotShared
	case !is64 || f.Machine != map[string]uint16{"amd64": pe.IMAGE_FILE_MACHINE_AMD64, "arm64": pe.IMAGE_FILE_MACHINE_ARM64}[runtime.GOARCH]:
		return nil, errOtherCPU
	}
	d := &dll{File: f, data: data}
	// One that exports nothing has no such directory.
	_, _ = binary.Decode(d.at(header.DataDirectory[pe.IMAGE_DIRECTORY_ENTRY_EXPORT].VirtualAddress), binary.LittleEndian, &d.exports)
	return d, nil
}

// at returns the bytes from an address to the end of its section, or nil.
func (d *dll) at(address uint32) []byte {
	for _, s := range d.Sections {
		if within := address - s.VirtualAddress; within < s.Size {
			return d.data[s.Offset:][within:s.Size]
		}
	}
	return nil
}

func peSymbols(data []byte) (s Symbols, err error) {
	d, err := openDLL(data)
	if err != nil {
		return s, err
	}
	for names := d.at(d.exports.Names); len(s.Exports) < int(d.exports.NameCount) && len(names) >= 4; names = names[4:] {
		s.Exports = append(s.Exports, dynlib.Text(d.at(binary.LittleEndian.Uint32(names))))
	}
	s.soname = dynlib.Text(d.at(d.exports.Name))
	imports, err := d.ImportedSymbols()
	for _, symbol := range imports {
		name, _, _ := strings.Cut(symbol, ":") // its library follows
		s.Imports = append(s.Imports, name)
	}
	return s, err
}

// renameDLL changes, in place, the name that a linker will ask for. The new one is no longer.
func renameDLL(data []byte, name string) error {
	d, err := openDLL(data)
	if err == nil {
		copy(d.at(d.exports.Name), name+"\x00")
	}
	return err
}
