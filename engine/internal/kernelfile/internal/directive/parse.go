package directive

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// Limits far above real use.
const (
	maxDirectives   = 256
	maxLineBytes    = 4096
	maxShapes       = 256
	maxSizes        = 16
	maxCombinations = 4096
	// MaxBuffers bounds the operands and scratch buffers together.
	MaxBuffers = 32
)

// ErrNone says that a file has no directives.
var ErrNone = errors.New("no directives")

// Syntax is the part of a directive that follows the language of its file.
type Syntax struct {
	// Remark matches a comment at the end of a directive.
	Remark *regexp.Regexp
	// Tokens splits an expression or a list, leaving out any comment in it.
	Tokens func(string) []lex.Token
	// LaunchType is a type name that may stand before a launch's dimensions.
	LaunchType string
	// CheckCall and CheckFlag say what is wrong with a call or a compiler flag. They may return [ErrMalformed].
	CheckCall, CheckFlag func(string) error
	// OutputsImplied lets an op of the user's own leave out its out lines, and OpImplied lets a file name no op at all.
	OutputsImplied, OpImplied bool
	// Macros says that the language has a preprocessor.
	Macros bool
}

// form is how one directive is read.
type form struct {
	read    func(*parser, Line) error
	example string
	// once forbids a second line of the kind.
	once bool
}

func forms() map[string]form {
	return map[string]form{
		"op":        {(*parser).op, "op matmul", true},
		"shape":     {(*parser).shape, "shape 512x512x512", false},
		"dtype":     {(*parser).dtype, "dtype bf16", true},
		"flags":     {(*parser).flags, "flags -fopenmp", false},
		"source":    {(*parser).source, "source pack.c", false},
		"library":   {(*parser).library, "library build/libk.so", true},
		"grid":      {(*parser).grid, "grid ceil(n/16), ceil(m/16)", false},
		"block":     {(*parser).block, "block 16, 16", false},
		"shared":    {(*parser).shared, "shared 4*n", false},
		"call":      {(*parser).call, "call sgemm(m, n, k, a, b, c)", false},
		"setup":     {(*parser).setup, "setup pack(b, t, k, n)", false},
		"undef":     {(*parser).undef, "undef DEBUG", false},
		"scratch":   {(*parser).scratch, "scratch t f32[n]", false},
		"require":   {(*parser).require, "require n % 8 == 0", false},
		"clear":     {(*parser).clear, "clear", false},
		"tolerance": {(*parser).tolerance, "tolerance 1e-3", true},
		"tune":      {(*parser).tune, "tune TILE = 8, 16, 32", false},
		"size":      {(*parser).size, "size rows = 4096, cols = 1024", false},
		"in":        {operand(tensor.In), "in x f32[rows, cols] -5..5", false},
		"out":       {operand(tensor.Out), "out y f32[rows, cols]", false},
		"inout":     {operand(tensor.InOut), "inout x f32[n]", false},
		"reference": {(*parser).reference, "reference plain.c", true},
		"flops":     {(*parser).flops, "flops 5 * rows * cols", true},
	}
}

type parser struct {
	*Spec
	syntax Syntax
	launch Launch
	setups []Call
	// looseLaunch is the line of a launch directive that no call has followed yet.
	looseLaunch int
	// first holds the line on which each directive first appears.
	first map[string]int
	// shapeLine is the last line that gave a shape.
	shapeLine int
}

// Parse reads the directives in the lines of a file's comments, which come without
// their comment marks. Its errors name the line.
//
// The name is the file's, or "FILE#NAME" for one of its kernels; follow that with [Spec.CallNamed].
// A file that has sections needs one, or the error is [*Unchosen].
func Parse(name string, comments iter.Seq[Line], syntax Syntax) (*Spec, error) {
	file, kernel := kernelname.Cut(name)
	p := &parser{Spec: &Spec{File: file, Kernel: kernel}, syntax: syntax, first: map[string]int{}}
	lines := p.find(comments)
	if len(lines) == 0 {
		return nil, ErrNone
	}
	if len(lines) > maxDirectives {
		return nil, p.Errorf(lines[maxDirectives].Number, "a file has at most %d directives", maxDirectives)
	}
	firstLine := lines[0].Number
	lines, err := p.choose(lines)
	if err != nil {
		return nil, err
	}
	for _, line := range lines {
		if err := p.read(line); err != nil {
			return nil, p.Errorf(line.Number, "%w", err)
		}
	}
	if err := p.finish(max(firstLine, p.sectionLine)); err != nil {
		return nil, err
	}
	return p.Spec, nil
}

