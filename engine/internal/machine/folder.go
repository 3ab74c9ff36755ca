package machine

import (
	"os"
	"path/filepath"

	"github.com/adrg/xdg"
)

// DataFolder is where tensortop keeps one kind of the user's data, or "" if there is no home folder.
func DataFolder(kind string) string {
	data := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(data) {
		if _, err := os.UserHomeDir(); err != nil {
			return ""
		}
		data = xdg.DataHome
	}
	return filepath.Join(data, "tensortop", kind)
}
