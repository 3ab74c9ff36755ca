package kernelfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
	"github.com/tensortop/tensortop/internal/text"
)

var (
	// goEntryError has the number of the call, if it is in one, and what the compiler says.
	goEntryError = regexp.MustCompile(`(?m)^.*` + goEntryFile + `(\d*):[\d:]+ (.*(?:\n\t.*)*)\n?`)
	goLeftOut    = regexp.MustCompile(`build constraints exclude all|undefined: \w+\.TensortopBind|no (non-test )?Go files`)
)

// explain words Go's refusal of what was added to the file as a mistake of the user's.
func (g *goFile) explain(err error) error {
	log, own := err.Error(), g.Files[0]
	inEntry := goEntryError.FindStringSubmatch(log)
	rest := strings.TrimSpace(goEntryError.ReplaceAllString(log, ""))
	switch {
	case goLeftOut.MatchString(log):
		return fmt.Errorf("Go leaves %s out on this machine, for its name or its //go:build line. To set a tag, add a line such as\n    // tensortop: flags -tags NAME", own.Name) //nolint:staticcheck // Go is a name
	case inEntry == nil:
		return err
	case own.Go.Malformed != nil:
		return own.Go.Malformed // such as an unclosed brace, which shows first in what follows it
	case rest != "" && !strings.HasSuffix(rest, "too many errors"):
		return errors.New(rest)
	}
	index, _ := strconv.Atoi(inEntry[1])
	return &Error{Kind: Signature, Message: g.mismatch(index) + "Go says: " + strings.ReplaceAll(inEntry[2], argumentPrefix, "")}
}

// mismatch describes a call that does not fit. Its lines each end with a break.
func (g *goFile) mismatch(index int) string {
	line, name := g.spec.Calls[index], g.Files[0].Name
	call, _ := gosource.ParseCall(line.Text)
	function, _ := g.function(call.Name)
	parameters := gosource.Parameters(g.spec.Arguments())
	var names []string
	for _, file := range g.Go() {
		for _, function := range file.Functions() {
			names = append(names, function.Name)
		}
	}
	switch {
	case line.Implied && function.Name == "":
		return fmt.Sprintf("%s has no function called %s. For %s, either write\n    func %[2]s(%[4]s)\nor name the function that is there on a call line\n", name, call.Name, g.spec.Op, parameters)
	case line.Implied:
		return fmt.Sprintf("%s: the arguments of %s do not fit %s\n  expected: func %[2]s(%[4]s)\n     found: %s\n", name, call.Name, g.spec.Op, parameters, function.Signature) + g.advice(function)
	case function.Name != "":
		return fmt.Sprintf("%s:%d: the call does not fit %s\n      call: %s\n     found: %s\n  %s gives: %s\n", g.spec.File, line.Number, call.Name, line.Text, function.Signature, g.spec.Op, parameters) + g.advice(function)
	}
	message := fmt.Sprintf("%s:%d: cannot call %s", g.spec.File, line.Number, call.Callee)
	if call.Name != "" && !g.Declares(call.Name) && names != nil {
		message += fmt.Sprintf(": the package has no such function; did you mean %s?", text.Suggest(call.Name, names))
	}
	return message + "\n"
}