var (
	marker  = regexp.MustCompile(`(?i)^tensortop\s*(:?)\s*(.*)$`)
	keyword = regexp.MustCompile(`^(\w*)\s*[:=]?\s*(.*)$`)
	// typography undoes what word processors and web pages do to a line.
	typography = strings.NewReplacer("\u2212", "-", "\u2013", "-", "\u201c", `"`, "\u201d", `"`, "\u2026", "..", "\u200b", "", "\ufeff", "")
)

// find returns what follows "tensortop:" at the start of each comment line.
func (p *parser) find(comments iter.Seq[Line]) []Line {
	var lines []Line
	for comment := range comments {
		plain := strings.Map(plainSpace, typography.Replace(comment.Text))
		match := marker.FindStringSubmatch(strings.TrimRight(strings.TrimLeft(plain, " *"), " "))
		if match == nil || len(lines) > maxDirectives {
			continue
		}
		word, _, _ := strings.Cut(strings.ToLower(match[2]), " ")
		if match[1] != "" {
			lines = append(lines, Line{strings.TrimSpace(p.syntax.Remark.ReplaceAllString(match[2], "")), comment.Number})
		} else if word != "tune" && word != "in" && len(p.Warnings) == 0 && forms()[word].read != nil {
			p.Warnings = append(p.Warnings, p.Errorf(comment.Number, `this is no directive without its colon: write "tensortop: %s"`, word).Error())
		}
	}
	return lines
}

func plainSpace(r rune) rune {
	if unicode.IsSpace(r) {
		return ' '
	}
	return r
}

// cutKeyword returns a directive's first word, in lower case, and its value.
func cutKeyword(line Line) (word, value string) {
	match := keyword.FindStringSubmatch(line.Text)
	return strings.ToLower(match[1]), strings.TrimRight(match[2], "; ")
}

func (p *parser) read(line Line) error {
	if len(line.Text) > maxLineBytes {
		return fmt.Errorf("a directive has at most %d characters", maxLineBytes)
	}
	name, rest := cutKeyword(line)
	f, known := forms()[name]
	switch {
	case name == "":
		return errors.New(`expected a directive after "tensortop:", such as op matmul`)
	case !known:
		names := slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(forms())), "kernel")))
		return fmt.Errorf("unknown directive %q; did you mean %s?", text.Clip(keyword.FindStringSubmatch(line.Text)[1]), text.Suggest(name, names))
	case f.once && p.first[name] > 0:
		return fmt.Errorf("%s is already given on line %d; keep one", name, p.first[name])
	case rest == "" && name != "clear":
		return fmt.Errorf("%s needs a value, as in: %s", name, f.example)
	case p.first[name] == 0:
		p.first[name] = line.Number
	}
	err := f.read(p, Line{rest, line.Number})
	if errors.Is(err, ErrMalformed) {
		return fmt.Errorf("cannot read %q; expected a line such as: %s", text.Clip(line.Text), f.example)
	}
	return err
}

// finish checks the directives against each other, and supplies what is implied.
func (p *parser) finish(firstLine int) error {
	if err := p.finishOp(firstLine); err != nil {
		return err
	}
	if err := p.distinctNames(); err != nil {
		return err
	}
	switch {
	case len(p.Calls) == 0:
		p.Calls = []Call{p.ImpliedCall("run", p.launch, firstLine)}
	case p.looseLaunch > 0 && len(p.Calls) == 1:
		p.Calls[0].Launch = p.launch
	case p.looseLaunch > 0:
		return p.Errorf(p.looseLaunch, "no call follows this line; with several calls, put each one's launch lines above it")
	}
	for _, setup := range p.setups {
		if setup.Grid == nil && setup.Block == nil && p.looseLaunch > 0 {
			setup.Launch = p.launch
		}
		p.Calls = append(p.Calls, setup)
	}
	return nil
}

