// Package symbols says what an address in a kernel's code is: its function, its line, and
// what it calls. Start with [OpenLibrary] for C and C++, [OpenGoGuest] for a Go file, or [ThisProgram] for the demo.
package symbols

import (
	"debug/elf"
	"fmt"
)

// Table describes a kernel's code, by the addresses that samples give.
type Table interface {
	// Function returns the one that holds an address, or the zero value.
	Function(address uint64) Function
	Place(address uint64) Place
	// Callee names the imported function that the call ending at an address reaches, or returns "".
	Callee(lastByte uint64) string
	// Binary is the file to disassemble. Its Path is empty if that cannot be done.
	Binary() Binary
}

// Binary is an ELF file, whose addresses are a table's plus Offset.
type Binary struct {
	Path    string
	Machine elf.Machine
	Offset  uint64
}

// Function is a range of code.
type Function struct {
	Name       string
	Start, End uint64
	// Runtime marks code that the user did not write, such as a compiler's helper or the stub of an import.
	Runtime bool
}

// Place is where an instruction came from.
type Place struct {
	// Line is in the kernel's own file, or 0. Code that was inlined from elsewhere has the line that uses it.
	Line int
	// File, without its folder, and FileLine are where the code is written.
	File     string
	FileLine int
	// Beside marks the user's other files: a header or a source, and not one of the system's or the compiler's.
	Beside bool
}

// Written gives where the code is written, as in "pack.c:14".
func (p Place) Written() string { return fmt.Sprintf("%s:%d", p.File, p.FileLine) }
