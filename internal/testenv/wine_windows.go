//go:build wine

package testenv

import _ "unsafe" // for go:linkname

// Wine 8 lacks the call by which os.RemoveAll deletes, and refuses it with a status that Go does not
// expect. This has Go delete as on an older Windows. It needs -ldflags=-checklinkname=0.
//
//go:linkname deleteAsOnOldWindows internal/syscall/windows.TestDeleteatFallback
var deleteAsOnOldWindows bool

func init() { deleteAsOnOldWindows = true }
