package prebuilt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tensortop/tensortop/internal/text"
)

const (
	// patience is how long a writer is waited for, and pause the time between two looks.
	patience = 5 * time.Second
	pause    = 20 * time.Millisecond
	// quiet is how long a broken file must stay the same to count as finished, since not every writer can be seen.
	quiet = time.Second
	// maxBytes is far above a real kernel's library.
	maxBytes = 2 << 30
)

// ErrBusy says that a library was not finished in the time allowed.
var ErrBusy = errors.New("it is still being written; try again when its build has ended")

// readWhole returns a file that no one had open for writing, that did not change while it was read, and that is complete.
func readWhole(ctx context.Context, path string) (*File, error) {
	var last fs.FileInfo
	var unchangedSince time.Time
	for start := time.Now(); time.Since(start) < patience; {
		data, info, err := readAtRest(path)
		if err != nil && !errors.Is(err, ErrBusy) {
			return nil, err
		}
		if err == nil {
			f, err := parse(path, data)
			switch {
			case err == nil:
				f.Modified = info.ModTime()
				return f, nil
			case !errors.Is(err, errIncomplete):
				return nil, err
			case last == nil || !same(last, info):
				last, unchangedSince = info, time.Now()
			case time.Since(unchangedSince) >= quiet:
				return nil, err
			}
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, ErrBusy
}

func readAtRest(path string) ([]byte, fs.FileInfo, error) {
	before, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil, err
	case !before.Mode().IsRegular():
		return nil, nil, errors.New("it is not a plain file")
	case before.Size() > maxBytes:
		return nil, nil, fmt.Errorf("it is over the limit of %s", text.Bytes(maxBytes))
	}
	file, err := openUnlessWritten(path)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	data := make([]byte, before.Size())
	_, err = io.ReadFull(file, data)
	if after, failed := os.Stat(path); failed != nil || !same(before, after) {
		return nil, nil, ErrBusy
	}
	return data, before, err
}

func same(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
