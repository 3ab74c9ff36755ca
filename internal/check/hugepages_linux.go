package check

import "golang.org/x/sys/unix"

// preferHugePages spares large tensors their TLB misses, as NumPy's allocator
// does. A kernel built without them refuses, and nothing is lost.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
