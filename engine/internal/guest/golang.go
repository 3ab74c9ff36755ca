package guest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu"
)

// GoFiles returns a Go guest's own code as files of a package main, by name. Its function main must call Serve.
func GoFiles() map[string]string {
	files := ownFiles("golang")
	for name, content := range files {
		files[name] = strings.Replace(content, "\npackage golang", "\npackage main", 1)
	}
	return files
}

// GoProgram is a Go kernel that is built with [GoFiles]. It survives a trip through JSON.
type GoProgram struct {
	Executable string `json:"executable"`
	// Files has the names by which the user knows their own, by the paths that tracebacks give. Own is the kernel file's path.
	Files map[string]string `json:"files"`
	Own   string            `json:"own"`
	// Concurrent says that it may start goroutines.
	Concurrent bool `json:"concurrent,omitempty"`
}

// GoExit is the type of the panic that stands in for os.Exit, which would leave no traceback.
const GoExit = "tensortopExit"

// OpenGo is [Open] for a Go kernel.
func OpenGo(program GoProgram, options Options) (*Backend, error) {
	options.Threads = cmp.Or(options.Threads, runtime.GOMAXPROCS(0))
	p, err := newProcess(func(requests, replies *os.File) (child, error) {
		cmd := exec.Command(program.Executable)
		cmd.Env = append(os.Environ(), "GOTRACEBACK=all", "GOMAXPROCS="+strconv.Itoa(options.Threads))
		err := passAsArguments(cmd, requests, replies)
		if err != nil {
			return child{}, err
		}
		return spawn(cmd)
	})
	if err != nil {
		return nil, fmt.Errorf("cannot start the program that Go built; set %s to a folder from which programs may run: %w", text.TempVariable(), err)
	}
	p.explain, p.inGo = program.explainDeath, true
	if err := p.load(request{"verb": "load"}); err != nil {
		return nil, err
	}
	return &Backend{inGo: &program, options: options, process: p}, nil
}

func (p GoProgram) device(loaded reply) tensor.Device {
	device := tensor.Device{Name: cpu.Describe(0).Name, Kind: tensor.CPU, Detail: loaded.Detail, Threads: 1}
	if p.Concurrent {
		device.Threads = loaded.Threads
	}
	return device
}
