// Package protocol defines the messages between a parent and its worker: one JSON
// object a line. The parent sends a [Request], and reads notices and then one [Reply].
package protocol

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/internal/measure"
	"github.com/tensortop/tensortop/internal/check"
	"github.com/tensortop/tensortop/tensor"
)

// maxMessageBytes is far above a full turn of samples, or a kernel's source.
const maxMessageBytes = 32 << 20

// WorkerVariable is set in the environment of a child process that should serve.
const WorkerVariable = "TENSORTOP_WORKER"

// Verb says what a request asks for.
type Verb string

// The verbs, in the order in which they are used.
const (
	// List finds the devices of a family. It needs no Open.
	List Verb = "list"
	Open Verb = "open"
	// Load allocates and compiles a case, and keeps it under its CaseID.
	Load Verb = "load"
	// Check verifies a loaded case's output, and must pass before any Turn.
	Check Verb = "check"
	Turn  Verb = "turn"
	// Finish verifies a loaded case's output a last time.
	Finish Verb = "finish"
	Unload Verb = "unload"
	// Trial checks one of a case's awkward shapes or inputs, and keeps nothing.
	Trial Verb = "trial"
	// Vary checks a case on other inputs than it states, and keeps nothing.
	Vary Verb = "vary"
	// Roof measures the device's peak rates for about a Budget. It is asked again, with any
	// other requests between, until a reply holds the roof.
	Roof Verb = "roof"
)

// Spec tells a worker what to open.
type Spec struct {
	Backend string `json:"backend"`
	Threads int    `json:"threads"`
	// Artifact, if set, is a kernel file to open; Backend is then its device, or empty.
	Artifact *kernelfile.Artifact `json:"artifact,omitempty"`
}

// Request is a message to a worker. Each verb reads only its own fields.
type Request struct {
	Verb   Verb      `json:"verb"`
	Family string    `json:"family,omitempty"`
	Spec   *Spec     `json:"spec,omitempty"`
	Race   *RaceSpec `json:"race,omitempty"`
	// CaseID is the parent's number for a loaded case.
	CaseID int `json:"case_id,omitempty"`

	Op       string           `json:"op,omitempty"`
	Shape    tensor.Shape     `json:"shape,omitempty"`
	DType    tensor.DType     `json:"dtype,omitempty"`
	Mix      []tensor.DType   `json:"mix,omitempty"`
	Seed     uint64           `json:"seed,omitempty"`
	Settings measure.Settings `json:"settings,omitzero"`
	// Inputs and Output are the paths of the user's own data.
	Inputs []string `json:"inputs,omitempty"`
	Output string   `json:"output,omitempty"`
	// SkipAbove, if set, leaves a case unloaded when a call is predicted to take longer.
	SkipAbove time.Duration `json:"skip_above_ns,omitempty"`

	Budget time.Duration `json:"budget_ns,omitempty"`
	Limit  int           `json:"limit,omitempty"`
	// SkipWarmup gives up what is left of the warm-up.
	SkipWarmup bool `json:"skip_warmup,omitempty"`
	// Sampling is for a Profile.
	Sampling sampling.Options `json:"sampling,omitzero"`
	// Trial indexes the case's [check.Trials].
	Trial     int             `json:"trial,omitempty"`
	Variation check.Variation `json:"variation,omitzero"`
	// Aligned places a trial's buffers as timed ones are, not against a protected page.
	Aligned bool `json:"aligned,omitempty"`
	// OneCore asks for the roof of one of the CPU's cores.
	OneCore bool `json:"one_core,omitempty"`
}

// Reply is a message from a worker: a notice, or the answer that ends a request.
type Reply struct {
	// Calling marks a notice, and says whether a kernel is now running.
	Calling *bool  `json:"calling,omitempty"`
	Fault   *Fault `json:"fault,omitempty"`

	Devices []tensor.Availability `json:"devices,omitempty"`
	Device  tensor.Device         `json:"device,omitzero"`
	// Estimate is the predicted time of a call. A notice may carry it too.
	Estimate time.Duration `json:"estimate_ns,omitempty"`
	Skipped  bool          `json:"skipped,omitempty"`
	// CodePath is that of a loaded case's kernel.
	CodePath string `json:"code_path,omitempty"`
	// Accuracy and Subnormal are what a check found; see [check.Harness].
	Accuracy  *check.Accuracy `json:"accuracy,omitempty"`
	Subnormal bool            `json:"subnormal,omitempty"`
	// Reserved is the bytes held for the case; Usage is the whole worker's.
	Reserved  int64             `json:"reserved_bytes,omitempty"`
	Usage     *Usage            `json:"usage,omitempty"`
	Turn      measure.Turn      `json:"turn,omitzero"`
	Profile   *sampling.Profile `json:"profile,omitempty"`
	Telemetry *tensor.Telemetry `json:"telemetry,omitempty"`
	Roof      *tensor.Roof      `json:"roof,omitempty"`
	Process   ProcessReport     `json:"process,omitzero"`
	Race      RaceReply         `json:"race,omitzero"`

	Inspection *Inspection `json:"inspection,omitempty"`
}

// Usage is a worker's memory for tensors, in bytes.
type Usage struct {
	Allocated int64 `json:"allocated_bytes"`
	Reserved  int64 `json:"reserved_bytes"`
	Peak      int64 `json:"peak_bytes"`
}

// Cause classifies faults by what the parent should do about them.
type Cause string

// The causes of faults. After the last three the worker is gone.
const (
	Unsupported Cause = "unsupported"
	NoMemory    Cause = "no-memory"
	Wrong       Cause = "wrong"
	Failed      Cause = "failed"
	Lost        Cause = "lost"
	Died        Cause = "died"
	Hung        Cause = "hung"
)

// Fault is why a request did not succeed.
type Fault struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
	// Misaligned marks a crash that an aligned vector access to an unaligned address may have caused.
	Misaligned bool `json:"misaligned,omitempty"`
	// InSource marks a mistake in a kernel's source. As with a compiler's, its message gives the place.
	InSource bool `json:"in_source,omitempty"`
}

func (f *Fault) Error() string { return f.Message }

// FaultOf classifies any error as a fault.
func FaultOf(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	cause := Failed
	switch {
	case errors.Is(err, tensor.ErrDeviceLost):
		cause = Lost
	case check.IsWrong(err):
		cause = Wrong
	case errors.Is(err, tensor.ErrOutOfMemory):
		cause = NoMemory
	case errors.Is(err, tensor.ErrUnsupported):
		cause = Unsupported
	}
	mistake, ok := errors.AsType[*kernelfile.Error](err)
	return &Fault{Cause: cause, Message: err.Error(), InSource: ok && mistake.Kind != kernelfile.NoCompiler || guest.InSource(err)}
}

// ReadMessages hands each line of r to receive, until r ends or receive returns false.
func ReadMessages[T any](r io.Reader, receive func(T) bool) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), maxMessageBytes)
	for lines.Scan() {
		var message T
		if err := json.Unmarshal(lines.Bytes(), &message); err != nil {
			return fmt.Errorf("a message was garbled: %w", err)
		}
		if !receive(message) {
			break
		}
	}
	return lines.Err()
}
