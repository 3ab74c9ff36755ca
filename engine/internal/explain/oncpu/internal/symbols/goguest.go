package symbols

import (
	"debug/elf"
	"debug/gosym"
	"path"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
)

// GoGuest is the table of a Go file's program. The samples say what their own
// addresses are, on any system. The rest is read from the program, if that is in ELF.
type GoGuest struct {
	program guest.GoProgram
	sampled map[uint64]sampling.Frame
	binary  Binary
	lines   *gosym.Table
}

// OpenGoGuest never fails: without the program, there is only no machine code to read.
func OpenGoGuest(program guest.GoProgram) *GoGuest {
	g := &GoGuest{program: program, sampled: map[uint64]sampling.Frame{}, lines: new(gosym.Table)}
	f, err := elf.Open(program.Executable)
	if err != nil {
		return g
	}
	defer func() { _ = f.Close() }()
	table, code := f.Section(".gopclntab"), f.Section(".text")
	if f.Type != elf.ET_EXEC || table == nil || code == nil {
		return g
	}
	start := code.Addr
	symbols, _ := f.Symbols() // the user's flags may strip them
	for _, s := range symbols {
		if s.Name == "runtime.text" {
			start = s.Value // with cgo, C's code comes first
		}
	}
	data, _ := table.Data() // none makes no table
	if lines, err := gosym.NewTable(nil, gosym.NewLineTable(data, start)); err == nil {
		g.lines, g.binary = lines, Binary{Path: program.Executable, Machine: f.Machine}
	}
	return g
}

// Learn takes note of a sample's frames.
func (g *GoGuest) Learn(frames []sampling.Frame) {
	for _, frame := range frames {
		g.sampled[frame.Address] = frame
	}
}

// frame lacks the lines that inlined code is used on, unless the address was sampled.
func (g *GoGuest) frame(address uint64) sampling.Frame {
	frame, sampled := g.sampled[address]
	if !sampled && g.binary.Path != "" {
		if file, line, f := g.lines.PCToLine(address); f != nil {
			frame = sampling.Frame{Symbol: f.Name, Lines: []sampling.Line{{File: file, Number: line}}}
		}
	}
	return frame
}

// Function implements [Table].
func (g *GoGuest) Function(address uint64) Function {
	frame := g.frame(address)
	if frame.Lines == nil {
		return Function{Runtime: true}
	}
	_, own := g.program.Files[frame.Lines[len(frame.Lines)-1].File]
	found := Function{Name: frame.Symbol, Runtime: true}
	if strings.HasSuffix(frame.Symbol, "."+kernelfile.GoEntry) {
		found = Function{Name: kernelfile.Entry}
	} else if own {
		found = Function{Name: path.Base(frame.Symbol)}
	}
	if f := g.lines.PCToFunc(address); f != nil {
		found.Start, found.End = f.Entry, f.End
	}
	return found
}

// Place implements [Table].
func (g *GoGuest) Place(address uint64) (p Place) {
	for i, line := range g.frame(address).Lines {
		_, own := g.program.Files[line.File]
		// Code that was inlined from a library counts as written where the user calls it.
		if i == 0 || own && !p.Beside {
			p = Place{File: path.Base(line.File), FileLine: line.Number, Beside: own && line.File != g.program.Own}
		}
		if line.File == g.program.Own {
			p.Line = line.Number
			break
		}
	}
	return p
}

// Callee implements [Table]. Go's profiler names each function that is called.
func (*GoGuest) Callee(uint64) string { return "" }

// Binary implements [Table].
func (g *GoGuest) Binary() Binary { return g.binary }
