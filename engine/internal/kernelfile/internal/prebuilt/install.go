package prebuilt

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// Copy is a library that is ready to be linked and loaded.
type Copy struct {
	Path string
	// Flags link it, for GCC, Clang or nvcc.
	Flags []string
}

// copies counts the libraries that this process has installed, and so all that its workers can load.
var copies atomic.Uint64

// uniqueName is as long as the name, so that it fits in its place. If it can, it changes only the start.
// The rest helps a reader, and a linker may have let a symbol share those bytes.
func uniqueName(name string) string {
	name = filepath.Base(name)
	count := strconv.FormatUint(copies.Add(1), 36)
	if len(count) < len(name)-len(filepath.Ext(name)) {
		return count + "-" + name[len(count)+1:]
	}
	digits, renamed := strings.Repeat("0", len(name))+count, []byte(name)
	for i := len(name) - 1; i >= 0; i-- {
		if name[i] != '.' {
			renamed[i], digits = digits[len(digits)-1], digits[:len(digits)-1]
		}
	}
	return string(renamed)
}

// Install writes the files to a folder, under names that no other version has.
func (l *Library) Install(ctx context.Context, folder string) (Copy, error) {
	names := make([]string, len(l.Files))
	for i, f := range l.Files {
		names[i] = uniqueName(f.shortestName())
	}
	rename := func(name string) string {
		if i := slices.IndexFunc(l.Files, func(f *File) bool { return f.answersTo(name) }); i >= 0 {
			return names[i]
		}
		return name
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return Copy{}, err
	}
	for i, f := range l.Files {
		if err := f.install(ctx, filepath.Join(folder, names[i]), rename); err != nil {
			return Copy{}, err
		}
	}
	c := Copy{Path: filepath.Join(folder, names[0])}
	if runtime.GOOS != "linux" {
		c.Flags = []string{"-Xlinker", c.Path}
		return c, nil
	}
	// The caller needs every one by name. Each is then loaded already when another looks for it, in the wrong place.
	arguments := append([]string{"--no-as-needed"}, linking(folder, names...)...)
	for _, path := range l.shared {
		arguments = append(arguments, linking(filepath.Dir(path), filepath.Base(path))...)
	}
	for _, argument := range arguments {
		c.Flags = append(c.Flags, "-Xlinker", argument)
	}
	return c, nil
}

func linking(folder string, names ...string) []string {
	arguments := []string{"--library-path=" + folder, "-rpath", folder}
	for _, name := range names {
		arguments = append(arguments, "-l:"+name)
	}
	return arguments
}

// shortestName is the shorter of those by which another library may ask for the file.
func (f *File) shortestName() string {
	if name := filepath.Base(f.Path); f.soname == "" || len(name) < len(filepath.Base(f.soname)) {
		return name
	}
	return f.soname
}

func (f *File) install(ctx context.Context, path string, rename func(string) string) error {
	data, err := f.data()
	switch {
	case err != nil:
	case runtime.GOOS == "linux":
		err = separateELF(data, rename)
	case runtime.GOOS == "windows":
		err = renameDLL(data, filepath.Base(path))
	}
	if err == nil {
		err = os.WriteFile(path, data, 0o700)
	}
	if err != nil || runtime.GOOS != "darwin" {
		return err
	}
	// The name is under the file's signature, which this tool makes again.
	if out, err := exec.CommandContext(ctx, "install_name_tool", "-id", path, path).CombinedOutput(); err != nil {
		return fmt.Errorf("install_name_tool: %w: %s; link the library with -headerpad_max_install_names", err, strings.TrimSpace(string(out)))
	}
	return nil
}
