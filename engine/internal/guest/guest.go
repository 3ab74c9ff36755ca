// Package guest runs Python and Go kernels in a process of their own, behind [tensor.Backend].
// The guest only makes and times calls; checking and statistics stay in the worker.
//
// In the parent, [FindPython], and [Runtime.Prepare] to have its imports ready. In a worker,
// [Open] the [Program]. The guest's own code is the folder python, which is embedded.
// A Go kernel is built with [GoFiles], from the folder golang, and opened with [OpenGo].
package guest

import (
	"embed"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tensortop/tensortop/tensor"
)

// The array libraries, by their modules' names.
const (
	NumPy = "numpy"
	Torch = "torch"
)

//go:embed python/*.py golang/*.go
var ownCode embed.FS

// ownFiles returns the text of each file in a folder of ownCode, by name.
func ownFiles(folder string) map[string]string {
	files := map[string]string{}
	entries, _ := ownCode.ReadDir(folder) // what is embedded can be read
	for _, entry := range entries {
		content, _ := ownCode.ReadFile(folder + "/" + entry.Name())
		files[entry.Name()] = strings.ReplaceAll(string(content), "\r\n", "\n")
	}
	return files
}

// Runtime is an interpreter, and what a guest needs from it. It survives a trip through JSON.
type Runtime struct {
	Python string `json:"python"`
	// Library makes the arrays. Modules are worth importing ahead, and include it.
	Library string   `json:"library"`
	Modules []string `json:"modules"`
	// GPU is nil for the CPU.
	GPU *GPU `json:"gpu,omitempty"`
	// Server is the socket of a fork server. With none, or one that is gone, a guest starts afresh.
	Server string `json:"server,omitempty"`
}

// GPU is a device that PyTorch drives.
type GPU struct {
	// Backend is a name such as "torch-gpu:0", and TorchName one such as "cuda:0".
	Backend   string        `json:"backend"`
	TorchName string        `json:"torch_name"`
	Device    tensor.Device `json:"device"`
}

// Program is one version of a file.
type Program struct {
	Runtime
	// Path is the file's. With none, calls can use only the libraries.
	Path string `json:"path,omitempty"`
	// ProblemPath is the file that states a [Problem]. It may be Path.
	ProblemPath string `json:"problem_path,omitempty"`
	// Sources has the text of the file and of its own modules, by absolute path.
	Sources map[string]string `json:"sources,omitempty"`
	// Values are set as globals before the file runs.
	Values map[string]string `json:"values,omitempty"`
	// Folder is where it runs, and where its compilers write.
	Folder string `json:"folder,omitempty"`
	// BuildsExtension says that it compiles C++ or CUDA as it is imported.
	BuildsExtension bool `json:"builds_extension,omitempty"`
}

// Call says how to run one case.
type Call struct {
	// Lines are Python; a Go program has its calls built in. The last gives the outputs that are not passed.
	Lines []string
	// Setup, if set, is a statement that runs untimed whenever the guest switches to this case.
	Setup string
	// Place is the directive's, such as "k.py:3".
	Place string
	// Names has one for each operand, and Passed says which of them the lines use.
	Names   []string
	Passed  []bool
	Sizes   []tensor.Size
	Scratch []tensor.Operand
	// Fills is empty, or has for each scratch buffer the element that it is set to before a call, if any.
	Fills [][]byte
	// SetupLines are those of setup directives. A Go program has them built in, and needs only to know of them.
	SetupLines []string
	// Reference lets the outputs be of any type.
	Reference bool
	// Problem, if set, takes the place of the lines.
	Problem *Problem
}

// Problem is a call by the convention of KernelBench or GPU MODE; see problems.py.
type Problem struct {
	Kind      string          `json:"kind"`
	Arguments json.RawMessage `json:"arguments"`
	// Inputs has each input operand's place among the tensors that the problem draws.
	Inputs []int `json:"inputs"`
}

// Error is an exception in a guest, or its death. Its message gives the user's own line, where there is one.
type Error struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// The kinds of error.
const (
	kindSource  = "source"
	kindMissing = "missing"
	kindWrong   = "wrong"
	kindMemory  = "memory"
	kindLost    = "lost"
)

func (e *Error) Error() string { return e.Message }

// Unwrap tells a worker to give up the case, or to restart.
func (e *Error) Unwrap() error {
	return map[string]error{kindMemory: tensor.ErrOutOfMemory, kindLost: tensor.ErrDeviceLost}[e.Kind]
}

// IsMissing reports whether err is the lack of an interpreter or a module.
func IsMissing(err error) bool { return isKind(err, kindMissing) }

// InSource reports whether err is an exception, whose message starts with its place.
func InSource(err error) bool { return isKind(err, kindSource) }

func isKind(err error, kind string) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Kind == kind
}
