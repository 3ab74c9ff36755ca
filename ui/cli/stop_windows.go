package cli

import "os"

// hasNoReader cannot tell here; the next write fails instead.
func hasNoReader(*os.File) bool { return false }
