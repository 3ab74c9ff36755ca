package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

const (
	// repeatSignalTime is how long a further signal counts as the same one: timeout(1)
	// and a closing terminal each send two.
	repeatSignalTime = time.Second
	// readerCheckEvery is how often to check whether the reader has closed the pipe.
	readerCheckEvery = 250 * time.Millisecond
)

var errBrokenPipe = errors.New("the output pipe was closed")

// Interruptible returns a context that ends at Ctrl+C, or when the process is
// told to stop or loses its terminal. Another signal, a second or more later,
// ends the process at once. A broken pipe becomes an error of the write, so
// that [Main] can remove its temporary files.
func Interruptible() context.Context {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, restore := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	context.AfterFunc(ctx, func() { time.AfterFunc(repeatSignalTime, restore) })
	return ctx
}

// pipe is an output that stops the command when its reader closes it.
type pipe struct {
	file *os.File
	stop context.CancelCauseFunc
}

// stopAtBrokenPipe leaves a terminal as it is, since the dashboard needs the file itself.
func stopAtBrokenPipe(w io.Writer, stop context.CancelCauseFunc) io.Writer {
	if file, ok := w.(*os.File); ok && !isTerminal(file) {
		return pipe{file, stop}
	}
	return w
}

func (p pipe) Write(b []byte) (int, error) {
	n, err := p.file.Write(b)
	if isBrokenPipe(err) {
		p.stop(errBrokenPipe)
	}
	return n, err
}

// sameFile reports whether two outputs reach one reader, as they do after 2>&1.
func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) os.FileInfo {
		if p, ok := w.(pipe); ok {
			w = p.file
		}
		file, _ := w.(*os.File)
		info, _ := file.Stat() // nil is the same as nothing
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

// stopWhenPipeCloses polls the pipe, for a command that may not write again and so would see no error.
func stopWhenPipeCloses(ctx context.Context, w io.Writer) {
	p, ok := w.(pipe)
	for ok && !hasNoReader(p.file) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(readerCheckEvery):
		}
	}
	if ok {
		p.stop(errBrokenPipe)
	}
}
