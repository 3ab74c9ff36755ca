//go:build !linux && !windows

package prebuilt

import "os"

// openUnlessWritten cannot see a writer here. Apple's linker and LLVM's rename a finished file into place.
func openUnlessWritten(path string) (*os.File, error) { return os.Open(path) }
