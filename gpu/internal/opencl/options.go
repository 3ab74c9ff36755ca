package opencl

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
)

func (d *device) userText(s driver.Source) string {
	if d.nvidiaCompiler && strings.Contains(s.Text, "include") {
		// NVIDIA's cache of builds looks at this text alone, and would miss a changed header.
		return "// " + rand.Text() + "\n" + s.WithMacros()
	}
	return s.WithMacros()
}

func (d *device) userOptions(dirs, flags []string) string {
	options := []string{"-cl-kernel-arg-info"}
	if d.nvidiaCompiler {
		options = append(options, "-cl-nv-verbose")
	}
	for _, dir := range dirs {
		options = append(options, "-I", dir)
	}
	options = append(options, flags...)
	for i, option := range options {
		if strings.Contains(option, " ") {
			options[i] = `"` + option + `"`
		}
	}
	return strings.Join(options, " ")
}

// withoutSpaces puts a link in place of each folder with a space in its path,
// which PoCL splits even in quotes. Where it cannot, the path stays.
func withoutSpaces(dirs []string) (usable []string, removeLinks func()) {
	usable = slices.Clone(dirs)
	var links []string
	for i, dir := range dirs {
		target, err := filepath.Abs(dir)
		link := filepath.Join(os.TempDir(), "tensortop-"+rand.Text())
		if err == nil && strings.Contains(dir, " ") && os.Symlink(target, link) == nil {
			usable[i], links = link, append(links, link)
		}
	}
	return usable, func() {
		for _, link := range links {
			_ = os.Remove(link) // A link left behind harms nothing.
		}
	}
}
