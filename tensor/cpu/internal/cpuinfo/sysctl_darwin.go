package cpuinfo

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// sysctl returns a number of 32 or 64 bits, or 0 if this Mac has none of that name.
func sysctl(name string) int {
	raw, _ := unix.SysctlRaw(name)
	var value [8]byte
	copy(value[:], raw)
	return int(binary.LittleEndian.Uint64(value[:]))
}
