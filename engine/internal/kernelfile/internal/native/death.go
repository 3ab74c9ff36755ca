package native

import (
	"debug/dwarf"
	"debug/elf"
	"debug/pe"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// faultLine is what faults.h writes: a label, the cause, and the place in a library.
var faultLine = regexp.MustCompile(`\ntensortop-fault\t([^\t\n]*)\t([^\t\n]+)\t([0-9a-f]+)\t([^\n]*)\n`)

// Crash is a kernel's crash, as its handler reported it.
type Crash struct {
	Message string
	// Misaligned says that an aligned vector access may be the cause.
	Misaligned bool
}

// ExplainDeath words the crash that a dead worker's standard error reports, if it reports one.
func ExplainDeath(stderr string) (Crash, bool) {
	matches := faultLine.FindAllStringSubmatch(stderr, -1)
	if matches == nil {
		return Crash{}, false
	}
	match := matches[len(matches)-1]
	offset, _ := strconv.ParseUint(match[3], 16, 64)
	message := strings.TrimSpace(fmt.Sprintf("%s crashed%s: %s", match[1], sourceLine(match[4], offset), match[2]))
	return Crash{Message: message, Misaligned: strings.Contains(match[2], "at an unaligned address")}, true
}

// sourceLine returns " at file:line" for an instruction of a library, or "" if that is not known.
func sourceLine(library string, offset uint64) string {
	data, base := debugData(library)
	if data == nil {
		return ""
	}
	for units := data.Reader(); ; units.SkipChildren() {
		unit, err := units.Next()
		if err != nil || unit == nil {
			return ""
		}
		if lines, err := data.LineReader(unit); err == nil && lines != nil {
			if file, line := lineAt(lines, base+offset, usersFiles(unit)); line > 0 {
				return fmt.Sprintf(" at %s:%d", file, line)
			}
		}
	}
}

// debugData returns a library's DWARF, or nil, and the address that it gives the library's start.
func debugData(library string) (data *dwarf.Data, base uint64) {
	if f, err := elf.Open(library); err == nil {
		data, _ = f.DWARF()
		_ = f.Close()
	} else if f, err := pe.Open(library); err == nil {
		if header, ok := f.OptionalHeader.(*pe.OptionalHeader64); ok {
			base = header.ImageBase
		}
		data, _ = f.DWARF()
		_ = f.Close()
	}
	return data, base
}

// systemFile matches the headers and the standard libraries of the system and of compilers.
var systemFile = regexp.MustCompile(`^/usr/(local/)?(include|lib)|^/rustc/|/include/c\+\+/|/lib/(gcc|clang|zig|std|rustlib)/`)

// usersFiles returns the test for a unit's files. What tensortop compiles is a copy, in a folder of its own.
func usersFiles(unit *dwarf.Entry) func(name string) bool {
	if folder, _ := unit.Val(dwarf.AttrCompDir).(string); !strings.Contains(folder, "tensortop-") {
		return func(name string) bool { return !systemFile.MatchString(filepath.ToSlash(name)) }
	}
	return func(name string) bool { return strings.Contains(name, "tensortop-") && !strings.HasSuffix(name, ")") }
}

// lineAt scans the whole table, whose sequences are in no order. Code from a system
// header, such as an intrinsic, takes the user's line that came last before it.
func lineAt(lines *dwarf.LineReader, offset uint64, isUsers func(string) bool) (file string, line int) {
	var previous, entry dwarf.LineEntry
	previous.EndSequence = true
	for ; lines.Next(&entry) == nil; previous = entry {
		if !previous.EndSequence && previous.Address <= offset && offset < entry.Address {
			return file, line
		}
		if entry.EndSequence {
			file, line = "", 0
		} else if entry.File != nil && entry.Line > 0 && isUsers(entry.File.Name) {
			file, line = filepath.Base(entry.File.Name), entry.Line
		}
	}
	return "", 0
}
