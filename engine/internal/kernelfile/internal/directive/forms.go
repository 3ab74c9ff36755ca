package directive

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/expr"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// ErrMalformed makes [Parse] show an example of the directive.
var ErrMalformed = errors.New("malformed directive")

// op also takes a whole case, op[:shape][:type].
func (p *parser) op(line Line) error {
	parts := strings.SplitN(line.Text, ":", 3)
	p.Op = strings.ToLower(strings.TrimSpace(parts[0]))
	last := len(parts) - 1
	if _, err := tensor.ParseDType(parts[last]); last == 2 || last == 1 && err == nil {
		if err := p.dtype(Line{parts[last], line.Number}); err != nil {
			return err
		}
		last--
	}
	if last == 0 {
		return nil
	}
	p.first["shape"] = line.Number
	return p.shape(Line{parts[1], line.Number})
}

var (
	spacedTimes = regexp.MustCompile(`\s*([xX×*])\s*`)
	oneShape    = regexp.MustCompile(`\[[^\]]*\]|\([^)]*\)|[^\s;]+`)
	wholeShapes = regexp.MustCompile(`^[^\[(]*[xX×][^,]*(,[^,]*[xX×][^,]*)+$`)
)

func (p *parser) shape(line Line) error {
	if p.replaces(line.Number, p.shapeLine) {
		p.Shapes, p.first["shape"] = nil, line.Number
	}
	p.shapeLine = line.Number
	list := spacedTimes.ReplaceAllString(line.Text, "$1")
	if wholeShapes.MatchString(list) {
		list = strings.ReplaceAll(list, ",", " ")
	}
	for _, word := range oneShape.FindAllString(list, -1) {
		if word == "," {
			continue
		}
		if strings.HasSuffix(word, ",") {
			return errors.New("the comma is ambiguous; write one shape as 64x128, and several as 64 128")
		}
		shape, err := tensor.ParseShape(word)
		if err != nil {
			return err
		}
		p.Shapes = append(p.Shapes, shape)
		if len(p.Shapes) > maxShapes {
			return fmt.Errorf("a file has at most %d shapes", maxShapes)
		}
	}
	return nil
}

