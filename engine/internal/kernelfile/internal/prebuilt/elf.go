package prebuilt

import (
	"bytes"
	"debug/elf"
	"errors"
	"runtime"
	"slices"
	"strings"
)

func elfSymbols(data []byte) (s Symbols, err error) {
	f, err := elf.NewFile(bytes.NewReader(data))
	switch {
	case err != nil || slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Off+p.Filesz > uint64(len(data)) }):
		return s, errIncomplete
	case f.Type != elf.ET_DYN:
		return s, errNotShared
	case f.Class != elf.ELFCLASS64 || f.Machine != map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]:
		return s, errOtherCPU
	}
	if flags, _ := f.DynValue(elf.DT_FLAGS_1); len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0 {
		return s, errNotShared
	}
	symbols, err := f.DynamicSymbols()
	lists := map[elf.DynTag][]string{}
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_NEEDED, elf.DT_RUNPATH, elf.DT_RPATH} {
		var failed error
		lists[tag], failed = f.DynString(tag)
		err = errors.Join(err, failed)
	}
	if err != nil {
		return s, errIncomplete
	}
	s.soname, s.needed = strings.Join(lists[elf.DT_SONAME], ""), lists[elf.DT_NEEDED]
	s.runPath = strings.Split(strings.Join(slices.Concat(lists[elf.DT_RUNPATH], lists[elf.DT_RPATH]), ":"), ":")
	for _, symbol := range symbols {
		switch kind := elf.ST_TYPE(symbol.Info); {
		case symbol.Section == elf.SHN_UNDEF:
			s.Imports = append(s.Imports, symbol.Name)
		case kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC || kind == elf.STT_NOTYPE && isCode(f, symbol.Section):
			s.Exports = append(s.Exports, symbol.Name)
		}
	}
	return s, nil
}

// isCode finds the functions of assembly files that give their symbols no type.
func isCode(f *elf.File, section elf.SectionIndex) bool {
	return int(section) < len(f.Sections) && f.Sections[section].Flags&elf.SHF_EXECINSTR != 0
}

// bindUnique is STB_GNU_UNIQUE, which GCC gives to the statics of inline functions and templates.
const bindUnique = elf.STB_LOOS

// separateELF changes a library in place, so that the loader shares nothing between it and another version.
// It changes its own name and those that it needs to what rename gives, which is no longer.
func separateELF(data []byte, rename func(name string) string) error {
	f, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		return err
	}
	section := func(s *elf.Section) []byte { return data[s.Offset:][:s.FileSize] } // elfSymbols has read each
	dynamic := f.SectionByType(elf.SHT_DYNAMIC)
	if dynamic == nil {
		return errIncomplete
	}
	names := section(f.Sections[dynamic.Link])
	original := bytes.Clone(names)
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_NEEDED} {
		offsets, _ := f.DynValue(tag)
		for _, offset := range offsets {
			name, _, _ := bytes.Cut(original[offset:], []byte{0})
			if renamed := rename(string(name)); renamed != string(name) {
				copy(names[offset:], renamed+"\x00")
			}
		}
	}
	const infoAt = 4
	for symbol := range slices.Chunk(section(f.SectionByType(elf.SHT_DYNSYM)), elf.Sym64Size) {
		if info := symbol[infoAt]; elf.ST_BIND(info) == bindUnique {
			symbol[infoAt] = elf.ST_INFO(elf.STB_WEAK, elf.ST_TYPE(info))
		}
	}
	return nil
}
