package suggest

import (
	"regexp"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
)

var (
	outputName = regexp.MustCompile(`(?i)out|dst|dest|res|odata|^[oc]$`)
	inputName  = regexp.MustCompile(`(?i)^(d_)?in|src|source|idata|weight|bias|^[abxw]$`)
)

// afterSubscripts returns the place that follows a name and any [...] behind it.
func afterSubscripts(body []lex.Token, name int) int {
	next := name + 1
	for next < len(body) && body[next].Text == "[" {
		next = lex.Closing(body, next) + 1
	}
	return next
}

// written reports whether a function's own statements assign to an element of a parameter.
func written(f csource.Function, p csource.Parameter) bool {
	body := f.Body
	for i, token := range body {
		if token.Text != p.Name || i == 0 || lex.Has(body[i-1:i], ".", "->") {
			continue
		}
		next := afterSubscripts(body, i)
		dereferenced := i > 1 && body[i-1].Text == "*" && lex.Has(body[i-2:i-1], ";", "{", "}", ")")
		if (next > i+1 || dereferenced) && next < len(body) && lex.Has(body[next:next+1], "=", "+=", "-=", "*=", "/=") {
			return true
		}
	}
	return false
}

// updated reports whether a function reads a parameter's elements before it has first assigned to one.
func updated(f csource.Function, p csource.Parameter) bool {
	body, assignedOn := f.Body, 0
	for i := 1; i+1 < len(body); i++ {
		if assignedOn > 0 && (body[i].Text == ";" || body[i].Line > assignedOn) {
			break
		}
		if body[i].Text != p.Name || lex.Has(body[i-1:i], ".", "->", "&") {
			continue
		}
		next := afterSubscripts(body, i)
		switch indexed := next > i+1 && next < len(body); {
		case indexed && lex.Has(body[i:next], ":"): // a part of a Go slice
		case indexed && body[next].Text == "=":
			assignedOn = body[i].Line
		case indexed, i > 5 && body[i-1].Text == "range" && body[i-5].Text == ",":
			return true
		}
	}
	return false
}

// outputsOf names the buffers that a function writes: by const, else by its statements, else by their names. Sure is false for less.
func outputsOf(f csource.Function) (names []string, sure bool) {
	buffers := slices.DeleteFunc(buffersOf(f), func(p csource.Parameter) bool { return p.Const })
	those := func(wanted func(csource.Parameter) bool) (names []string) {
		for _, p := range buffers {
			if wanted(p) {
				names = append(names, p.Name)
			}
		}
		return names
	}
	all, assigned := those(func(csource.Parameter) bool { return true }), those(func(p csource.Parameter) bool { return written(f, p) })
	switch {
	case len(all) <= 1:
		return all, true
	case assigned != nil:
		return assigned, true
	}
	if names = those(func(p csource.Parameter) bool { return outputName.MatchString(p.Name) }); names != nil {
		return names, false
	}
	names = those(func(p csource.Parameter) bool { return !inputName.MatchString(p.Name) })
	switch {
	case len(all) < len(buffersOf(f)) && names != nil:
		return names, false
	case names != nil:
		return names[len(names)-1:], false
	}
	return all[len(all)-1:], false
}
