package csource

import (
	"maps"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// Include is an #include line.
type Include struct {
	Path   string
	Quoted bool
	Line   []lex.Token
}

// Includes lists the file's includes, under any #if. It follows a macro that this file sets to a name.
func (u *Unit) Includes() []Include {
	var all []Include
	var macros map[string]string
	for _, line := range u.Lines("include") {
		target := lex.Join(line[2:])
		if line[2].Kind == lex.Name {
			if macros == nil {
				macros = u.Constants()
			}
			target = macros[target]
		}
		if len(target) > 2 && strings.Contains(`"<`, target[:1]) {
			all = append(all, Include{target[1 : len(target)-1], target[0] == '"', line})
		}
	}
	return all
}

// Lines returns the preprocessor lines that start with the words and have something after the first.
func (u *Unit) Lines(words ...string) [][]lex.Token {
	var lines [][]lex.Token
	for _, line := range u.Preprocessor {
		if len(line) > max(len(words), 2) && slices.EqualFunc(line[1:1+len(words)], words, func(t lex.Token, word string) bool { return t.Text == word }) {
			lines = append(lines, line)
		}
	}
	return lines
}

// Pragmas returns what each #pragma line and each _Pragma operator says.
func (u *Unit) Pragmas() []lex.Token {
	var pragmas []lex.Token
	for _, line := range u.Lines("pragma") {
		pragmas = append(pragmas, lex.Token{Text: lex.Join(line[2:]), Line: line[0].Line})
	}
	for _, tokens := range append(u.Lines("define"), u.Code) {
		for i := 2; i < len(tokens); i++ {
			if tokens[i-2].Text == "_Pragma" {
				pragmas = append(pragmas, lex.Token{Text: strings.Trim(tokens[i].Text, `"`), Line: tokens[i].Line})
			}
		}
	}
	return pragmas
}

// takesArguments reports whether a #define is of a macro with parameters.
func takesArguments(define []lex.Token) bool {
	return len(define) > 3 && define[3].Text == "(" && define[3].Start == define[2].End()
}

// Constants gives the text of each plain macro, file-scope constant, enumerator and
// type alias. A name that is set in two ways, as under #if and #else, is left out.
func (u *Unit) Constants() map[string]string {
	values, disputed := map[string]string{}, map[string]bool{}
	set := func(name string, value []lex.Token) {
		text := lex.Join(value)
		old, known := values[name]
		values[name], disputed[name] = text, disputed[name] || known && old != text
	}
	for _, line := range u.Lines("define") {
		if !takesArguments(line) {
			set(line[2].Text, line[3:])
		}
	}
	for _, d := range u.Declarations() {
		tokens := d.Tokens
		switch last := len(tokens) - 2; {
		case d.Function != nil:
		case tokens[0].Text == "typedef" && last > 1:
			if bracket := lex.Index(tokens, "[", "__attribute__"); bracket > 2 && tokens[last].Kind != lex.Name && !lex.Has(tokens, "{") {
				set(tokens[bracket-1].Text, slices.Concat(tokens[1:bracket-1], tokens[bracket:last+1]))
			} else {
				set(tokens[last].Text, tokens[1:last])
			}
		case lex.Has(tokens, "const", "constexpr", "enum", "using", "__constant", "constant"):
			for i := 0; i < last; i++ {
				if tokens[i].Kind == lex.Name && tokens[i+1].Text == "=" {
					value := initialiser(tokens[i+2:])
					set(tokens[i].Text, value)
					i += len(value)
				}
			}
		}
	}
	maps.DeleteFunc(values, func(name, _ string) bool { return disputed[name] })
	return values
}

// initialiser returns the leading tokens that make one value.
func initialiser(tokens []lex.Token) []lex.Token {
	for i := 0; i < len(tokens); i++ {
		switch tokens[i].Text {
		case "(", "[", "{":
			i = lex.Closing(tokens, i)
		case ",", ";", ")", "}":
			return tokens[:i]
		}
	}
	return tokens
}