// reservedName matches the built-in ops whose names an op of the user's own cannot take.
// It never grows: files that use the name of an op added since must keep working.
var reservedName = regexp.MustCompile(`^(matmul|relu|sigmoid|tanh|gelu(-tanh)?|softmax|layernorm|rand-(uniform|normal)|reduce-(sum-full|(sum|argmin)-\d+))$`)

func (p *parser) finishOp(firstLine int) error {
	op, unknown := tensor.LookupOp(p.Op)
	switch {
	case p.Custom() && unknown == nil && reservedName.MatchString(op.Name):
		return p.Errorf(p.Buffers[0].Line, "%s is a built-in op and has its own buffers; remove either the op line or the in and out lines", op.Name)
	case p.Custom():
		return p.finishCustom()
	case p.Op == "" && p.syntax.OpImplied:
		return nil
	case p.Op == "":
		return p.Errorf(firstLine, "the op is not given; add a line such as \"tensortop: op matmul\", or describe your own op with size, in and out lines")
	case unknown != nil:
		return p.Errorf(p.first["op"], "%w", unknown)
	}
	p.Op = op.Name
	if _, err := p.BuiltinOp(); err != nil {
		return p.Errorf(p.DTypeLine, "%w", err)
	}
	for _, name := range []string{"size", "flops", "reference"} {
		if p.first[name] > 0 {
			p.Warnings = append(p.Warnings, p.Errorf(p.first[name], "%s is ignored: %s is a built-in op and has its own", name, op.Name).Error())
		}
	}
	p.Sizes, p.FLOPs, p.ReferenceFile, p.ReferenceCall = nil, Line{}, Line{}, Line{}
	for _, shape := range p.Shapes {
		if _, err := tensor.NewCase(op, shape); err != nil {
			return p.Errorf(p.first["shape"], "%w", err)
		}
	}
	return nil
}

var opName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,63}$`)

func (p *parser) finishCustom() error {
	if p.Op == "" {
		p.Op = "custom"
	}
	switch {
	case !opName.MatchString(p.Op):
		return p.Errorf(p.first["op"], "%q cannot name an op; use letters, digits and hyphens", text.Clip(p.Op))
	case p.DTypes != nil:
		return p.Errorf(p.DTypeLine, "dtype is for a built-in op; remove it, and give each buffer its type, as in: in x %s[n]", p.DTypes[0].Stored())
	case len(p.Sizes) == 0:
		return p.Errorf(p.Buffers[0].Line, "an op of your own needs a size line, as in: %s", forms()["size"].example)
	case p.LacksOutputs() && !p.syntax.OutputsImplied:
		return p.Errorf(p.Buffers[0].Line, "the op has no output; add a line such as: %s", forms()["out"].example)
	}
	return nil
}

func (p *parser) distinctNames() error {
	var taken []string
	var err error
	claim := func(name string, line int) {
		if err == nil && slices.Contains(taken, name) {
			err = p.Errorf(line, "the name %s is already in use; choose another", name)
		}
		taken = append(taken, name)
	}
	if !p.Custom() {
		taken = p.Arguments().Names()
	}
	for _, size := range p.Sizes {
		claim(size.Name, size.Value.Number)
	}
	for _, b := range slices.Concat(p.Buffers, p.Scratch) {
		claim(b.Name, b.Line)
	}
	for _, t := range p.Tunables {
		claim(t.Name, t.Line)
		if i := slices.IndexFunc(p.Undefs, func(u Line) bool { return u.Text == t.Name }); i >= 0 && err == nil {
			err = p.Errorf(p.Undefs[i].Number, "%s is tuned on line %d, so it cannot be undefined; keep one", t.Name, t.Line)
		}
	}
	return err
}

// Calls returns a file's call lines alone, which is all that a reference file is asked for.
func Calls(comments iter.Seq[Line], syntax Syntax) []Call {
	p := &parser{Spec: &Spec{}, syntax: syntax}
	for _, line := range p.find(comments) {
		if word, call := cutKeyword(line); word == "call" {
			_ = p.call(Line{call, line.Number}) // a malformed one is no call
		}
	}
	return p.Calls
}
