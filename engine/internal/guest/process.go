package guest

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/internal/text"
)

const (
	// mostCrashBytes bounds what is kept of a crash report, and mostStderrBytes holds the tracebacks of a thousand goroutines.
	mostCrashBytes, mostStderrBytes = 32 << 10, 1 << 20
	killSignal                      = 9
)

// child is a running guest, however it was started.
type child struct {
	// group is what to signal: a process id, or a process group's, negated.
	group int
	// end kills it if it still runs. It returns the exit code, or the fatal signal negated, and the end of its standard error.
	end func() (status int, stderr string)
}

// process is the connection to a guest. One goroutine at a time may use it, but any may kill it.
type process struct {
	child
	requests, replies *os.File
	lines             *bufio.Reader
	// explain words a death, from what came in place of a reply and what [child.end] returned.
	explain func(report string, status int, stderr string) *Error
	// working is told that a call is still compiling.
	working func()
	// inGo says that it writes a traceback when it is told to quit.
	inGo   bool
	paused bool
	death  error
}

// request has the verb and the parameters of a method of Guest in requests.py. A Go guest knows some of them.
type request map[string]any

// reply has the fields of all answers.
type reply struct {
	Error   *Error `json:"error"`
	Working bool   `json:"working"`

	Detail  string   `json:"detail"`
	Threads int      `json:"threads"`
	GPUs    []GPU    `json:"gpus"`
	Memory  Memory   `json:"memory"`
	Notes   []string `json:"notes"`
	// Interpreted says that Triton's interpreter is on, which the file itself may have seen to.
	Interpreted bool `json:"interpreted"`
	// OffStream says that calls queue nothing between the device's events.
	OffStream bool `json:"off_stream"`
	Observation
	Inspection json.RawMessage `json:"inspection"`

	// These are a Go guest's.
	Profile        []byte `json:"profile"`
	Allocations    uint64 `json:"allocations"`
	AllocatedBytes uint64 `json:"allocated_bytes"`

	Elapsed     time.Duration `json:"ns"`
	Launch      time.Duration `json:"launch_ns"`
	ThreadTime  time.Duration `json:"thread_ns"`
	ProcessTime time.Duration `json:"process_ns"`
}

// newProcess returns once launch has started one on its ends of the pipes. Its first reply says that it is ready.
func newProcess(launch func(requests, replies *os.File) (child, error)) (*process, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	replies, stdout, err := os.Pipe()
	if err != nil {
		closeAll(stdin, requests)
		return nil, err
	}
	defer closeAll(stdin, stdout)
	// Fd makes the pipes blocking, so that waiting for a sample wakes none of Go's other threads.
	_, _, _, _ = stdin.Fd(), stdout.Fd(), requests.Fd(), replies.Fd()
	p := &process{requests: requests, replies: replies, lines: bufio.NewReader(replies), working: func() {}}
	p.child, err = launch(stdin, stdout)
	if err != nil {
		closeAll(requests, replies)
		return nil, err
	}
	p.end = sync.OnceValues(p.end)
	return p, nil
}

func closeAll(files ...io.Closer) {
	for _, file := range files {
		_ = file.Close() // nothing is buffered
	}
}

func spawn(cmd *exec.Cmd) (child, error) {
	stderr := text.Tail{Keep: mostStderrBytes}
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	if err := cmd.Start(); err != nil {
		return child{}, err
	}
	release := bindToThisProcess(cmd.Process)
	return child{cmd.Process.Pid, func() (int, string) {
		defer release()
		_, _ = cmd.Process.Kill(), cmd.Wait() // the state says more than either error
		return statusOf(cmd.ProcessState), stderr.String()
	}}, nil
}

// load sends the first request once the guest is ready, and leaves its reply for later. It closes a guest that fails.
func (p *process) load(r request) error {
	_, err := p.receive()
	if err == nil {
		err = p.send(r)
	}
	if err != nil {
		p.close()
	}
	return err
}

func (p *process) close() {
	p.end()
	closeAll(p.requests, p.replies)
	p.death = cmp.Or[error](p.death, &Error{kindLost, "the guest is closed"})
}

// pause stops every thread, since the libraries' pools spin for up to 200 ms after a call.
func (p *process) pause() {
	if !p.paused && p.death == nil {
		p.paused = true
		setPaused(p.group, true)
	}
}

func (p *process) ask(r request) (reply, error) {
	if err := p.send(r); err != nil {
		return reply{}, err
	}
	return p.receive()
}

func (p *process) send(r request) error {
	if p.death != nil {
		return p.death
	}
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if p.paused {
		p.paused = false
		setPaused(p.group, false)
	}
	_, _ = p.requests.Write(append(line, '\n')) // if the guest is gone, receive says why
	return nil
}

// receive takes any line that is no reply as part of a crash report.
func (p *process) receive() (reply, error) {
	if p.inGo {
		awaited.Store(p, nil)
		defer awaited.Delete(p)
	}
	var crash []byte
	for p.death == nil {
		line, err := p.lines.ReadBytes('\n')
		var r reply
		switch {
		case err != nil:
			status, stderr := p.end()
			p.death = p.explain(string(crash), status, stderr)
		case json.Unmarshal(line, &r) != nil:
			crash = append(crash, line[:min(len(line), mostCrashBytes-len(crash))]...)
		case r.Working:
			p.working()
		case r.Error == nil:
			return r, nil
		case r.Error.Kind == kindWrong:
			return r, &check.Wrong{Summary: text.Plain(r.Error.Message)}
		default:
			return r, &Error{r.Error.Kind, text.PlainLines(r.Error.Message)}
		}
	}
	return reply{}, p.death
}

// describeEnd words an end that left no report.
func describeEnd(program string, status int) string {
	switch {
	case status == -killSignal:
		return "killed (SIGKILL): by another process, or by the system for lack of memory"
	case status < 0:
		return fmt.Sprintf("killed (signal %d)", -status)
	}
	return fmt.Sprintf("%s exited with %d", program, status)
}
