package gpu

import (
	"bytes"
	"encoding/binary"

	"github.com/tensortop/tensortop/gpu/internal/driver"
)

// RunSetup makes the launches that are marked as Setup, and waits.
func (k *kernel) RunSetup() error {
	return k.backend.device.Run(driver.Work{Enqueue: func() error { return enqueue(k.setups) }}, 1)
}

// RunOnHost calls a host function as [Backend.PrepareHost] does, once, and waits.
func (k *kernel) RunOnHost(call func(pointers []uintptr) error) error {
	return k.backend.device.Run(k.hostWork(call), 1)
}

// FillScratch sets every element of a scratch buffer, and waits. An element has 1, 2, 4 or 8 bytes.
func (k *kernel) FillScratch(index int, element []byte) error {
	buf, words := k.scratch[index], bytes.Repeat(element, 8/len(element))
	if bytes.Equal(words[:4], words[4:]) {
		return buf.Fill(0, buf.bytes, binary.NativeEndian.Uint32(words))
	}
	// A device fills memory only by words.
	const pieceBytes = 1 << 20
	piece := bytes.Repeat(element, int(min(buf.bytes, pieceBytes))/len(element))
	for at := int64(0); at < buf.bytes; at += pieceBytes {
		if err := buf.Write(at, piece[:min(pieceBytes, buf.bytes-at)]); err != nil {
			return err
		}
	}
	return nil
}
