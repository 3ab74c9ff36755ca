//go:build unix

package worker

import (
	"syscall"
	"testing"
	"time"
)

func TestADeathIsNamed(t *testing.T) {
	for signal, words := range map[syscall.Signal]string{syscall.SIGKILL: "killed (SIGKILL)", syscall.SIGABRT: "aborted", syscall.SIGTERM: "killed (SIGTERM)"} {
		w := loaded(t, Builtin("go"), time.Minute)
		if err := syscall.Kill(w.PID(), signal); err != nil {
			t.Fatal(err)
		}
		<-w.replies // closes when the process has gone
		wantFault(t, w, Request{Verb: Check}, Died, words)
	}
}

func TestAResumeIsNoticedOnce(t *testing.T) {
	d := newStopDetector()
	defer d.close()
	stopped := d.watch()
	if err := syscall.Kill(syscall.Getpid(), syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	for len(d.resumed) == 0 {
		time.Sleep(time.Millisecond)
	}
	if first, second := stopped(), d.watch()(); !first || second {
		t.Errorf("the turn with the signal reported %v, and the next %v", first, second)
	}
}
