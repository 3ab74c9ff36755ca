// Package nvcc builds device code with the CUDA toolkit's compiler, for the files that NVRTC cannot build. Start with [Load].
package nvcc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/internal/gpucode"
	"github.com/tensortop/tensortop/internal/nvflags"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/internal/toolkit"
)

const (
	// sourceFile is the copy that nvcc reads, and ptxFile and cubinFile what it writes.
	sourceFile, ptxFile, cubinFile = "tensortop.cu", "kernel.ptx", "kernel.cubin"
	// maxLogBytes is what is kept of nvcc's output: the first errors are the ones that matter.
	maxLogBytes = 32 << 10
)

// alwaysIncluded has what the stand-in for NVRTC's standard headers has, so that a file which moves to nvcc loses nothing.
var alwaysIncluded = []string{"cassert", "cfloat", "climits", "cstdint", "cstdio", "limits", "math_constants.h"}

// Compiler is an installed nvcc.
type Compiler struct{ program toolkit.NVCC }

// Load finds an nvcc up to a major version. Having none is a [toolkit.ErrNoNVCC].
func Load(newest int) (*Compiler, error) {
	program, err := toolkit.FindNVCC(context.Background(), newest)
	if err != nil {
		return nil, err
	}
	return &Compiler{program}, nil
}

// Name is such as "nvcc 12.0".
func (c *Compiler) Name() string { return "nvcc " + c.program.Version }

// Capabilities lists the compute capabilities that it builds for.
func (c *Compiler) Capabilities() []int { return c.program.Capabilities(context.Background()) }

// Compile builds a user's file after a prelude, with the kernels that its Entries name.
// It goes by way of PTX, which shows their symbols and is what a newer card loads.
func (c *Compiler) Compile(s driver.Source, prelude string, arch nvflags.Architecture) (code gpucode.Compiled, err error) {
	if err := toolkit.CheckPaths(s.IncludeDirs...); err != nil {
		return code, &driver.CompileError{Log: err.Error()}
	}
	work, err := os.MkdirTemp(s.WorkDir, "tensortop-nvcc-")
	if err != nil {
		return code, fmt.Errorf("cannot make a folder for nvcc; set %s to one that can be written: %w", text.TempVariable(), err)
	}
	defer func() { _ = os.RemoveAll(work) }() // at worst a temporary folder stays
	if work, err = filepath.Abs(work); err != nil {
		return code, err
	}
	source, err := writeSource(s, prelude, work)
	if err != nil {
		return code, err
	}
	ptxPath, cubinPath, flags := filepath.Join(work, ptxFile), filepath.Join(work, cubinFile), flagsOf(s)
	virtual := arch
	virtual.Virtual = true
	code.Log, err = c.run(work, slices.Concat(flags, []string{virtual.Flag(), "-ptx", source, "-o", ptxPath}))
	if err != nil {
		return code, err
	}
	ptx, err := os.ReadFile(ptxPath)
	if err != nil {
		return code, err
	}
	code.PTX, code.Symbols = takeSymbols(string(ptx), len(s.Entries))
	if arch.Virtual {
		return code, nil
	}
	if err := os.WriteFile(ptxPath, []byte(code.PTX), 0o600); err != nil {
		return code, err
	}
	log, err := c.run(work, slices.Concat(flags, []string{arch.Flag(), "-cubin", ptxPath, "-o", cubinPath}))
	if err != nil {
		return code, err
	}
	code.Log = strings.TrimSpace(code.Log + "\n" + log)
	code.Cubin, err = os.ReadFile(cubinPath)
	return code, err
}

// writeSource gives every build of a source the same path where it can, since the symbols of an unnamed
// namespace depend on it. Another process may be reading the file there, so it is replaced whole.
func writeSource(s driver.Source, prelude, work string) (string, error) {
	var text strings.Builder
	headers := slices.Concat(alwaysIncluded, s.HostHeaders)
	if strings.Contains(s.Text, "CUtensorMap") {
		headers = append(headers, "cuda.h")
	}
	for _, header := range headers {
		fmt.Fprintf(&text, "#if __has_include(<%[1]s>)\n#include <%[1]s>\n#endif\n", header)
	}
	fmt.Fprintf(&text, "%s\n#line 1 %s\n%s\n\n#line 1 %q\n", prelude, strconv.Quote(s.Name), s.Text, gpucode.NamesFile)
	for i, entry := range s.Entries {
		fmt.Fprintf(&text, "__device__ void *tensortop_name_%d = (void *)%s;\n", i, entry)
	}
	written := filepath.Join(work, sourceFile)
	if err := os.WriteFile(written, []byte(text.String()), 0o600); err != nil {
		return "", err
	}
	shared := filepath.Join(s.WorkDir, fmt.Sprintf("%.8x.cu", sha256.Sum256([]byte(text.String()))))
	if s.WorkDir == "" || os.Rename(written, shared) != nil {
		return written, nil
	}
	return shared, nil
}

func flagsOf(s driver.Source) []string {
	// NVRTC allows these two without being asked.
	flags := []string{"--expt-relaxed-constexpr", "--extended-lambda", "-Wno-deprecated-gpu-targets"}
	if !slices.ContainsFunc(s.Flags, func(flag string) bool { return strings.HasPrefix(flag, "-std=") }) {
		flags = append(flags, "-std=c++17")
	}
	for _, dir := range s.IncludeDirs {
		flags = append(flags, "-I"+dir)
	}
	for _, macro := range s.Defines {
		flags = append(flags, "-D"+macro)
	}
	flags = append(flags, nvflags.ForKernels(s.Flags)...)
	for i, flag := range flags {
		// nvcc splits a value at its commas, and NVRTC does not. A macro and a folder are each kept whole in their own way.
		if strings.HasPrefix(flag, "-D") {
			flags[i] = strings.ReplaceAll(flag, ",", `\,`)
		} else if dir, ok := strings.CutPrefix(flag, "-I"); ok && strings.Contains(dir, ",") {
			flags[i] = `-I"` + dir + `"`
		}
	}
	return flags
}

func (c *Compiler) run(work string, arguments []string) (log string, err error) {
	cmd := c.program.Cmd(context.Background(), arguments...)
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TMPDIR="+work, "TMP="+work)
	output, err := cmd.CombinedOutput()
	log = string(output[:min(len(output), maxLogBytes)])
	log = strings.TrimSpace(summary.ReplaceAllString(strings.ReplaceAll(log, work+string(filepath.Separator), ""), ""))
	if _, refused := errors.AsType[*exec.ExitError](err); refused {
		return "", &driver.CompileError{Log: cmp.Or(log, c.Name()+": "+err.Error())}
	}
	return log, err
}

var (
	// summary would name the copy.
	summary = regexp.MustCompile(`(?m)^\d+ .*errors? detected in the compilation of .*$`)
	address = regexp.MustCompile(`(?m)^.*\btensortop_name_(\d+)\b(?: = ([\w$]+))?.*;\r?$`)
)

// takeSymbols reads the variables that hold the kernels' addresses, and removes them, so that the code is as NVRTC's would be.
func takeSymbols(ptx string, count int) (rest string, symbols []string) {
	symbols = make([]string, count)
	rest = address.ReplaceAllStringFunc(ptx, func(line string) string {
		match := address.FindStringSubmatch(line)
		if i, err := strconv.Atoi(match[1]); err == nil && i < count {
			symbols[i] = match[2]
		}
		return ""
	})
	return rest, symbols
}
