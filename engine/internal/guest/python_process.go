package guest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// start forks an interpreter where it can, and otherwise starts one.
func start(r Runtime, threads int) (*process, error) {
	var forked bool
	p, err := newProcess(func(stdin, stdout *os.File) (started child, err error) {
		// Only PyTorch can change its threads once it is imported.
		if r.Server != "" && (threads == 0 || r.Library == Torch) {
			if started, forked = fork(r, stdin, stdout); forked {
				return started, nil
			}
		}
		cmd := command(r.Python, threads)
		cmd.Stdin, cmd.Stdout = stdin, stdout
		if started, err = spawn(cmd); err != nil {
			return started, &Error{kindMissing, fmt.Sprintf("cannot start Python: %v; name another interpreter with --python", err)}
		}
		return started, nil
	})
	if err != nil {
		return nil, err
	}
	p.explain = Program{Runtime: r}.explainDeath
	if !forked {
		go func() { _ = sendOwnCode(p.requests, "requests") }() // a failure shows as the guest's death
	}
	return p, nil
}

var (
	crashCause = regexp.MustCompile(`(?:Fatal Python error|Windows fatal exception): (.*)`)
	crashFrame = regexp.MustCompile(`File "(.*)", line (\d+)`)
)

// escapedAsPython spells a path as a crash report does.
func escapedAsPython(path string) string {
	var b strings.Builder
	for _, r := range path {
		switch {
		case r >= ' ' && r <= '~':
			b.WriteRune(r)
		case r <= 0xFF:
			fmt.Fprintf(&b, `\x%02x`, r)
		case r <= 0xFFFF:
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			fmt.Fprintf(&b, `\U%08x`, r)
		}
	}
	return b.String()
}

func (p Program) explainDeath(report string, status int, stderr string) *Error {
	var message string
	switch cause := crashCause.FindStringSubmatch(report); {
	case cause != nil:
		var place string
		for _, frame := range crashFrame.FindAllStringSubmatch(report, -1) {
			for path := range p.Sources {
				if place == "" && escapedAsPython(path) == frame[1] {
					place = fmt.Sprintf(" at %s:%s", filepath.Base(path), frame[2])
				}
			}
		}
		message = fmt.Sprintf("crashed%s: %s", place, strings.ToLower(cause[1]))
	case strings.TrimSpace(stderr) != "":
		// A guest gives up its standard error as it starts, so this one never did.
		lines := strings.Split(strings.TrimSpace(stderr), "\n")
		return &Error{kindMissing, text.Plain(fmt.Sprintf("cannot use %s: %s; name another interpreter with --python", p.Python, lines[len(lines)-1]))}
	default:
		message = describeEnd(p.Python, status)
	}
	return &Error{kindLost, text.Plain(message)}
}
