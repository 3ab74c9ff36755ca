// Package prototype declares in C the functions that a Rust or Zig file exports, so that
// a call of one gets its arguments checked and converted as any other does.
//
// Start with [Rust] or [Zig].
package prototype

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
)

// dialect is how a language writes an exported function.
type dialect struct {
	// start matches up to the opening parenthesis, and captures the name.
	start *regexp.Regexp
	// result matches what follows the closing one, and captures the type that is returned, if any.
	result *regexp.Regexp
	// pointer captures the qualifiers, then what is pointed to.
	pointer *regexp.Regexp
	// alias captures a name, and the type that it stands for.
	alias *regexp.Regexp
	// isConst tells from a pointer's qualifiers.
	isConst func(qualifiers string) bool
}

var (
	rust = dialect{
		start:   regexp.MustCompile(`\bextern\s*(?:"(?:C|system)(?:-unwind)?"\s*)?fn\s+(\w+)\s*(?:<[^>]*>\s*)?\(`),
		result:  regexp.MustCompile(`^\s*(?:->([^{]*))?\{`),
		pointer: regexp.MustCompile(`^(\*\s*const\b|\*\s*mut\b|&\s*(?:'\w+\s+)?(?:mut\b)?|(?:\w+::)*NonNull<)\s*([^>]*)>?$`),
		alias:   regexp.MustCompile(`\btype\s+(\w+)\s*=([^;]+);`),
		isConst: func(q string) bool { return !strings.Contains(q, "mut") && !strings.Contains(q, "NonNull") },
	}
	zig = dialect{
		start:   regexp.MustCompile(`\bexport\s+fn\s+(\w+)\s*\(`),
		result:  regexp.MustCompile(`^\s*(?:callconv\([^)]*\))?([^{]*)\{`),
		pointer: regexp.MustCompile(`^(\??(?:\*|\[\*[^\]]*\])(?:\s*(?:align\([^)]*\)|const\b|volatile\b|allowzero\b))*)\s*(.*)$`),
		alias:   regexp.MustCompile(`\bconst\s+(\w+)\s*=([^;]+);`),
		isConst: func(q string) bool { return strings.Contains(q, "const") },
	}
)

// Rust returns C text that declares each `extern "C" fn`, on the line where it stands.
// One that takes or returns anything but pointers and plain numbers is left out.
func Rust(source string) string { return rust.declare(source) }

// Zig is [Rust] for each `export fn`.
func Zig(source string) string { return zig.declare(source) }

// numbers has the types of both languages. Each is spelled so as to need no header.
var numbers = map[string]string{
	"f32": "float", "f64": "double", "c_float": "float", "c_double": "double", "bool": "_Bool",
	"i8": "signed char", "u8": "unsigned char", "i16": "short", "u16": "unsigned short", "i32": "int", "u32": "unsigned",
	"i64": "long long", "u64": "unsigned long long", "isize": "long long", "usize": "unsigned long long",
	"c_char": "char", "c_schar": "signed char", "c_uchar": "unsigned char", "c_short": "short", "c_ushort": "unsigned short",
	"c_int": "int", "c_uint": "unsigned", "c_long": "long", "c_ulong": "unsigned long", "c_longlong": "long long", "c_ulonglong": "unsigned long long",
	"size_t": "unsigned long long",
}

// reserved are names that a parameter may have there, and not in C.
var reserved = strings.Fields("_ asm auto case char default do double float goto inline int linux long register restrict short signed sizeof static typedef typeof union unix unsigned void volatile")

func (d dialect) declare(source string) string {
	var blanks []csource.Edit
	for _, comment := range csource.Scan(source).Comments {
		blanks = append(blanks, csource.Edit{Start: comment.Start, End: comment.End(), Text: " "})
	}
	code := csource.Apply(source, blanks)
	aliases := map[string]string{}
	for _, match := range d.alias.FindAllStringSubmatch(code, -1) {
		aliases[match[1]] = strings.TrimSpace(match[2])
	}
	lines, declared := make([]string, strings.Count(code, "\n")+1), map[string]bool{}
	line, counted := 0, 0
	for _, match := range d.start.FindAllStringSubmatchIndex(code, -1) {
		line, counted = line+strings.Count(code[counted:match[0]], "\n"), match[0]
		// Under cfg a function may be written twice.
		if name := code[match[2]:match[3]]; !declared[name] {
			lines[line] += d.function(name, code[match[1]:], aliases)
			declared[name] = true
		}
	}
	return strings.Join(lines, "\n")
}

// function takes the text after the opening parenthesis, and returns a declaration or "".
func (d dialect) function(name, text string, aliases map[string]string) string {
	written, rest := splitParameters(text)
	match := d.result.FindStringSubmatch(rest)
	if match == nil {
		return ""
	}
	result := "void "
	if returned := strings.TrimSpace(match[1]); !slices.Contains([]string{"", "()", "void"}, returned) {
		result = d.inC(returned, aliases)
	}
	var parameters []string
	for _, parameter := range written {
		pattern, kind, _ := strings.Cut(parameter, ":")
		kind = d.inC(kind, aliases)
		words := strings.Fields(strings.ReplaceAll(pattern, "r#", ""))
		if kind == "" || len(words) == 0 {
			return ""
		}
		if last := words[len(words)-1]; !slices.Contains(reserved, last) {
			kind += last
		}
		parameters = append(parameters, strings.TrimSpace(kind))
	}
	if result == "" {
		return ""
	}
	return result + name + "(" + cmp.Or(strings.Join(parameters, ", "), "void") + ");"
}

// splitParameters returns the parameters of a list that is open, and what follows its end.
func splitParameters(text string) (parameters []string, rest string) {
	depth, start := 0, 0
	for i, c := range text {
		if depth == 0 && (c == ',' || c == ')') {
			if parameter := strings.TrimSpace(text[start:i]); parameter != "" {
				parameters = append(parameters, parameter)
			}
			start = i + 1
		}
		switch c {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if depth < 0 {
			return parameters, text[i+1:]
		}
	}
	return nil, ""
}

// inC returns what stands before a name of that type, or "".
func (d dialect) inC(written string, aliases map[string]string) string {
	written = resolve(written, aliases)
	match := d.pointer.FindStringSubmatch(written)
	if match == nil {
		if number := numbers[lastName(written)]; number != "" {
			return number + " "
		}
		return ""
	}
	pointee := resolve(match[2], aliases)
	// A slice or a string comes with its length.
	if pointee == "str" || strings.HasPrefix(pointee, "[") && strings.HasSuffix(pointee, "]") && !strings.Contains(pointee, ";") {
		return ""
	}
	element := cmp.Or(numbers[lastName(pointee)], "void")
	if name := lastName(pointee); name == "f16" || name == "bf16" {
		element = "unsigned short" // as bits, which every C compiler has
	}
	if d.isConst(match[1]) {
		element = "const " + element
	}
	return element + " *"
}

// longestAliasChain ends a cycle.
const longestAliasChain = 8

func resolve(written string, aliases map[string]string) string {
	written = strings.TrimSpace(written)
	for range longestAliasChain {
		written = cmp.Or(aliases[written], written)
	}
	return written
}

var modules = regexp.MustCompile(`^(::)?(\w+::)*`)

func lastName(path string) string { return modules.ReplaceAllString(path, "") }
