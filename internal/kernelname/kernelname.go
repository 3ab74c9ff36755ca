// Package kernelname takes apart and writes the end of a kernel's name, [REV:]path[@N][#NAME].
//
// Start with [Cut].
package kernelname

import (
	"os"
	"regexp"
	"strings"
)

// The version may also follow the kernel's name, since that is what adding "@3" to a listed name gives.
var suffix = regexp.MustCompile(`^(.*\.[\w+]+(?:[@#][^/\\:.]*)?)#((?:::|[\pL\pN_+-])+)(@[^#/\\:.]*)?$`)

// Cut takes "mm.c@3#tiled" apart into "mm.c@3" and "tiled". It leaves whole a name
// that has no #NAME after its extension, and one whose # is part of a file's real name.
func Cut(name string) (file, kernel string) {
	match := suffix.FindStringSubmatch(name)
	if match == nil {
		return name, ""
	}
	unversioned := strings.TrimSuffix(name, match[3])
	_, inRevision, _ := strings.Cut(unversioned, ":")
	for _, path := range []string{name, unversioned, inRevision} {
		if _, err := os.Lstat(path); err == nil {
			return name, ""
		}
	}
	return match[1] + match[3], match[2]
}

// WithoutKernel drops all that reads as a #NAME, whatever files there are. It leaves the extension in view.
func WithoutKernel(name string) string {
	if match := suffix.FindStringSubmatch(name); match != nil {
		return WithoutKernel(match[1])
	}
	return name
}

// Join is the reverse of [Cut].
func Join(file, kernel string) string {
	if kernel == "" {
		return file
	}
	return file + "#" + kernel
}

// At names a stored version of a kernel, as in "mm.c@3#tiled".
func At(name, version string) string {
	file, kernel := Cut(name)
	return Join(file+"@"+version, kernel)
}
