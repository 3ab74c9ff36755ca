package symbols

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"path"
	"regexp"
	"slices"
)

// notTheUsers matches the system's and the compilers' headers, and the bracketed names of generated code.
var notTheUsers = regexp.MustCompile(`^/usr/(local/)?(include|lib)|/include/c\+\+/|^/rustc/|/lib/(gcc|clang|zig|std|rustlib)/|[)>]$`)

// lineTable is a library's DWARF, as far as it could be read.
type lineTable struct {
	// rows are sorted, and do not overlap.
	rows []span
	// inlined are the calls from the kernel's own file that were inlined, each before those inside it.
	inlined []span
}

// span is code from one place.
type span struct {
	start, end uint64
	Place
}

func readLines(f *elf.File, source string) (t lineTable) {
	data, err := f.DWARF()
	if err != nil {
		return t
	}
	var files []*dwarf.LineFile
	var folder string
	placeOf := func(file *dwarf.LineFile, line int) Place {
		if file == nil {
			return Place{}
		}
		p := Place{File: path.Base(file.Name), FileLine: line}
		if name := path.Clean(file.Name); name == source || name == path.Join(folder, source) {
			p.Line = line
		} else {
			p.Beside = !notTheUsers.MatchString(name)
		}
		return p
	}
	for entries := data.Reader(); ; {
		entry, err := entries.Next()
		if err != nil || entry == nil {
			break
		}
		if entry.Tag == dwarf.TagCompileUnit {
			folder, _ = entry.Val(dwarf.AttrCompDir).(string)
			files = t.addRows(data, entry, placeOf)
		}
		if file, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && entry.Tag == dwarf.TagInlinedSubroutine && uint64(file) < uint64(len(files)) {
			line, _ := entry.Val(dwarf.AttrCallLine).(int64)
			t.addInlined(data, entry, placeOf(files[file], int(line)))
		}
	}
	slices.SortFunc(t.rows, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return t
}

func (t *lineTable) addRows(data *dwarf.Data, unit *dwarf.Entry, placeOf func(*dwarf.LineFile, int) Place) []*dwarf.LineFile {
	lines, err := data.LineReader(unit)
	if err != nil || lines == nil {
		return nil
	}
	var entry dwarf.LineEntry
	var dropped bool
	var place Place
	for previous := (dwarf.LineEntry{EndSequence: true}); lines.Next(&entry) == nil; previous = entry {
		if previous.EndSequence {
			// A function that the linker dropped is left at address 0, where it may overlap others.
			dropped = entry.Address == 0
		} else if !dropped && previous.Address < entry.Address {
			t.rows = append(t.rows, span{previous.Address, entry.Address, place})
		}
		// Clang gives no line to code that it merged from several. That keeps the line before it.
		if entry.Line > 0 || previous.EndSequence {
			place = placeOf(entry.File, entry.Line)
		}
	}
	return lines.Files()
}

func (t *lineTable) addInlined(data *dwarf.Data, call *dwarf.Entry, at Place) {
	if at.Line == 0 {
		return
	}
	ranges, _ := data.Ranges(call) // its code then has no line
	for _, r := range ranges {
		t.inlined = append(t.inlined, span{r[0], r[1], at})
	}
}

func (t *lineTable) place(address uint64) Place {
	i, _ := slices.BinarySearchFunc(t.rows, address+1, func(row span, address uint64) int { return cmp.Compare(row.start, address) })
	if i == 0 || address >= t.rows[i-1].end {
		return Place{}
	}
	place := t.rows[i-1].Place
	for _, call := range slices.Backward(t.inlined) {
		if place.Line != 0 {
			break
		}
		if call.start <= address && address < call.end {
			place.Line = call.Line
		}
	}
	return place
}
