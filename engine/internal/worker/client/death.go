package client

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
)

// keptStderr holds the whole of a Go traceback, whose first line names the cause.
const keptStderr = 64 << 10

var (
	// Go's runtime catches a signal, prints one of these, and exits with 2.
	caughtSignal = regexp.MustCompile(`(?m)(?:^|\[signal )(SIG[A-Z]+): `)
	// On Windows it prints an exception's code instead.
	caughtException = regexp.MustCompile(`(?m)(?:^Exception |\[signal )(0x[0-9a-f]{8}) `)
	runtimeError    = regexp.MustCompile(`(?m)^(?:panic|fatal error): .*`)
	assertion       = regexp.MustCompile(`(?m)^.*(?:Assertion .*failed|stack smashing detected|terminate called).*(?:\n +what\(\):.*)?`)
)

var signalMeanings = map[string]string{
	"SIGSEGV": "crashed: segmentation fault (a bad pointer, an access out of bounds, or a stack overflow)",
	"SIGBUS":  "crashed: bus error (a bad or misaligned pointer)",
	"SIGILL":  "crashed: illegal instruction (built for another CPU, or a trap)",
	"SIGFPE":  "crashed: arithmetic fault (an integer divided by zero)",
	"SIGABRT": "crashed: aborted",
	"SIGTRAP": "crashed: hit a trap",
	"SIGKILL": "killed (SIGKILL): by another process, or by the system for lack of memory",
}

// exceptionSignals gives the signal that stands for each of Windows' exceptions.
var exceptionSignals = map[uint32]string{
	0x20474343: "SIGABRT", // a C++ exception that nothing caught, from GCC
	0x80000002: "SIGBUS",  // STATUS_DATATYPE_MISALIGNMENT
	0x80000003: "SIGTRAP", // STATUS_BREAKPOINT
	0xc0000005: "SIGSEGV", // STATUS_ACCESS_VIOLATION
	0xc000001d: "SIGILL",  // STATUS_ILLEGAL_INSTRUCTION
	0xc0000094: "SIGFPE",  // STATUS_INTEGER_DIVIDE_BY_ZERO
	0xc0000096: "SIGILL",  // STATUS_PRIVILEGED_INSTRUCTION
	0xc00000fd: "SIGSEGV", // STATUS_STACK_OVERFLOW
	0xc0000374: "SIGABRT", // STATUS_HEAP_CORRUPTION
	0xc0000409: "SIGABRT", // STATUS_STACK_BUFFER_OVERRUN, which abort() raises too
	0xe06d7363: "SIGABRT", // a C++ exception that nothing caught, from MSVC
}

// diagnoseDeath says why a worker ended. A kernel's own crash report comes first.
func diagnoseDeath(state *os.ProcessState, stderr string) *protocol.Fault {
	if crash, ok := kernelfile.ExplainDeath(stderr); ok {
		return &protocol.Fault{Cause: protocol.Died, Message: crash.Message, Misaligned: crash.Misaligned}
	}
	return &protocol.Fault{Cause: protocol.Died, Message: describeDeath(runtime.GOOS, fatalSignal(state), uint32(state.ExitCode()), stderr)}
}

// describeDeath takes the signal that ended the process, or else its exit code.
func describeDeath(system, signal string, code uint32, stderr string) string {
	if match := caughtSignal.FindStringSubmatch(stderr); match != nil && code == 2 {
		signal = match[1]
	}
	if system == "windows" {
		if match := caughtException.FindStringSubmatch(stderr); match != nil && code == 2 {
			exception, _ := strconv.ParseUint(match[1], 0, 32) // the pattern allows nothing else
			code = uint32(exception)
		}
		var words string
		if signal, words = readWindowsCode(code, stderr); words != "" {
			return words
		}
	}
	if meaning := signalMeanings[signal]; meaning != "" {
		if line := assertion.FindString(stderr); line != "" {
			meaning += ": " + strings.Join(strings.Fields(line), " ")
		}
		return meaning
	}
	if signal != "" {
		return "killed (" + signal + ")"
	}
	if line := runtimeError.FindString(stderr); line != "" && code == 2 {
		return "crashed: " + line
	}
	return fmt.Sprintf("called exit(%d)", code)
}

// readWindowsCode returns the signal that an exit code stands for, or else its own words,
// or neither for a plain exit. Windows has one number for exits, kills and exceptions.
func readWindowsCode(code uint32, stderr string) (signal, words string) {
	const aborted, firstException = 3, 0x80000000
	switch {
	case exceptionSignals[code] != "":
		return exceptionSignals[code], ""
	case code == aborted && assertion.MatchString(stderr):
		return "SIGABRT", ""
	case code == aborted:
		return "", "crashed: aborted, or called exit(3)"
	case code == 1 || int32(code) == -1: // what taskkill and Stop-Process leave
		return "", fmt.Sprintf("killed by another process, or called exit(%d)", int32(code))
	case code >= firstException:
		return "", fmt.Sprintf("crashed: exception %#x", code)
	}
	return "", ""
}
