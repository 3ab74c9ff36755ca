package toolchain

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"encoding/hex"
	"io"
	"os"
)

// Digest is equal for two libraries with the same code and data. It leaves out
// paths, line tables and build ids, which differ from one build to the next.
func Digest(library string) (string, error) {
	data, err := os.ReadFile(library)
	if err != nil {
		return "", err
	}
	return DigestOf(data)
}

// DigestOf is [Digest] for a library's bytes.
func DigestOf(data []byte) (string, error) {
	sum := sha256.New()
	for _, section := range loadedSections(bytes.NewReader(data)) {
		if _, err := io.Copy(sum, section); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(sum.Sum(nil)[:16]), nil
}

func loadedSections(r *bytes.Reader) []io.Reader {
	var sections []io.Reader
	if f, err := elf.NewFile(r); err == nil {
		for _, s := range f.Sections {
			if s.Flags&elf.SHF_ALLOC != 0 && s.Type != elf.SHT_NOTE && s.Type != elf.SHT_NOBITS {
				sections = append(sections, s.Open())
			}
		}
	} else if f, err := macho.NewFile(r); err == nil {
		for _, s := range f.Sections {
			if s.Offset != 0 && s.Seg != "__DWARF" {
				sections = append(sections, s.Open())
			}
		}
	} else if f, err := pe.NewFile(r); err == nil {
		sections = dllSections(f)
	} else {
		sections = append(sections, r)
	}
	return sections
}
