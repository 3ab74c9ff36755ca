package oncpu

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/asm"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/remarks"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/symbols"
)

// mostFunctions is how many are disassembled, from the hottest down.
const mostFunctions = 8

// instruction is one of the kernel's, with its place and its share of the work.
type instruction struct {
	asm.Instruction
	symbols.Place
	share float64
	// callee is what a call reaches, if that is outside the user's code.
	callee callee
}

// loop is code that samples fell in: a loop without its inner loops, or a function without its loops.
type loop struct {
	// code ends with that of any helper that it calls and that has no loop of its own.
	code []*instruction
	// head is the address at which a pass starts, and 0 for a function.
	head uint64
	// at is the place of the loop's statement.
	at    symbols.Place
	outer bool
	// share is of the work, and libraryShare that of the libraries that it calls.
	share, libraryShare float64
	// stackRegisters are those that pointed into the stack at every sample.
	stackRegisters uint32
	remark         remarks.Remark
}

// function is a disassembled one.
type function struct {
	listing []asm.Instruction
	code    []*instruction
	// loopOf gives each instruction's loop, which is straight for one in none.
	loopOf   []*loop
	straight *loop
}

// readFunctions disassembles the functions that are on the most samples' stacks.
func readFunctions(ctx context.Context, s explain.Subject, p *profile, table symbols.Table) (map[uint64]*function, error) {
	binary := table.Binary()
	if binary.Path == "" {
		return nil, errors.New("a Go kernel's machine code is read only on Linux")
	}
	shares, ends := map[uint64]float64{}, map[uint64]uint64{}
	for _, h := range p.hits {
		for _, frame := range h.own {
			shares[frame.function.Start] += h.CPU.Seconds()
			ends[frame.function.Start] = frame.function.End
		}
	}
	if unnamed := shares[0]; unnamed > p.work.Seconds()/2 {
		return nil, errors.New("the library has no symbols; take -s out of its flags")
	}
	delete(shares, 0)
	functions := map[uint64]*function{}
	for _, start := range descending(shares)[:min(len(shares), mostFunctions)] {
		err := s.Alone(func() error {
			listing, err := asm.Disassemble(ctx, binary.Path, binary.Machine, start+binary.Offset, ends[start]+binary.Offset)
			if err == nil {
				functions[start] = newFunction(listing, table, binary.Offset)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return functions, nil
}

func newFunction(listing []asm.Instruction, table symbols.Table, offset uint64) *function {
	f := &function{listing: listing, loopOf: make([]*loop, len(listing)), straight: &loop{stackRegisters: ^uint32(0)}}
	for n := range listing {
		listing[n].Address -= offset
		listing[n].Target -= offset
	}
	for n, i := range listing {
		placed := &instruction{Instruction: i, Place: table.Place(i.Address)}
		if i.Op == asm.Call && n+1 < len(listing) {
			if name := table.Callee(listing[n+1].Address - 1); name != "" {
				placed.callee = calleeOf(name, []foreignFrame{{}})
			}
		}
		f.code, f.loopOf[n] = append(f.code, placed), f.straight
	}
	for _, found := range asm.Loops(listing) {
		l := &loop{head: listing[found.Head].Address, at: f.statementOf(found), outer: found.Outer, stackRegisters: ^uint32(0)}
		for _, n := range found.Body {
			f.loopOf[n] = l
		}
		f.straight.outer = true
	}
	for n, i := range f.code {
		if i.Op != asm.Padding {
			f.loopOf[n].code = append(f.loopOf[n].code, i)
		}
	}
	return f
}

// statementOf returns the place of a loop's for or while. The branch that tests its condition has that,
// and any other branch comes from further down.
func (f *function) statementOf(l asm.Loop) symbols.Place {
	at := f.code[l.Latch].Place
	if f.code[l.Latch].Op == asm.Branch && f.code[l.Latch].Target == f.code[l.Head].Address && f.code[l.Latch].Line <= f.code[l.Head].Line {
		return at
	}
	var tests []*instruction
	for _, n := range l.Body {
		i := f.code[n]
		if i.Op == asm.Branch && (n == l.Latch || !slices.Contains(l.Body, n+1) || !slices.Contains(l.Body, asm.IndexOf(f.listing, i.Target))) {
			tests = append(tests, i)
		}
	}
	if len(tests) > 0 {
		at = slices.MinFunc(tests, func(a, b *instruction) int { return cmp.Compare(a.Line, b.Line) }).Place
	}
	return at
}

// hotLoops charges each sample to the innermost loop on its stack, and returns the loops hottest first.
func hotLoops(p *profile, functions map[uint64]*function) (loops []*loop) {
	helpers := map[*loop][]*loop{}
	for _, h := range p.hits {
		passed, running := loopsOnStack(h, functions)
		if len(passed) == 0 || h.callee.kind == waiting {
			continue
		}
		l, share := passed[len(passed)-1], float64(h.CPU)/float64(p.work)
		if l.head == 0 {
			l, passed = passed[0], passed[:1]
		}
		if !slices.Contains(loops, l) {
			loops = append(loops, l)
		}
		for _, helper := range passed[:len(passed)-1] {
			if !slices.Contains(helpers[l], helper) {
				helpers[l], l.code = append(helpers[l], helper), append(l.code, helper.code...)
			}
		}
		running.share += share
		if h.callee.name != "" {
			l.libraryShare += share
			continue
		}
		l.share += share
		if len(passed) == 1 {
			l.stackRegisters &= h.StackRegisters
		}
	}
	slices.SortStableFunc(loops, func(a, b *loop) int { return cmp.Compare(b.share+b.libraryShare, a.share+a.libraryShare) })
	return loops
}

// loopsOnStack walks outwards, as far as a true loop or a function that has one. running is the innermost instruction.
func loopsOnStack(h hit, functions map[uint64]*function) (passed []*loop, running *instruction) {
	for _, frame := range h.own {
		f := functions[frame.function.Start]
		if f == nil {
			break
		}
		n := max(0, asm.IndexOf(f.listing, frame.address))
		l := f.loopOf[n]
		passed, running = append(passed, l), cmp.Or(running, f.code[n])
		if l.head != 0 || l.outer {
			break
		}
	}
	return passed, running
}

// remarkAmong looks at the loop's statement, and then at those inside it. Clang blames a statement
// where it can, and names the loop only to say that it failed.
func (l *loop) remarkAmong(said map[remarks.Place]remarks.Remark) remarks.Remark {
	places := []symbols.Place{l.at}
	for _, i := range l.code {
		// A line above belongs to an outer loop, whose remark is about something else, unless it tests this one's end.
		if i.File != l.at.File || i.FileLine > l.at.FileLine || i.Op == asm.Branch {
			places = append(places, i.Place)
		}
	}
	for _, at := range places {
		if r := said[remarks.Place{File: at.File, Line: at.FileLine}]; r.Text != "" {
			return r
		}
	}
	return remarks.Remark{}
}
