package gpu

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tensortop/tensortop/internal/cudatest"
	"github.com/tensortop/tensortop/internal/testenv"
)

func driverSources(t *testing.T) string {
	t.Helper()
	paths, err := filepath.Glob("internal/*/*.go")
	must(t, err)
	var all strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		all.Write(text)
	}
	return all.String()
}

// A constant named clDeviceType must equal the headers' CL_DEVICE_TYPE.
func TestConstantsMatchTheHeaders(t *testing.T) {
	t.Parallel()
	program := "#define CL_TARGET_OPENCL_VERSION 300\n"
	for _, header := range []string{"CL/cl.h", "CL/cl_ext.h", "clblast_c.h", "cuda.h", "cublas_v2.h", "nvrtc.h", "nvml.h"} {
		program += "#include <" + header + ">\n"
	}
	compile := func(args ...string) ([]byte, error) {
		command := exec.Command(testenv.Program(t, "g++"), append(args, "-isystem", filepath.Join(cudatest.SDK(t), "include"), "-x", "c++", "-")...)
		command.Stdin = strings.NewReader(program)
		return command.CombinedOutput()
	}
	headers, err := compile("-E", "-dD")
	if err != nil {
		testenv.Missing(t, "opencl-c-headers or libclblast-dev is not installed: %v\n%s", err, regexp.MustCompile(`.*error: .*`).Find(headers))
	}
	names := map[string]string{}
	for _, name := range regexp.MustCompile(`\b(CL_|CLBlast|CU_|CUDA_|CUBLAS_|NVRTC_|NVML_|nvmlClocks)\w+`).FindAllString(string(headers), -1) {
		names[strings.ToLower(strings.ReplaceAll(name, "_", ""))] = name
	}
	constants := regexp.MustCompile(`(?m)^\t((?:cl|clblast|cu|cuda|cublas|nvrtc|nvml)[A-Z]\w+) += (.+)$`).FindAllStringSubmatch(driverSources(t), -1)
	if len(constants) < 100 {
		t.Fatalf("found only %d constants", len(constants))
	}
	for _, constant := range constants {
		name, known := names[strings.ToLower(constant[1])]
		if !known {
			t.Errorf("no header has %s", constant[1])
			continue
		}
		program += fmt.Sprintf("static_assert(%s == (%s), %q);\n", name, constant[2], constant[1])
	}
	if output, err := compile("-fsyntax-only"); err != nil {
		t.Errorf("%s", output)
	}
}

func TestFunctionsAreInNVIDIAsStubs(t *testing.T) {
	t.Parallel()
	exported := map[string]bool{}
	for _, name := range []string{"libcuda.so", "libcublas.so", "libnvrtc.so", "libnvidia-ml.so"} {
		stub, err := elf.Open(filepath.Join(cudatest.SDK(t), "lib", "stubs", name))
		must(t, err)
		symbols, err := stub.DynamicSymbols()
		must(t, err)
		must(t, stub.Close())
		for _, symbol := range symbols {
			exported[symbol.Name] = true
		}
	}
	// These keep their first version on purpose: drivers for CUDA 12.0 have no other.
	first := map[string]bool{"cuEventElapsedTime": true, "cuCtxSynchronize": true}
	functions := regexp.MustCompile(`lib\.(?:Need|Find)\("((?:cu|nv)\w+)"\)`).FindAllStringSubmatch(driverSources(t), -1)
	if len(functions) < 50 {
		t.Fatalf("found only %d functions", len(functions))
	}
	for _, function := range functions {
		if name := function[1]; !exported[name] {
			t.Errorf("no stub has %s", name)
		} else if exported[name+"_v2"] && !first[name] {
			t.Errorf("%s is the legacy version of %[1]s_v2", name)
		}
	}
}
