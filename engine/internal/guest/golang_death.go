package guest

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/tensortop/tensortop/internal/text"
)

var (
	// goCause starts a traceback. Go's runtime writes one of the last two for a signal that it cannot make a panic of.
	// The kernel may have left a line unfinished.
	goCause = regexp.MustCompile(`(?m)(?:panic: (.*)|fatal error: (.*)|^(SIG[A-Z]+): .*|^Exception (0x[0-9a-f]+) .*)$`)
	goFrame = regexp.MustCompile(`(?m)^\t(.+):(\d+)(?: .*)?$`)
	goExit  = regexp.MustCompile(`\.` + GoExit + `\((-?\d+)\)`)
)

const (
	goBadPointer     = "segmentation fault (a bad pointer, or an access out of bounds)"
	goBadInstruction = "illegal instruction (written for another CPU?)"
)

// goCauses has plainer words for some of the runtime's.
var goCauses = map[string]string{
	"fault": goBadPointer, "SIGSEGV": goBadPointer, "SIGBUS": goBadPointer, "0xc0000005": goBadPointer,
	"SIGILL": goBadInstruction, "0xc000001d": goBadInstruction,
	"all goroutines are asleep - deadlock!": "deadlock: every goroutine is waiting",
}

// explainDeath reads the traceback on a guest's standard error.
func (p GoProgram) explainDeath(_ string, status int, stderr string) *Error {
	stderr = strings.ReplaceAll(stderr, "\r\n", "\n")
	causes := goCause.FindAllStringSubmatch(stderr, -1)
	if causes == nil {
		message := describeEnd("the kernel", status)
		if said := strings.TrimSpace(stderr); said != "" {
			message += ": " + text.Clip(said[strings.LastIndex(said, "\n")+1:])
		}
		return &Error{kindLost, text.Plain(message)}
	}
	found := causes[len(causes)-1] // the kernel may have logged the others
	traceback := stderr[strings.LastIndex(stderr, found[0]):]
	place, cause := p.placeIn(traceback), cmp.Or(found[1:]...)
	var message string
	switch exit := goExit.FindStringSubmatch(cause); {
	case exit != nil:
		message = fmt.Sprintf("called os.Exit(%s)%s", exit[1], place)
	case cause == "SIGQUIT" && place != "":
		message = LocatedAt + strings.TrimPrefix(place, " at ")
	case found[1] != "":
		message = fmt.Sprintf("panicked%s: %s", place, strings.TrimPrefix(cause, "runtime error: "))
	default:
		message = fmt.Sprintf("crashed%s: %s", place, cmp.Or(goCauses[cause], cause))
	}
	return &Error{kindLost, text.Plain(message)}
}

// placeIn gives the innermost line of the user's, in the first goroutine that has one. If that
// is not in the kernel's own file, the line there that led to it follows.
func (p GoProgram) placeIn(traceback string) (place string) {
	for goroutine := range strings.SplitSeq(traceback, "\n\n") {
		for _, frame := range goFrame.FindAllStringSubmatch(goroutine, -1) {
			name, known := p.Files[frame[1]]
			switch {
			case known && place == "":
				place = fmt.Sprintf(" at %s:%s", name, frame[2])
			case frame[1] == p.Own:
				place += fmt.Sprintf(", from %s:%s", name, frame[2])
			}
			if frame[1] == p.Own {
				break
			}
		}
		if place != "" {
			break
		}
	}
	return place
}

// awaited has the Go guests whose answers this process is waiting for.
var awaited sync.Map

// LocatedAt starts the error of a call that [Locate] has ended. The place follows it.
const LocatedAt = "it was at "

// Locate ends a Go kernel's call that does not return, and has its error say where it was.
// Any goroutine may call it. It does nothing on Windows.
func Locate() {
	for p := range awaited.Range {
		quit(p.(*process).group)
	}
}
