package worker

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

// workerVariable is set in the environment of a child that should serve.
const workerVariable = "TENSORTOP_WORKER"

// canServe records that this program calls Serve. Starting one that does not
// would run its main again, and again from there.
var canServe atomic.Bool

// Serve returns at once, unless this process was started as a worker. Then it
// answers the parent and exits when its input ends.
func Serve() {
	canServe.Store(true)
	if os.Getenv(workerVariable) == "" {
		return
	}
	_ = os.Unsetenv(workerVariable) // fails only on a malformed name
	in, out, err := takeStandardStreams()
	if err != nil {
		fmt.Fprintln(os.Stderr, "cannot take over the standard streams:", err)
		os.Exit(1)
	}
	serve(in, out, nil, exitWithGroup)
}

// link is the parent's end of a worker, in a child process or in this one.
type link struct {
	in  io.WriteCloser
	out io.ReadCloser
	pid int
	// end stops the worker if it still runs, and says how it ended.
	end func() string
}

func startProcess(label string) (*link, error) {
	if !canServe.Load() {
		return nil, errors.New("this program cannot start workers: call engine.ServeWorker first thing in main or TestMain")
	}
	binary, err := ownBinary()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(binary, "worker", label) // the arguments are for people reading ps
	cmd.Env = append(os.Environ(), workerVariable+"=1")
	stderr := new(lastWords)
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	ownGroup(cmd)
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("cannot start a worker: %w", err)
	}
	return &link{in, out, cmd.Process.Pid, func() string {
		killGroup(cmd.Process)
		_ = cmd.Wait() // the state says more
		return describeDeath(cmd.ProcessState, stderr.String())
	}}, nil
}

// ownBinary survives a rebuild on Linux, where the running program stays reachable.
func ownBinary() (string, error) {
	const running = "/proc/self/exe"
	path, err := os.Executable()
	if self, selfErr := os.Stat(running); selfErr == nil {
		if onDisk, err := os.Stat(path); err != nil || !os.SameFile(self, onDisk) {
			return running, nil
		}
	}
	return path, err
}

func startInProcess(local *subject) *link {
	requests, in := io.Pipe()
	out, replies := io.Pipe()
	go serve(requests, replies, local, func() {})
	return &link{in, out, 0, func() string {
		_, _ = in.Close(), out.Close() // closing an io.Pipe cannot fail
		return "stopped"
	}}
}
