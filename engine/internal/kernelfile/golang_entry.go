package kernelfile

import (
	"cmp"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gopackage"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/tensor"
)

// goMain is the program around a kernel's package.
const goMain = `package main

import user %q

func main() { Serve(user.TensortopBind) }
`

// goEntry follows the user's text. Being in the same file, it can call what is unexported,
// generic or imported. It is written for any version of the language.
var goEntry = template.Must(template.New("").Parse(`
//line ` + goEntryFile + `:1
type ` + guest.GoExit + ` int

func tensortopCallsExit(code int) int { panic(` + guest.GoExit + `(code)) }

var _ tensortopUnsafe.Pointer

func TensortopBind(buffers []interface{}, sizes []int, threads int) (run func(int, uint32), setUp func(uint32)) {
	{{.Locals}}
	run = func(calls int, seed uint32) {
		for ; calls > 0; calls-- {
			` + GoEntry + `({{.Arguments}})
		}
	}
	return run, func(seed uint32) { tensortopSetUp({{.Arguments}}) }
}

//go:noinline
func ` + GoEntry + `({{.Parameters}}) {
{{.Calls}}}

func tensortopSetUp({{.Parameters}}) {
{{.Setups}}}
`))

const (
	// GoEntry is the generated function that calls a Go kernel, which may be inlined into it.
	GoEntry = "tensortopCall"
	// goEntryFile is the file that Go gives for a line of the entry. That of call i has i after it.
	goEntryFile = "tensortop-entry"
)

// edited returns the text to build of each file that differs from the user's.
func (g *goFile) edited(values Values) map[*gopackage.File]string {
	texts, unset := map[*gopackage.File]string{}, Values{}
	for _, t := range g.spec.TunedElsewhere {
		unset[t.Name] = t.Values[0]
	}
	maps.Copy(unset, values)
	for i, f := range g.Files {
		if f.Go == nil {
			if g.Files[0].Go.Package == "main" {
				texts[f] = regexp.MustCompile(`\bmain·`).ReplaceAllString(f.Text, "·")
			}
			continue
		}
		edits := f.Go.PanicOnExit("tensortopCallsExit")
		for name, value := range values {
			if set := f.Go.Set(name, value); set != nil {
				edits = append(edits, set...)
				delete(unset, name)
			}
		}
		// A program cannot be imported. As a library, its main is a function that nothing calls.
		name, imported := f.Go.Package, ""
		if name == "main" {
			name = "kernel"
		}
		if i == 0 {
			imported, edits = `tensortopUnsafe "unsafe"`, append(edits, f.Go.Unignore()...)
		}
		texts[f] = csource.Apply(f.Text, append(edits, f.Go.Rename(name, imported)...))
	}
	texts[g.Files[0]] += "\n" + g.entry(values)
	for _, name := range slices.Sorted(maps.Keys(unset)) {
		if g.Mentions(name) && !g.Declares(name) {
			texts[g.Files[0]] += fmt.Sprintf("const %s = %s\n", name, unset[name])
		}
	}
	return texts
}

func (g *goFile) entry(values Values) string {
	var names, parameters, locals, arguments []string
	declare := func(name, typeName, value string) {
		if !slices.Contains(names, name) {
			names, parameters, arguments = append(names, name), append(parameters, argumentPrefix+name+" "+typeName), append(arguments, value)
		}
	}
	for i, b := range g.spec.AllBuffers() {
		slice := "[]" + gosource.Element(b.DType)
		locals = append(locals, fmt.Sprintf("buffer%d := buffers[%d].(%s)", i, i, slice))
		declare(b.Name, slice, fmt.Sprint("buffer", i))
	}
	for i, size := range g.spec.Arguments().Sizes {
		locals = append(locals, fmt.Sprintf("size%d := sizes[%d]", i, i))
		declare(size, "int", fmt.Sprint("size", i))
	}
	declare(directive.Seed, "uint32", "seed")
	declare(directive.Threads, "int", "threads")
	parts := map[string]string{"Locals": strings.Join(locals, "\n"), "Arguments": strings.Join(arguments, ", "), "Parameters": strings.Join(parameters, ", "), "Calls": "", "Setups": ""}
	for i, call := range g.spec.Calls {
		part := "Calls"
		if call.Setup {
			part = "Setups"
		}
		parts[part] += fmt.Sprintf("//line %s%d:1\n%s\n", goEntryFile, i, g.statement(call, names, values))
	}
	var b strings.Builder
	_ = goEntry.Execute(&b, parts) // it has every part
	return b.String()
}

