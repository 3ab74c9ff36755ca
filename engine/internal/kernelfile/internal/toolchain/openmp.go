package toolchain

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

const openMPFlag = "-fopenmp"

// flagsFor returns the user's flags as this compiler takes them. Apple's clang compiles
// OpenMP, but its driver refuses the flag, as it comes with no runtime.
func (j *Job) flagsFor(ctx context.Context, c compiler) ([]string, error) {
	i := slices.Index(j.Flags, openMPFlag)
	spelledOut := i > 0 && slices.Contains([]string{"-Xpreprocessor", "-Xclang"}, j.Flags[i-1])
	if c.system != "darwin" || i < 0 || spelledOut || c.accepts(ctx, j, openMPFlag) {
		return j.Flags, nil
	}
	prefix, found := libompPrefix()
	if !found {
		return nil, Missing("Apple's clang has no OpenMP runtime; install one (brew install libomp), or name another compiler in $CC or $CXX")
	}
	others := slices.DeleteFunc(slices.Clone(j.Flags), func(flag string) bool { return flag == openMPFlag })
	return append(others, "-Xpreprocessor", openMPFlag, "-I"+filepath.Join(prefix, "include"), "-L"+filepath.Join(prefix, "lib"), "-lomp"), nil
}

// libompPrefix finds Homebrew's libomp, which is left off the compiler's paths, or conda's.
func libompPrefix() (prefix string, found bool) {
	for _, place := range [][2]string{{os.Getenv("HOMEBREW_PREFIX"), "opt/libomp"}, {"/opt/homebrew", "opt/libomp"}, {"/usr/local", "opt/libomp"}, {os.Getenv("CONDA_PREFIX"), ""}} {
		prefix = filepath.Join(place[0], place[1])
		if _, err := os.Stat(filepath.Join(prefix, "lib", "libomp.dylib")); err == nil && place[0] != "" {
			return prefix, true
		}
	}
	return "", false
}
