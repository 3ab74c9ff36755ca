package guest

import (
	"os"

	"github.com/tensortop/tensortop/engine/internal/winjob"
)

// setPaused does nothing: Windows has no documented way to stop a process.
func setPaused(int, bool) {}

// quit does nothing: Windows has no such signal.
func quit(int) {}

func bindToThisProcess(p *os.Process) (release func()) { return winjob.Bind(p) }

func statusOf(state *os.ProcessState) int { return state.ExitCode() }
