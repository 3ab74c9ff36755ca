package text

import "runtime"

// TempVariable names the environment variable that moves the temporary folder, for advice.
func TempVariable() string {
	if runtime.GOOS == "windows" {
		return "TMP"
	}
	return "TMPDIR"
}
