package nvflags

import (
	"fmt"
	"strings"
	"testing"
)

func joined(line string) []string { return Join(strings.Fields(line)) }

func TestEachSpellingOfAnArchitectureIsRead(t *testing.T) {
	for line, want := range map[string]string{
		"-arch sm_90":                        "[sm_90]",
		"--gpu-architecture=sm_90a":          "[sm_90a]",
		"-arch=native":                       "[]",
		"-arch all-major":                    "[]",
		"-arch=compute_80":                   "[compute_80]",
		"-arch=compute_80 -code sm_80,sm_86": "[sm_80]",
		"-gencode arch=compute_75,code=sm_75 --generate-code=arch=compute_120,code=[sm_120,compute_120]": "[sm_120 sm_75]",
		"-gencode=arch=compute_90,code=compute_90 -gencode arch=compute_90a,code=sm_90a":                 "[sm_90a compute_90]",
	} {
		named, rest, err := Architectures(joined(line + " -O3"))
		if got := fmt.Sprint(named); got != want || fmt.Sprint(rest) != "[-O3]" || err != nil {
			t.Errorf("%s gave %s, %v and %v; want %s", line, got, rest, err, want)
		}
	}
	for _, line := range []string{"-arch", "-arch=sm_9", "-gencode code=sm_80", "-arch=hopper"} {
		if _, _, err := Architectures(joined(line)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestWhereCodeRuns(t *testing.T) {
	for name, want := range map[string]string{"sm_80": "[80 90 100 103 120]", "sm_90a": "[90]", "sm_100f": "[100 103]", "12.0": "[120]"} {
		arch, err := ParseArchitecture(name)
		var cards []int
		for _, capability := range []int{75, 80, 90, 100, 103, 120} {
			if arch.RunsOn(capability) {
				cards = append(cards, capability)
			}
		}
		if got := fmt.Sprint(cards); got != want || err != nil {
			t.Errorf("%s runs on %s (%v), want %s", name, got, err, want)
		}
	}
}

func TestEachCompilerGetsWhatItTakes(t *testing.T) {
	flags := joined("-O3 --use_fast_math -Xptxas -v,-O2 -Xcompiler -Wall --std c++20 -lcuda -lineinfo --expt-relaxed-constexpr " +
		"-rdc=true -o out --define-macro A=1 -maxrregcount 64 -default-device --nvcc")
	for name, c := range map[string][2]string{
		"NVRTC":   {strings.Join(ForNVRTC(flags), " "), "--use_fast_math --ptxas-options=-v --ptxas-options=-O2 -std=c++20 -lineinfo -DA=1 -maxrregcount=64 -default-device"},
		"kernels": {strings.Join(ForKernels(flags), " "), "--use_fast_math -Xptxas=-v,-O2 -Xcompiler=-Wall -std=c++20 -lineinfo --expt-relaxed-constexpr -DA=1 -maxrregcount=64"},
		"library": {strings.Join(ForLibrary(flags), " "), "-O3 --use_fast_math -Xptxas=-v,-O2 -Xcompiler=-Wall -std=c++20 -lcuda -lineinfo --expt-relaxed-constexpr -rdc=true -DA=1 -maxrregcount=64"},
	} {
		if c[0] != c[1] {
			t.Errorf("for %s:\n got %s\nwant %s", name, c[0], c[1])
		}
	}
}
