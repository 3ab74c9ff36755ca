package toolkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrNoNVCC says that no nvcc was found, or none that is old enough.
var ErrNoNVCC = errors.New("nvcc was not found")

// NVCC is an installed nvcc.
type NVCC struct {
	// Command is the program, with any words that $CUDACXX gives it.
	Command []string
	// Version is such as "12.0".
	Version string
}

var release = regexp.MustCompile(`release ((\d+)\.\d+)`)

// FindNVCC returns the one that $CUDACXX names, or else the first of [Programs] up to a major version.
func FindNVCC(ctx context.Context, newest int) (NVCC, error) {
	var commands [][]string
	if chosen := strings.TrimSpace(os.Getenv("CUDACXX")); chosen != "" {
		commands = [][]string{{chosen}, strings.Fields(chosen)}
	} else {
		for _, path := range Programs("nvcc", "") {
			commands = append(commands, []string{path})
		}
	}
	missing := ErrNoNVCC
	for _, command := range commands {
		path, err := exec.LookPath(command[0])
		if err == nil {
			path, err = filepath.Abs(path)
		}
		if err != nil {
			missing = fmt.Errorf("%w where $CUDACXX says", ErrNoNVCC)
			continue
		}
		found := NVCC{Command: append([]string{path}, command[1:]...)}
		match := release.FindStringSubmatch(found.ask(ctx, "--version"))
		if match == nil {
			continue
		}
		if major, _ := strconv.Atoi(match[2]); major > newest {
			missing = fmt.Errorf("%w in version %d or older, as this driver and card need (%s is %s)", ErrNoNVCC, newest, path, match[1])
			continue
		}
		found.Version = match[1]
		return found, nil
	}
	return NVCC{}, missing
}

// Cmd returns the command that runs it with more arguments.
func (n NVCC) Cmd(ctx context.Context, arguments ...string) *exec.Cmd {
	return exec.CommandContext(ctx, n.Command[0], slices.Concat(n.Command[1:], arguments)...)
}

// CheckPaths refuses a path that nvcc would not keep as text. It starts its
// passes through a shell, with each path between double quotes and little escaped.
func CheckPaths(paths ...string) error {
	for _, path := range paths {
		if found := shellSyntax.FindString(path); found != "" {
			return fmt.Errorf("nvcc cannot take a path with %s in it; rename or move %s", found, path)
		}
	}
	return nil
}

var shellSyntax = regexp.MustCompile("[`\"]|\\$[({]")

// ask returns what nvcc prints. If it fails, the answer is simply not there.
func (n NVCC) ask(ctx context.Context, arguments ...string) string {
	output, _ := n.Cmd(ctx, arguments...).CombinedOutput()
	return string(output)
}

var virtualArchitecture = regexp.MustCompile(`\bcompute_(\d+)\b`)

func capabilitiesIn(output string) (capabilities []int) {
	for _, match := range virtualArchitecture.FindAllStringSubmatch(output, -1) {
		capability, _ := strconv.Atoi(match[1]) // the pattern admits only digits
		capabilities = append(capabilities, capability)
	}
	return capabilities
}

// Capabilities lists the compute capabilities that it builds for.
func (n NVCC) Capabilities(ctx context.Context) []int {
	return capabilitiesIn(n.ask(ctx, "--list-gpu-arch"))
}

// Native lists those that -arch=native stands for on this machine. The driver is loaded in nvcc's process, not in ours.
func (n NVCC) Native(ctx context.Context) []int {
	capabilities := capabilitiesIn(n.ask(ctx, "--dryrun", "-arch=native", "-c", "native.cu"))
	slices.Sort(capabilities)
	return slices.Compact(capabilities)
}
