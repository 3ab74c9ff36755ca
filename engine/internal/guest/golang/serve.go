//go:build go1.21

// Package golang is a Go guest's own code. It is embedded, and built with the user's kernel by the
// user's Go, so it uses only the standard library of Go 1.21. The build constraints say so to a
// module that asks for an older language. Start with [Serve].
package golang

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
)

// mostStackBytes ends an endless recursion soon. Go's own limit takes so long to reach that it looks like a hang.
const mostStackBytes = 64 << 20

// Bind is the function that is added to a kernel's file. It takes the buffers as slices, and returns what makes the calls.
type Bind = func(buffers []any, sizes []int, threads int) (run func(calls int, seed uint32), setUp func(seed uint32))

// request has the fields of all requests.
type request struct {
	Verb   string `json:"verb"`
	Kernel int    `json:"kernel"`
	Call   call   `json:"call"`
	Calls  int    `json:"calls"`
	Rate   int    `json:"rate"`
	Seed   uint64 `json:"seed"`
}

type reply map[string]any

type guest struct {
	inspector
	bind    Bind
	kernels map[int]*kernel
}

// Serve answers its worker until that is gone. The program's two arguments are the
// pipes, so that nothing the user's code prints or reads, even as it starts, can touch them.
func Serve(bind Bind) {
	debug.SetMaxStack(mostStackBytes)
	requests, replies := json.NewDecoder(inherited(1)), json.NewEncoder(inherited(2))
	g := &guest{bind: bind, kernels: map[int]*kernel{}}
	for answer := (reply{}); replies.Encode(answer) == nil; {
		var r request
		if requests.Decode(&r) != nil {
			return
		}
		answer = g.answer(r)
	}
}

func inherited(argument int) *os.File {
	handle, err := strconv.ParseUint(os.Args[argument], 10, 64)
	if err != nil {
		panic(err)
	}
	return os.NewFile(uintptr(handle), "worker")
}

func (g *guest) answer(r request) reply {
	k := g.kernels[r.Kernel]
	switch r.Verb {
	case "load":
		return reply{"detail": runtime.Version(), "threads": runtime.GOMAXPROCS(0)}
	case "prepare":
		k, err := newKernel(g.bind, r.Call)
		if err != nil {
			return failure("memory", err)
		}
		g.kernels[r.Kernel] = k
	case "run":
		return k.time(r.Calls, uint32(r.Seed))
	case "set_up":
		k.setUp(uint32(r.Seed))
	case "refill":
		k.refill()
	case "upload":
		k.returned = false
	case "download":
		if k.stillWriting() {
			return failure("wrong", "still writing after it returned: the output changed once the call was over; wait for every goroutine before returning")
		}
	case "start_profile":
		return g.startProfile(r.Rate)
	case "stop_profile":
		return g.stopProfile()
	case "count_allocations":
		return countAllocations(func() { k.run(r.Calls, uint32(r.Seed)) })
	case "close":
		k.close()
		delete(g.kernels, r.Kernel)
	default:
		return failure("lost", "a Go guest cannot "+r.Verb)
	}
	return reply{}
}

// failure takes one of the kinds of guest.Error.
func failure(kind string, message any) reply {
	return reply{"error": reply{"kind": kind, "message": fmt.Sprint(message)}}
}
