package kernelfile

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
)

// These find what a compiler or a linker lacks, in the words of GCC, Clang, NVRTC and their linkers.
var (
	missingHeader   = regexp.MustCompile(`error: (\S+): No such file|'(\S+)' file not found|open source file "(\S+)"`)
	missingFunction = regexp.MustCompile("undefined (?:reference to [`']|symbol: )(\\w+)|\"_(\\w+)\", referenced from")
	missingMacro    = regexp.MustCompile(`undeclared identifier '(\w+)'|'(\w+)' (?:undeclared|was not declared)|identifier "(\w+)" is undefined`)
	plainFileName   = regexp.MustCompile(`^\w[\w.-]*$`)
)

// headerFolders are where projects keep their headers, beside a source file or above it.
var headerFolders = []string{".", "include", "common", "vendor", "third_party"}

// isShared reports whether anyone may write to a folder, which Windows' modes do not tell.
// What is found nearby gets run, so it must not be a stranger's.
func isShared(folder string) bool {
	info, err := os.Stat(folder)
	return err != nil || runtime.GOOS != "windows" && info.Mode()&0o002 != 0
}

// Supply returns a line that gives a failed build what it lacked, from the files nearby, or "".
func (s *Suggestion) Supply(ctx context.Context, failure string) string {
	lacking := func(pattern *regexp.Regexp) string {
		if match := pattern.FindStringSubmatch(failure); match != nil {
			return slices.Max(match[1:]) // the others are empty
		}
		return ""
	}
	if s.file.Language.InGuest() || isShared(s.file.tree.Dir) {
		return ""
	}
	if header := lacking(missingHeader); filepath.IsLocal(header) { // with ../ it could lie anywhere
		return s.file.folderWith(ctx, header)
	}
	if name := lacking(missingFunction); name != "" {
		return s.file.soleNeighbour(ctx, "source ", []string{".c", ".cc", ".cpp", ".cxx"}, func(file *sources.File) bool {
			return slices.ContainsFunc(file.Functions(), func(f csource.Function) bool { return f.Defined && f.Name == name })
		})
	}
	if name := lacking(missingMacro); name != "" {
		return s.file.soleNeighbour(ctx, "flags -include ", []string{".h", ".hpp", ".cuh"}, func(file *sources.File) bool { return file.Lines("define", name) != nil })
	}
	return ""
}

// folderWith returns the flags line for the nearest folder that has a header, or "".
func (f *File) folderWith(ctx context.Context, header string) string {
	for _, above := range []string{".", "..", "../..", "../../.."} {
		if isShared(f.tree.Abs(above)) {
			break
		}
		for _, folder := range headerFolders {
			folder = path.Join(above, folder)
			if _, err := f.tree.Origin.Read(ctx, f.tree.Abs(path.Join(folder, header))); err == nil && !isShared(f.tree.Abs(folder)) {
				return "flags -I" + folder
			}
		}
	}
	return ""
}

// soleNeighbour returns the start of a line and the name of the wanted file in the same folder, or "" unless there is just one.
func (f *File) soleNeighbour(ctx context.Context, start string, extensions []string, wanted func(*sources.File) bool) (line string) {
	entries, _ := os.ReadDir(f.tree.Dir) // with none, the build's own error stands
	neighbours := sources.NewTree(f.tree.Origin, f.tree.Dir)
	for _, entry := range entries {
		name := entry.Name()
		if !slices.Contains(extensions, path.Ext(name)) || !plainFileName.MatchString(name) || f.tree.Abs(name) == f.Path {
			continue
		}
		if file, err := neighbours.Add(ctx, name); err == nil && wanted(file) {
			if line != "" {
				return ""
			}
			line = start + name
		}
	}
	return line
}