// resolve finds a word among the arguments: as it is spelled or, unless the package has that name, in another letter case.
func (g *goFile) resolve(word string, names []string) int {
	if !slices.Contains(names, word) && (g.Declares(word) || types.Universe.Lookup(word) != nil) {
		return -1
	}
	return g.spec.Resolve(word, names)
}

func (g *goFile) statement(line directive.Call, names []string, values Values) string {
	tuned := func(word string) string { return cmp.Or(values[word], word) }
	rename := func(word string) string {
		if i := g.resolve(word, names); i >= 0 && values[word] == "" {
			return argumentPrefix + names[i]
		}
		return tuned(word)
	}
	call, _ := gosource.ParseCall(line.Text)
	function, own := g.function(call.Name)
	buffers := g.spec.AllBuffers()
	for i, argument := range call.Arguments {
		call.Arguments[i] = gosource.Substitute(argument, rename)
		if n := g.resolve(argument, names); n >= 0 && i < len(function.Parameters) {
			// A type of another package may not be imported by this file.
			wanted := function.Parameters[i].Type
			switch element := strings.TrimLeft(wanted, "[]*"); {
			case slices.Contains(function.TypeParameters, element), !own && strings.Contains(wanted, "."):
			case n < len(buffers):
				call.Arguments[i] = passSlice(call.Arguments[i], buffers[n].DType, wanted)
			case gosource.IsNumber(wanted):
				call.Arguments[i] = wanted + "(" + call.Arguments[i] + ")"
			}
		}
	}
	conversion, whole := "", ""
	result, _, indexed := strings.Cut(call.Result, "[")
	if n := g.resolve(result, names); n >= 0 && n < len(buffers) {
		switch {
		case indexed:
		case len(function.Results) == 1 && strings.HasPrefix(function.Results[0], "[]"):
			whole = rename(result)
			if returned := function.Results[0]; !slices.Contains(function.TypeParameters, returned[2:]) {
				whole = passSlice(whole, buffers[n].DType, returned)
			}
		default:
			call.Result += "[0]"
		}
		conversion = resultConversion(function.Results, buffers[n].DType)
	}
	call.Callee, call.Result = gosource.Substitute(call.Callee, tuned), gosource.Substitute(call.Result, rename)
	if slices.Equal(function.Results, []string{"error"}) && call.Result == "" {
		return "if err := " + call.String() + "; err != nil { panic(err) }"
	}
	if whole != "" {
		call.Result = ""
		return fmt.Sprintf(goCopyResult, whole, call.String(), "the slice returned is not the size of "+result)
	}
	if conversion != "" {
		target := call.Result
		call.Result = ""
		return fmt.Sprintf("%s = %s(%s)", target, conversion, call.String())
	}
	return call.String()
}

// goCopyResult stores a slice that a call returns. A package may have a copy of its own, so it has a loop.
const goCopyResult = `if into, from := %s, %s; len(into) != len(from) { panic(%q) } else { for i := range from { into[i] = from[i] } }`

// resultConversion names the type to which a result is converted, such as an int that is an index, or is "".
// A float is never made an integer, and nothing is made the bits of a narrow float.
func resultConversion(results []string, dtype tensor.DType) string {
	element := gosource.Element(dtype)
	for _, kind := range [][]string{{"int", "int32", "int64"}, {"float32", "float64"}} {
		if len(results) == 1 && slices.Contains(kind, results[0]) && slices.Contains(kind, element) {
			return element
		}
	}
	return ""
}

// passSlice gives a buffer to a pointer as its first element, to a slice of a named type as that type, and to a complex slice as pairs.
func passSlice(buffer string, dtype tensor.DType, wanted string) string {
	element := gosource.Element(dtype)
	named, isSlice := strings.CutPrefix(wanted, "[]")
	reinterpreted := fmt.Sprintf("*(*%s)(tensortopUnsafe.Pointer(&%s))", wanted, buffer)
	switch {
	case wanted == "*"+element:
		return "&" + buffer + "[0]"
	case wanted == "[]int" && dtype == tensor.I64:
		return reinterpreted
	case wanted == "[]complex64" && element == "float32", wanted == "[]complex128" && element == "float64":
		return fmt.Sprintf("(%s)[:len(%[2]s)/2:len(%[2]s)/2]", reinterpreted, buffer)
	case isSlice && !gosource.IsNumber(named) && token.IsIdentifier(strings.Replace(named, ".", "", 1)):
		// The pointer converts only if the named type is the buffer's underneath.
		return fmt.Sprintf("func() %s { _ = (*%s)((*%s)(nil)); return %s }()", wanted, element, named, reinterpreted)
	}
	return buffer
}
