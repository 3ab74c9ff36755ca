package uses

import (
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// InC lists the declarations and macros of files in the C family.
func InC(units []*csource.Unit) (definitions []Definition) {
	for _, unit := range units {
		for _, line := range slices.Concat(unit.Lines("define"), unit.Lines("undef")) {
			definitions = append(definitions, Definition{names: []string{line[2].Text}, tokens: withPreprocessor(unit, line)})
		}
		for _, d := range unit.Declarations() {
			if len(d.Tokens) > 0 {
				definitions = append(definitions, Definition{names: namesInC(d), function: d.Function != nil, tokens: withPreprocessor(unit, d.Tokens)})
			}
		}
	}
	return definitions
}

// namesInC makes a member that is defined outside its class a part of the class, and an operator a part of its operands' types.
func namesInC(d csource.Declaration) []string {
	names := d.Names()
	if d.Function == nil {
		return names
	}
	for i := 2; i < len(d.Head) && d.Head[i-1].Text != "("; i++ {
		if t := d.Head[i]; d.Head[i-1].Text == "::" && (t.Text == d.Function.Name || t.Text == "operator") {
			names = append(names, d.Head[i-2].Text)
		}
	}
	if lex.Has(d.Head, "operator") {
		names = slices.DeleteFunc(names, func(name string) bool { return name == d.Function.Name })
		for _, p := range d.Function.Parameters {
			if !slices.Contains([]string{"float", "double", "int"}, p.Type) {
				names = append(names, p.Type)
			}
		}
	}
	return names
}

// withPreprocessor adds to some tokens the preprocessor lines among them, and the conditions that they stand under.
func withPreprocessor(unit *csource.Unit, tokens []lex.Token) func() []lex.Token {
	return func() []lex.Token {
		all := slices.Clone(tokens)
		var open [][]lex.Token
		for _, line := range unit.Preprocessor {
			word, last := line[1:min(len(line), 2)], len(open)-1
			switch start := line[0].Start; {
			case start > tokens[len(tokens)-1].Start || start == tokens[0].Start:
			case start > tokens[0].Start:
				all = append(all, line...)
			case lex.Has(word, "if", "ifdef", "ifndef"):
				open = append(open, line)
			case last >= 0 && lex.Has(word, "elif", "else"):
				open[last] = slices.Concat(open[last], line)
			case last >= 0 && lex.Has(word, "endif"):
				open = open[:last]
			}
		}
		slices.SortFunc(all, func(a, b lex.Token) int { return a.Start - b.Start })
		return slices.Concat(append(open, all)...)
	}
}