// splitWords splits a line at spaces. Quotes keep a word together, and nothing is expanded.
func splitWords(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote rune
	for _, r := range line + " " {
		switch {
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			quote = r
		case quote != 0 || r != ' ':
			word.WriteRune(r)
		case word.Len() > 0:
			words = append(words, word.String())
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is never closed", quote)
	}
	return words, nil
}

func (p *parser) flags(line Line) error {
	words, err := splitWords(line.Text)
	for _, word := range words {
		if err := p.syntax.CheckFlag(word); err != nil {
			return err
		}
		if strings.HasPrefix(word, "$(") || strings.HasPrefix(word, "`") {
			return errors.New("flags never pass through a shell; paste the command's output here")
		}
	}
	p.Flags = append(p.Flags, words...)
	return err
}

func (p *parser) source(line Line) error {
	words, err := splitWords(line.Text)
	for _, word := range words {
		if word = strings.TrimSuffix(word, ","); word != "" {
			p.Sources = append(p.Sources, Line{word, line.Number})
		}
	}
	return err
}

func (p *parser) library(line Line) error {
	words, err := splitWords(line.Text)
	switch {
	case err != nil:
		return err
	case len(words) == 0:
		return ErrMalformed
	case len(words) > 1:
		return errors.New("library takes one path; put quotes around one that has spaces, and link other libraries with a flags line")
	}
	p.Library = Line{words[0], line.Number}
	return nil
}

func expression(tokens []lex.Token, line int) (Line, error) {
	e := Line{lex.Join(tokens), line}
	_, err := expr.Parse(e.Text)
	return e, err
}

// expressions reads a comma list.
func expressions(tokens []lex.Token, line int) ([]Line, error) {
	var list []Line
	for _, part := range lex.Split(tokens, false) {
		e, err := expression(part, line)
		if err != nil {
			return nil, err
		}
		list = append(list, e)
	}
	return list, nil
}

var timesList = regexp.MustCompile(`^[1-9]\d*(\s*[xX×]\s*\d+)+$`)

func (p *parser) dimensions(line Line) ([]Line, error) {
	p.looseLaunch = line.Number
	if timesList.MatchString(line.Text) {
		line.Text = spacedTimes.ReplaceAllString(line.Text, ",")
	}
	tokens := p.syntax.Tokens(strings.TrimPrefix(line.Text, p.syntax.LaunchType))
	if len(tokens) > 2 && tokens[0].Text == "(" && lex.Closing(tokens, 0) == len(tokens)-1 {
		tokens = tokens[1 : len(tokens)-1]
	}
	list, err := expressions(tokens, line.Number)
	if err == nil && (len(list) == 0 || len(list) > 3) {
		err = fmt.Errorf("a launch has 1 to 3 dimensions, not %d", len(list))
	}
	return list, err
}

func (p *parser) grid(line Line) (err error) {
	p.launch.Grid, err = p.dimensions(line)
	return err
}

func (p *parser) block(line Line) (err error) {
	p.launch.Block, err = p.dimensions(line)
	return err
}

func (p *parser) shared(line Line) (err error) {
	p.looseLaunch = line.Number
	p.launch.Shared, err = expression(p.syntax.Tokens(line.Text), line.Number)
	return err
}

func (p *parser) flops(line Line) (err error) {
	p.FLOPs, err = expression(p.syntax.Tokens(line.Text), line.Number)
	return err
}

func (p *parser) require(line Line) error {
	list, err := expressions(p.syntax.Tokens(line.Text), line.Number)
	p.Requires = append(p.Requires, list...)
	return err
}

func (p *parser) call(line Line) error {
	if err := p.syntax.CheckCall(line.Text); err != nil {
		return err
	}
	p.Calls, p.looseLaunch = append(p.Calls, Call{Line: line, Launch: p.launch}), 0
	return nil
}

func (p *parser) setup(line Line) error {
	if err := p.syntax.CheckCall(line.Text); err != nil {
		return err
	}
	p.setups, p.looseLaunch = append(p.setups, Call{Line: line, Setup: true, Launch: p.launch}), 0
	return nil
}

func (p *parser) undef(line Line) error {
	if !p.syntax.Macros {
		return errors.New("undef removes a #define, and this language has none; remove this line")
	}
	for _, name := range strings.Fields(strings.ReplaceAll(line.Text, ",", " ")) {
		if !lex.IsName(name) {
			return ErrMalformed
		}
		p.Undefs = append(p.Undefs, Line{name, line.Number})
	}
	return nil
}

func (p *parser) reference(line Line) error {
	if p.syntax.CheckCall(line.Text) == nil {
		p.ReferenceCall = line
	} else {
		p.ReferenceFile = Line{strings.Trim(line.Text, `"'`), line.Number}
	}
	return nil
}

func (p *parser) clear(line Line) error {
	p.Clear = true
	if line.Text != "" {
		return errors.New("clear takes no value: it zeroes every output")
	}
	return nil
}

func (p *parser) tolerance(line Line) error {
	number, percent := strings.CutSuffix(strings.TrimSuffix(line.Text, "f"), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if percent {
		value /= 100
	}
	if err != nil || !(0 <= value && value < 1) {
		return fmt.Errorf("tolerance %q is out of range; expected a relative error from 0 to below 1, such as 1e-3", text.Clip(line.Text))
	}
	p.Tolerance = value
	return nil
}

var (
	assignment  = regexp.MustCompile(`^([A-Za-z_]\w*)\s*[=:]\s*(.+)$`)
	spacedWords = regexp.MustCompile(`^\d+( +\d+)+$`)
)

func (p *parser) tune(line Line) error {
	match := assignment.FindStringSubmatch(line.Text)
	if match == nil {
		return ErrMalformed
	}
	list := strings.Trim(match[2], "[]{}, ")
	if spacedWords.MatchString(list) {
		list = strings.Join(strings.Fields(list), ",")
	}
	t := Tunable{Name: match[1], Line: line.Number}
	for _, part := range lex.Split(p.syntax.Tokens(list), false) {
		value := lex.Join(part)
		switch {
		case lex.Has(part, "="):
			return errors.New("give each tuned name a tune line of its own")
		case value == "" || lex.Has(part, ";", "..", `\`):
			return ErrMalformed
		case slices.Contains(t.Values, value):
			return fmt.Errorf("%s = %s is listed twice", t.Name, text.Clip(value))
		}
		t.Values = append(t.Values, value)
	}
	if len(t.Values) == 0 {
		return ErrMalformed
	}
	p.Tunables = put(p.Tunables, t, func(old Tunable) bool { return old.Name == t.Name && p.replaces(t.Line, old.Line) })
	count := 1
	for _, t := range p.Tunables {
		count *= len(t.Values)
	}
	if count > maxCombinations {
		return fmt.Errorf("the tune lines make %d combinations, and the limit is %d; try fewer values at a time", count, maxCombinations)
	}
	return nil
}

func (p *parser) size(line Line) error {
	for _, part := range lex.Split(p.syntax.Tokens(line.Text), false) {
		match := assignment.FindStringSubmatch(lex.Join(part))
		if match == nil {
			return ErrMalformed
		}
		size := Size{Name: match[1], Value: Line{match[2], line.Number}}
		if shape, err := tensor.ParseShape(match[2]); err == nil && len(shape) == 1 {
			size.Value.Text = shape.String()
		} else if e, syntax := expr.Parse(match[2]); syntax != nil {
			return syntax
		} else if len(e.Names()) == 0 && strings.HasSuffix(match[2], ".000") {
			return err
		} else {
			size.Derived = slices.ContainsFunc(p.Sizes, func(earlier Size) bool { return slices.Contains(e.Names(), earlier.Name) })
		}
		p.Sizes = put(p.Sizes, size, func(old Size) bool { return old.Name == size.Name && p.replaces(line.Number, old.Value.Number) })
		if len(p.Sizes) > maxSizes {
			return fmt.Errorf("an op has at most %d sizes", maxSizes)
		}
	}
	return nil
}

func (p *parser) scratch(line Line) error { return p.buffer(&p.Scratch, 0, line) }

func operand(role tensor.Role) func(*parser, Line) error {
	return func(p *parser, line Line) error { return p.buffer(&p.Buffers, role, line) }
}

var bufferSyntax = regexp.MustCompile(`^([A-Za-z_]\w*)[\s:]+(\w+)\s*\[(.*)\]\s*(.*)$`)

func (p *parser) buffer(list *[]Buffer, role tensor.Role, line Line) (err error) {
	match := bufferSyntax.FindStringSubmatch(line.Text)
	if match == nil {
		return ErrMalformed
	}
	b := Buffer{Name: match[1], Line: line.Number, Role: role}
	b.DType, err = parseBufferType(match[2])
	if err != nil {
		return err
	}
	b.Shape, err = expressions(p.syntax.Tokens(strings.ReplaceAll(match[3], "][", ",")), line.Number)
	if err != nil {
		return err
	}
	if value, filled := strings.CutPrefix(match[4], "="); filled {
		if role != 0 {
			return errors.New("only scratch takes a value; clear zeroes an output, and an input takes a range such as 1..2")
		}
		b.Fill, err = p.fill(Line{strings.TrimSpace(value), line.Number})
		if err != nil {
			return err
		}
	} else if match[4] != "" {
		if role&tensor.In == 0 {
			return fmt.Errorf("only an input takes a range; remove %q", text.Clip(match[4]))
		}
		b.Range, err = expressions(p.syntax.Tokens(strings.Replace(match[4], "..", ",", 1)), line.Number)
		if err != nil || len(b.Range) != 2 {
			return ErrMalformed
		}
	}
	*list = put(*list, b, func(old Buffer) bool { return old.Name == b.Name && p.replaces(b.Line, old.Line) })
	if len(p.Buffers)+len(p.Scratch) > MaxBuffers {
		return fmt.Errorf("a file has at most %d buffers", MaxBuffers)
	}
	return nil
}
