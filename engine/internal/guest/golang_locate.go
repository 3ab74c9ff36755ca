package guest

import "sync"

// awaited has the Go guests whose answers this process is waiting for.
var awaited sync.Map

// LocatedAt starts the error of a call that [Locate] has ended. The place follows it.
const LocatedAt = "it was at "

// Locate ends a Go kernel's call that does not return, and has its error say where it was.
// Any goroutine may call it. It does nothing on Windows.
func Locate() {
	for p := range awaited.Range {
		quit(p.(*process).group)
	}
}
