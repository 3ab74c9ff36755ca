package nvflags

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/internal/text"
)

// Default is what a file is built for when there is no card, and nothing names another. CUDA 12
// and 13 both know it, and it has every instruction of the cards before it.
var Default = Architecture{Capability: 90}

// Architecture is what CUDA code is built for.
type Architecture struct {
	// Capability is such as 90.
	Capability int
	// Suffix is "a" for code that runs on that capability alone, "f" for its family, or "".
	Suffix string
	// Virtual asks for PTX only, which the driver compiles.
	Virtual bool
}

var architectureName = regexp.MustCompile(`^(sm_?|compute_)?([1-9]\d?)\.?(\d)([af]?)$`)

// ParseArchitecture reads such names as sm_90, sm_90a, compute_80 and 8.6.
func ParseArchitecture(name string) (Architecture, error) {
	match := architectureName.FindStringSubmatch(name)
	if match == nil {
		return Architecture{}, fmt.Errorf("%q is no CUDA architecture; expected one such as sm_80 or sm_90a", text.Clip(name))
	}
	capability, err := strconv.Atoi(match[2] + match[3])
	return Architecture{capability, match[4], match[1] == "compute_"}, err
}

func (a Architecture) String() string {
	if a.Virtual {
		return fmt.Sprintf("compute_%d%s", a.Capability, a.Suffix)
	}
	return fmt.Sprintf("sm_%d%s", a.Capability, a.Suffix)
}

// Flag makes nvcc build for this architecture and no other. With -arch=sm_90a it may
// add a pass for plain sm_90, which refuses what the suffix was for.
func (a Architecture) Flag() string {
	return fmt.Sprintf("-gencode=arch=compute_%d%s,code=%s", a.Capability, a.Suffix, a)
}

// RunsOn reports whether a card can run the code, if need be from its PTX.
func (a Architecture) RunsOn(capability int) bool {
	return a.Capability == capability || a.Capability < capability && (a.Suffix == "" || a.Suffix == "f" && a.Capability/10 == capability/10)
}

// Specific returns the architecture with the instructions that only its own cards have. Before sm_90 there are none.
func (a Architecture) Specific() Architecture {
	if a.Capability >= 90 && a.Suffix == "" {
		a.Suffix = "a"
	}
	return a
}

var specificCode = regexp.MustCompile(`\b(wgmma|setmaxnreg|tcgen05|tensormap\.replace)\b|__CUDA_ARCH_(FEAT_SM|SPECIFIC__)|#\s*include\s*[<"](cute/|cutlass/|kittens)`)

// IsSpecific reports whether source code asks for [Architecture.Specific], itself or through a library that would silently do without.
func IsSpecific(code string) bool { return specificCode.MatchString(code) }

var generated = regexp.MustCompile(`\barch=([^,]*)`)

// Architectures takes out the flags that name architectures, and lists those, newest first.
// -arch=native and -arch=all name none, since they leave the choice to the card.
func Architectures(flags []string) (named []Architecture, rest []string, err error) {
	hasCode := slices.ContainsFunc(flags, func(flag string) bool { return name(flag) == "code" && strings.Contains(flag, "sm_") })
	for _, flag := range flags {
		_, value, _ := strings.Cut(flag, "=")
		isReal := hasCode
		switch option := name(flag); {
		case option == "code", option == "arch" && slices.Contains([]string{"native", "all", "all-major"}, value):
			continue
		case option == "gencode":
			isReal = strings.Contains(value, "sm_")
			if match := generated.FindStringSubmatch(value); match != nil {
				value = match[1]
			}
		case option != "arch":
			rest = append(rest, flag)
			continue
		}
		a, err := ParseArchitecture(value)
		if err != nil {
			return nil, nil, fmt.Errorf("in the flag %s: %w", text.Clip(flag), err)
		}
		a.Virtual = a.Virtual && !isReal
		named = append(named, a)
	}
	slices.SortStableFunc(named, func(a, b Architecture) int {
		// By name, sm_90a is above sm_90, and that above compute_90.
		return cmp.Or(cmp.Compare(b.Capability, a.Capability), cmp.Compare(b.String(), a.String()))
	})
	return named, rest, nil
}
