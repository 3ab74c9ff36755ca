package metal

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/metaltest"
)

const mistakeVariable = "TENSORTOP_TEST_METAL_MISTAKE"

// onAnotherThread relies on the caller's pool to keep its goroutine on its own thread.
func onAnotherThread(f func()) {
	done := make(chan bool)
	go func() {
		runtime.LockOSThread()
		f()
		close(done)
	}()
	<-done
}

// mistakes are keyed by what the stand-in must say. Each starts inside a pool, with a launch just encoded.
var mistakes = map[string]func(l *launch){
	"":                                     func(*launch) {},
	"MTLDevice has no selector maxLength":  func(l *launch) { l.send(l.handle, "maxLength") },
	"MTLCommandQueue has no selector name": func(l *launch) { l.send(l.queue, "name") },
	"no such class: MTLOptions":            func(l *launch) { l.class("MTLOptions") },
	"expected MTLBuffer, and got":          func(l *launch) { l.send(l.encoder, "setBuffer:offset:atIndex:", l.queue, 0, 0) },
	"leaked: MTLCompileOptions":            func(l *launch) { l.send(l.class("MTLCompileOptions"), "new") },
	"leaked: MTLCommandBuffer":             func(l *launch) { l.send(l.send(l.queue, "commandBuffer"), "retain") },
	"released too often: NSString":         func(l *launch) { l.release(l.nsString("not owned")) },
	"sent to a released object":            func(l *launch) { l.release(l.state); l.release(l.state); l.release(l.state) },
	"with no pool on this thread":          func(l *launch) { onAnotherThread(func() { l.send(l.handle, "name") }) },
	"drained on another thread":            func(l *launch) { pool := l.pushPool(); onAnotherThread(func() { l.popPool(pool) }) },
	"encoder was used on another thread":   func(l *launch) { onAnotherThread(func() { l.pushPool(); _ = l.Enqueue() }) },
	"needs macOS 16":                       func(l *launch) { l.newCompileOptions(options{language: language{4, 0, 16}}) },
	"cannot have a length of 0":            func(l *launch) { l.send(l.handle, "newBufferWithLength:options:", 0, 0) },
	"setBytes takes 1 to 4096":             func(l *launch) { l.send(l.encoder, "setBytes:length:atIndex:", dynlib.Address(l), 4097, 1) },
	"index is above 30":                    func(l *launch) { l.send(l.encoder, "setBytes:length:atIndex:", dynlib.Address(l), 4, 31) },
	"no multiple of 16":                    func(l *launch) { l.send(l.encoder, "setThreadgroupMemoryLength:atIndex:", 8, 0) },
	"committed before endEncoding":         func(l *launch) { l.send(l.commands, "commit") },
	"would never end":                      func(l *launch) { l.send(l.commands, "waitUntilCompleted") },
	"released without endEncoding":         func(l *launch) { l.commands, l.encoder = 0, 0 },
	"above maxTotalThreadsPerThreadgroup":  func(l *launch) { l.block[0] *= 2; _ = l.Enqueue() },
	"a size of 0":                          func(l *launch) { l.grid[1] = 0; _ = l.Enqueue() },
	"too few bytes are bound to wide":      func(l *launch) { l.args[1].Size, l.bound = 4, nil; _ = l.Enqueue() },
	"misaligned offset is bound to y":      func(l *launch) { l.args[0].Offset, l.bound = 1, nil; _ = l.Enqueue() },
	"bytes are bound to y, which may be":   func(l *launch) { l.args[0].IsBuffer, l.bound = false, nil; _ = l.Enqueue() },
	"nothing is bound to small": func(l *launch) {
		_ = l.Run(driver.Work{}, 0)
		l.args = l.args[:2]
		_ = l.Enqueue()
	},
	"never waited for": func(l *launch) {
		l.send(l.encoder, "endEncoding")
		l.send(l.commands, "commit")
		l.commands, l.encoder = 0, 0
	},
}

func check[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func makeMistake(mistake func(*launch)) error {
	d := check(check(Load()).Open(0)).(*device)
	source := kernels.SelfTest()
	module, y := check(d.Builtin(source)), check(d.Alloc(4096, 0))
	geometry := driver.Geometry{Grid: [3]int{1, 1, 1}, Block: [3]int{source.Threads, 1, 1}}
	l := check(module.Bind(source.Name, geometry, []driver.Value{check(y.Argument(0)), {Size: 8}, {Size: 4}})).(*launch)
	err := d.Run(driver.Work{Enqueue: func() error {
		defer mistake(l)
		return l.Enqueue()
	}}, 1)
	return cmp.Or(err, y.Free(), module.Close(), d.Close())
}

func TestTheStandInCatchesPlantedMistakes(t *testing.T) {
	if words, isChild := os.LookupEnv(mistakeVariable); isChild {
		if err := makeMistake(mistakes[words]); err != nil {
			t.Fatal(err)
		}
		return
	}
	for words := range mistakes {
		child := exec.Command(os.Args[0], "-test.run="+t.Name())
		child.Env = append(os.Environ(), mistakeVariable+"="+words, "LD_LIBRARY_PATH="+metaltest.Fake(t))
		output, err := child.CombinedOutput()
		caught := strings.HasPrefix(string(output), "metaltest: ") && strings.Contains(string(output), words)
		if planted := words != ""; caught != planted || (err != nil) != planted {
			t.Errorf("want %q, got %v:\n%s", words, err, output)
		}
	}
}
