//go:build unix

package guest

import (
	"os"
	"os/exec"
	"strconv"
)

// passAsArguments has a child inherit the files, and tells it their numbers.
func passAsArguments(cmd *exec.Cmd, files ...*os.File) error {
	const firstExtra = 3
	for i, file := range files {
		cmd.ExtraFiles, cmd.Args = append(cmd.ExtraFiles, file), append(cmd.Args, strconv.Itoa(firstExtra+i))
	}
	return nil
}
