package demo

import (
	"path"
	"strings"
)

// SourceLine takes a place as Go's runtime gives it. It reports whether that is in a step's code
// or assembly, and returns its line in the kernel file, which is 0 for assembly.
func SourceLine(file string, line int) (sourceLine int, inStep bool) {
	inStep = strings.HasSuffix(path.Dir(path.Dir(file)), "/internal/demo/steps")
	if !inStep || path.Base(file) != KernelFile {
		return 0, inStep
	}
	return line, true
}
