package metal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
)

// language is a version of Metal's language, and the first macOS that has it.
type language struct{ major, minor, macOS uintptr }

// languages starts with that of the built-in kernels. macOS 26 tells an older program that it is 16.
var languages = []language{{3, 0, 13}, {3, 1, 14}, {3, 2, 15}, {4, 0, 16}}

// mathModesSince is the first macOS to have setMathMode:.
const mathModesSince = 15

func (l language) flag() string { return fmt.Sprintf("-std=metal%d.%d", l.major, l.minor) }

// systemLanguages lists those that this macOS has.
func (o *objc) systemLanguages() []language {
	process := o.send(o.class("NSProcessInfo"), "processInfo")
	return slices.DeleteFunc(slices.Clone(languages), func(l language) bool {
		return !isTrue(o.sendTriples(process, "isOperatingSystemAtLeastVersion:", triple{l.macOS}))
	})
}

// options are the settings of a build. Metal's own defaults would be fast maths,
// and a language as old as the SDK that the program claims to be built with.
type options struct {
	language language
	fastMath bool
}

// userOptions does what a file's flags ask, since the compiler takes none at run time. Macros are added to the source's.
func (d *device) userOptions(s *driver.Source) (options, error) {
	chosen := options{language: d.newest()}
	s.Defines = slices.Clone(s.Defines)
	for _, flag := range s.Flags {
		standard := slices.IndexFunc(d.languages, func(l language) bool { return l.flag() == flag })
		switch {
		case standard >= 0:
			chosen.language = d.languages[standard]
		case flag == "-ffast-math", flag == "-fno-fast-math":
			chosen.fastMath = flag == "-ffast-math"
		case len(flag) > 2 && strings.HasPrefix(flag, "-D"):
			s.Defines = append(s.Defines, flag[2:])
		case flag == "-O2", flag == "-O3":
			// It always optimises.
		default:
			return chosen, &driver.CompileError{Log: fmt.Sprintf("Metal's compiler cannot be given %s; it takes -DNAME=VALUE, -ffast-math, and on this macOS %s to %s",
				flag, d.languages[0].flag(), d.newest().flag())}
		}
	}
	return chosen, nil
}

func (d *device) newest() language { return d.languages[len(d.languages)-1] }

// newCompileOptions returns an MTLCompileOptions.
func (d *device) newCompileOptions(chosen options) id {
	object := d.send(d.class("MTLCompileOptions"), "new")
	d.send(object, "setLanguageVersion:", chosen.language.major<<16|chosen.language.minor)
	var fast, mode, functions uintptr = 0, mtlMathModeSafe, mtlMathFloatingPointFunctionsPrecise
	if chosen.fastMath {
		fast, mode, functions = 1, mtlMathModeFast, mtlMathFloatingPointFunctionsFast
	}
	if d.newest().macOS < mathModesSince {
		d.send(object, "setFastMathEnabled:", fast)
		return object
	}
	d.send(object, "setMathMode:", mode)
	d.send(object, "setMathFloatingPointFunctions:", functions)
	return object
}
