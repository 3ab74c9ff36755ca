package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
	"github.com/tensortop/tensortop/internal/text"
)

// exitAllowance is for a killed worker to give back its memory and its devices.
const exitAllowance = 30 * time.Second

// ProgramServes records that this program's main begins by serving as a worker
// when asked to. Starting any other would run its main again, and again from there.
var ProgramServes atomic.Bool

// link is the parent's end of a worker, in a child process or in this one.
type link struct {
	in  io.WriteCloser
	out io.ReadCloser
	pid int
	// end stops the worker if it still runs, and says how it ended.
	end func() *protocol.Fault
}

// startProcess starts the worker through the wrapper's command, if there is one.
func startProcess(label, folder string, wrapper []string) (*link, error) {
	if !ProgramServes.Load() {
		return nil, errors.New("this program cannot start workers: call engine.ServeWorker first thing in main or TestMain")
	}
	binary, err := ownBinary()
	if err != nil {
		return nil, err
	}
	if len(wrapper) > 0 {
		binary = strings.Replace(binary, "/proc/self/", fmt.Sprintf("/proc/%d/", os.Getpid()), 1)
	}
	command := append(slices.Clip(wrapper), binary, "worker", label) // the last two are for people reading ps
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = folder
	cmd.Env = append(cmd.Environ(), protocol.WorkerVariable+"=1")
	stderr := &text.Tail{Keep: keptStderr}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	killGroup, err := startInGroup(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	noteStart(cmd)
	return &link{in, out, cmd.Process.Pid, func() *protocol.Fault {
		killGroup()
		return awaitDeath(cmd, stderr, len(wrapper) > 0)
	}}, nil
}

// awaitDeath says how a worker ended, once it has been killed. One that is stuck
// inside a driver outlives even that, and is left behind.
func awaitDeath(cmd *exec.Cmd, stderr *text.Tail, wrapped bool) *protocol.Fault {
	exited := make(chan error, 1)
	go func() { exited <- wait(cmd) }()
	select {
	case <-exited: // the state says more than the error
		// The exit code is then the wrapper's, which says why in its own words.
		if words := strings.TrimSpace(stderr.String()); wrapped && words != "" && cmd.ProcessState != nil && cmd.ProcessState.ExitCode() == 1 {
			return &protocol.Fault{Cause: protocol.Died, Message: words[strings.LastIndex(words, "\n")+1:]}
		}
		if cmd.ProcessState != nil {
			return diagnoseDeath(cmd.ProcessState, stderr.String())
		}
	case <-time.After(exitAllowance):
	}
	return &protocol.Fault{Cause: protocol.Died, Message: "the worker stopped answering, and its end could not be confirmed"}
}

// ownBinary returns this program's path. On Linux it still works after a rebuild has replaced the file.
func ownBinary() (string, error) {
	const running = "/proc/self/exe"
	path, err := os.Executable()
	if self, selfErr := os.Stat(running); selfErr == nil && runtime.GOOS == "linux" {
		if onDisk, err := os.Stat(path); err != nil || !os.SameFile(self, onDisk) {
			return running, nil
		}
	}
	return path, err
}

func startInProcess(serve func(context.Context, io.Reader, io.Writer)) *link {
	requests, in := io.Pipe()
	out, replies := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	go serve(ctx, requests, replies)
	return &link{in, out, 0, func() *protocol.Fault {
		cancel()
		_, _ = in.Close(), out.Close() // closing an io.Pipe cannot fail
		return &protocol.Fault{Cause: protocol.Died, Message: "stopped"}
	}}
}
