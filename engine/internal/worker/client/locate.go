package client

import (
	"encoding/json"
	"runtime"
	"strings"
	"time"

	"github.com/tensortop/tensortop/engine/internal/guest"
	"github.com/tensortop/tensortop/engine/internal/worker/protocol"
)

// locateAllowance is for a Go guest to write its traceback.
const locateAllowance = 5 * time.Second

// locate adds to a hang the line that a Go kernel is at. The worker is of no use afterwards.
func (w *Worker) locate(fault *protocol.Fault) {
	if !w.hasGo || fault.Cause != protocol.Hung || runtime.GOOS == "windows" {
		return
	}
	go func() { _ = json.NewEncoder(w.link.in).Encode(protocol.Request{Verb: protocol.Locate}) }() // closing the worker ends it
	defer time.AfterFunc(locateAllowance, w.Close).Stop()
	for reply := range w.replies {
		if reply.Fault == nil {
			continue // such as the notice that the call is over
		}
		if _, place, found := strings.Cut(reply.Fault.Message, guest.LocatedAt); found {
			fault.Message = strings.Replace(fault.Message, "hung:", "hung at "+place+":", 1)
		}
		return
	}
}
