package toolchain

import (
	"path/filepath"
	"slices"
	"strings"
)

func hasPrefix(flags []string, prefixes ...string) bool {
	return slices.ContainsFunc(flags, func(flag string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
	})
}

// Join writes "-I dir", "-D NAME" and their like as one word each.
func Join(flags []string) []string {
	var joined []string
	for i := 0; i < len(flags); i++ {
		flag := flags[i]
		if slices.Contains([]string{"-I", "-D", "-U", "-L", "-l", "-iquote", "-isystem", "-include"}, flag) && i+1 < len(flags) {
			i++
			flag += flags[i]
		}
		joined = append(joined, flag)
	}
	return joined
}

// IsBinary reports whether a flag is the path of a library or an object file.
func IsBinary(flag string) bool {
	return !strings.HasPrefix(flag, "-") && (slices.Contains([]string{".a", ".o", ".so", ".dylib", ".lib"}, filepath.Ext(flag)) || strings.Contains(flag, ".so."))
}

// ForCompiling leaves out what only the linker or the other language takes, which clang would complain of.
func ForCompiling(flags []string, d Dialect) []string {
	var kept []string
	for i := 0; i < len(flags); i++ {
		switch flag := flags[i]; {
		case flag == "-framework" || flag == "-Xlinker":
			i++
		case flag == "-lineinfo", strings.HasPrefix(flag, "-std=metal"):
			kept = append(kept, flag)
		case IsBinary(flag), hasPrefix(flags[i:i+1], "-l", "-L", "-Wl,"):
		case strings.HasPrefix(flag, "-std=") && strings.Contains(flag, "++") == (d == C):
		default:
			kept = append(kept, flag)
		}
	}
	return kept
}

// forLinking adds the math library, and makes each -L folder a place to look when the library is loaded, too.
func (c compiler) forLinking(flags []string) []string {
	linking := slices.Clone(flags)
	if c.system == "windows" {
		// The math functions are in the C runtime. MinGW's libm is empty, and Microsoft's linker finds no m.lib.
		return slices.DeleteFunc(linking, func(flag string) bool { return flag == "-lm" })
	}
	for _, flag := range flags {
		if dir, ok := strings.CutPrefix(flag, "-L"); ok && c.dialect != CUDA {
			linking = append(linking, "-Xlinker", "-rpath", "-Xlinker", dir)
		}
	}
	return append(linking, "-lm")
}
