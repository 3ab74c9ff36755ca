package csource

import (
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

// Declaration is one thing at file or namespace scope.
type Declaration struct {
	Tokens []lex.Token
	// Head is the tokens before a function's body; for anything else, all of them.
	Head []lex.Token
	// Function is set for a function, with or without a body.
	Function *Function
}

// Function is a function's signature.
type Function struct {
	Name string
	// Scope is the enclosing namespaces, such as "blas::".
	Scope      string
	Line       int
	Parameters []Parameter
	// Template lists a template's parameters.
	Template []Parameter
	// Signature runs from the return type to the closing parenthesis.
	Signature string
	// Result is the last word of the return type.
	Result string
	// Kernel is set for __global__ and __kernel, and Device for those and __device__.
	Kernel, Device  bool
	Defined         bool
	Returns, Inline bool
	// Body runs from brace to brace.
	Body []lex.Token
}

// Parameter is one parameter of a function or a template.
type Parameter struct {
	Name string
	// Type is the words of its type, without qualifiers: "unsigned int".
	Type string
	// Depth counts its stars and pairs of square brackets.
	Depth        int
	Const, Local bool
	// Device is set for Metal's address space of that name.
	Device bool
	// Rows is set for an array of arrays, such as float a[m][k].
	Rows bool
	// Optional is set when it has a default value, whose text is Default.
	Optional bool
	Default  string
	// slot is 1 more than a Metal buffer's index, and builtIn is set for an id, such as a thread's position.
	slot    int
	builtIn bool
}

// attributes are followed by parentheses that are no parameter list.
var attributes = []string{
	"__attribute__", "__declspec", "__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__align__", "alignas", "_Alignas",
	"decltype", "noexcept", "throw", "requires", "static_assert", "_Static_assert", "asm", "__asm__", "_Pragma",
}

var qualifiers = []string{
	"const", "volatile", "restrict", "__restrict", "__restrict__", "register", "__grid_constant__", "RESTRICT",
	"global", "__global", "local", "__local", "constant", "__constant", "private", "__private", "std", "static",
}

// Declarations lists what the file declares, looking inside namespaces and extern "C".
func (u *Unit) Declarations() []Declaration {
	u.parsed.Do(func() { u.declarations = declarationsIn(u.Code) })
	return u.declarations
}

func declarationsIn(code []lex.Token) []Declaration {
	var all []Declaration
	var scopes []string
	for len(code) > 0 {
		length := 1
		if opens, scope := scopeAt(code); opens > 0 {
			length, scopes = opens, append(scopes, scope)
		} else if code[0].Text == "}" {
			scopes = scopes[:max(len(scopes)-1, 0)]
		} else if code[0].Text != ";" {
			d := declarationAt(code)
			if d.Function != nil {
				d.Function.Scope = strings.Join(scopes[:min(len(scopes), deepestScope)], "")
			}
			length, all = len(d.Tokens), append(all, d)
		}
		code = code[length:]
	}
	return all
}

// deepestScope bounds the work spent on a file of nothing but namespaces.
const deepestScope = 16

// Functions lists the functions that the file defines or declares.
func (u *Unit) Functions() []Function {
	var all []Function
	for _, d := range u.Declarations() {
		if d.Function != nil {
			all = append(all, *d.Function)
		}
	}
	return all
}

// scopeAt returns how many tokens open a namespace or an extern "C" block here, if any.
func scopeAt(code []lex.Token) (length int, scope string) {
	if len(code) > 2 && code[0].Text == "extern" && code[1].Kind == lex.Quoted && code[2].Text == "{" {
		return 3, ""
	}
	if code[0].Text != "namespace" {
		return 0, ""
	}
	for i, t := range code[1:min(len(code), 2*deepestScope)] {
		switch t.Text {
		case "{":
			if i > 0 {
				scope = lex.Join(code[1:i+1]) + "::"
			}
			return i + 2, scope
		case "=", ";":
			return 0, ""
		}
	}
	return 0, ""
}

func declarationAt(code []lex.Token) Declaration {
	var template []Parameter
	start, name, parameters, settled := 0, 0, -1, false
	// A specialisation or an explicit instantiation may have template arguments between its name and its parameters.
	templated := lex.Has(code[:min(len(code), 2)], "template")
	for i := 0; i < len(code); i++ {
		switch t := code[i].Text; {
		case t == "template" && i+1 < len(code) && code[i+1].Text == "<":
			end := lex.Closing(code, i+1)
			template, i, start = parseParameters(code[i+2:end]), end, min(end+1, len(code))
		case t == "operator":
			for i+1 < len(code) && code[i+1].Kind == lex.Punctuation && !lex.Has(code[i+1:i+2], "(", ";", "{") {
				i++
			}
			name, parameters, settled = i, i+1, true
		case t == "=" && !settled, t == "typedef":
			parameters, settled = -1, true
		case t == ":" || t == "->":
			settled = true
		case t == "(" && !settled && i > start && code[i-1].Kind == lex.Name && !slices.Contains(attributes, code[i-1].Text):
			name, parameters, i = i-1, i, lex.Closing(code, i)
		case t == "<" && templated && !settled && parameters < 0 && i > start && code[i-1].Kind == lex.Name:
			if open := lex.Closing(code, i) + 1; open < len(code) && code[open].Text == "(" {
				name, parameters, i = i-1, open, lex.Closing(code, open)
			}
		case t == "(" || t == "[" || t == "{" && parameters < 0:
			i = lex.Closing(code, i)
		case t == "{":
			end := min(lex.Closing(code, i)+1, len(code))
			return Declaration{code[:end], code[:i], newFunction(code[start:i], name-start, parameters-start, template, code[i:end])}
		case t == ";":
			return Declaration{code[:i+1], code[:i+1], newFunction(code[start:i], name-start, parameters-start, template, nil)}
		case t == "}":
			return Declaration{Tokens: code[:i], Head: code[:i]}
		}
	}
	return Declaration{Tokens: code, Head: code}
}

func newFunction(head []lex.Token, name, open int, template []Parameter, body []lex.Token) *Function {
	defined := body != nil
	if name < 0 || open < 1 || open >= len(head) || head[open].Text != "(" || open == 1 && !defined {
		return nil
	}
	end := lex.Closing(head, open)
	before := head[:name]
	kernel := lex.Has(before, "__global__", "__kernel", "kernel")
	result := ""
	if len(before) > 0 {
		result = before[len(before)-1].Text
	}
	parameters := parseParameters(head[open+1 : end])
	if kernel {
		parameters = asLaunched(parameters)
	}
	return &Function{
		Name: head[name].Text, Line: head[name].Line,
		Parameters: parameters, Template: template,
		Signature: lex.Join(head[:min(end+1, len(head))]), Result: result,
		Kernel: kernel, Device: kernel || lex.Has(before, "__device__"),
		Defined: defined, Returns: !lex.Has(before, "void"), Inline: lex.Has(before, "inline"), Body: body,
	}
}

func parseParameters(tokens []lex.Token) []Parameter {
	if len(tokens) == 1 && tokens[0].Text == "void" {
		return nil
	}
	var all []Parameter
	for _, part := range lex.Split(tokens, true) {
		all = append(all, parseParameter(part))
	}
	return all
}

// ParseType reads a type with no name after it, such as "const half *".
func ParseType(text string) Parameter { return parseParameter(Tokens(text + " unnamed")) }

func parseParameter(tokens []lex.Token) Parameter {
	var p Parameter
	var words []string
	for i := 0; i < len(tokens) && !p.Optional; i++ {
		switch t := tokens[i]; {
		case t.Text == "=":
			p.Optional, p.Default = true, lex.Join(tokens[i+1:])
		case t.Text == "*":
			p.Depth++
		case startsWithAttribute(tokens[i:]):
			end := lex.Closing(tokens, i)
			p.readAttribute(tokens[i+2 : max(end-1, i+2)])
			i = end
		case startsWithMetalSpace(tokens[i:]):
			p.Device, p.Local = t.Text == "device", t.Text == "threadgroup"
		case t.Text == "[":
			p.Rows, p.Depth, i = p.Depth > 0, p.Depth+1, lex.Closing(tokens, i)
		case t.Text == "<":
			i = lex.Closing(tokens, i)
		case slices.Contains(attributes, t.Text) && i+1 < len(tokens) && tokens[i+1].Text == "(":
			i = lex.Closing(tokens, i+1)
		case slices.Contains(qualifiers, t.Text):
			p.Const = p.Const || p.Depth == 0 && strings.Contains(t.Text, "const")
			p.Local = p.Local || strings.HasSuffix(t.Text, "local")
		case t.Kind == lex.Name:
			words = append(words, t.Text)
		}
	}
	if last := len(words) - 1; last > 0 && !slices.Contains([]string{"int", "long", "short", "char"}, words[last]) {
		p.Name, words = words[last], words[:last]
	}
	p.Type = strings.Join(words, " ")
	return p
}

// Names lists the identifiers that the declaration may introduce. It errs towards too many.
func (d Declaration) Names() []string {
	if d.Function != nil {
		return []string{d.Function.Name}
	}
	var names []string
	isEnum := lex.Has(d.Tokens, "enum")
	for i := 0; i+1 < len(d.Tokens); i++ {
		t := d.Tokens[i]
		if t.Text == "[" || t.Text == "{" && !isEnum {
			i = lex.Closing(d.Tokens, i)
		} else if t.Kind == lex.Name && lex.Has(d.Tokens[i+1:i+2], ";", ",", "=", "[", "{", "}", ":", ")", "__attribute__") {
			names = append(names, t.Text)
		}
	}
	return names
}
