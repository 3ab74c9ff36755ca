package prebuilt

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// leaseless are the file systems that refuse a lease even when no one is writing.
var leaseless = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}

// openUnlessWritten asks for a read lease, which Linux refuses while any process has the file open or
// mapped for writing. Nothing else shows a linker that sets the size first, and then fills the file in.
func openUnlessWritten(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil || slices.Contains(leaseless, uint32(system.Type)) {
		return file, nil
	}
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK); errors.Is(err, unix.EAGAIN) {
		return nil, errors.Join(ErrBusy, file.Close())
	}
	// It is given back at once, so that no build waits for us. Another user's file gives none.
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	return file, nil
}
