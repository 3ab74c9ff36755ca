package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// maxLogBytes is what is kept of a compiler's output: the first errors are the ones that matter.
	maxLogBytes = 32 << 10
	// timeLimit ends a compiler that would never finish.
	timeLimit = 5 * time.Minute
)

// Unit is a file to compile.
type Unit struct {
	Path    string
	Dialect Dialect
}

// Job builds one shared library.
type Job struct {
	// Dir is where the compilers run, and Temp takes all that they write but Output and the objects beside it.
	Dir, Temp, Output string
	Units             []Unit
	// Flags are the user's. They follow the defaults.
	Flags []string
	// Libraries are flags for the linker alone.
	Libraries []string
	// Export leaves every function visible; otherwise only those marked so are.
	Export bool
	// Remarks adds to the log what the compiler says of vectorising each loop.
	Remarks bool
}

// Failure is the error of a compiler or linker that refused its input.
type Failure struct{ Log string }

func (f *Failure) Error() string { return f.Log }

// LibraryName returns the name of a shared library on this system.
func LibraryName(stem string) string {
	if runtime.GOOS == "windows" {
		return stem + ".dll"
	}
	return stem + ".so"
}

// Run compiles the units side by side and links them. It returns the compilers' warnings.
func (j *Job) Run(ctx context.Context) (log string, err error) {
	objects, logs, errs := j.objects(), make([]string, len(j.Units)+1), make([]error, len(j.Units))
	var group errgroup.Group
	group.SetLimit(runtime.NumCPU())
	for i, unit := range j.Units {
		group.Go(func() error {
			logs[i], errs[i] = j.Compile(ctx, unit, objects[i])
			return nil
		})
	}
	_ = group.Wait() // the errors are kept in order instead
	if err := cmp.Or(errs...); err != nil {
		return "", err
	}
	logs[len(objects)], err = j.link(ctx, objects)
	return strings.Join(logs, ""), err
}

func (j *Job) objects() []string {
	objects := make([]string, len(j.Units))
	for i := range objects {
		objects[i] = fmt.Sprintf("%s.unit%d.o", j.Output, i)
	}
	return objects
}

func (j *Job) linker() Dialect {
	linker := C
	for _, unit := range j.Units {
		linker = max(linker, unit.Dialect)
	}
	return linker
}

func (j *Job) link(ctx context.Context, objects []string) (log string, err error) {
	c, err := find(j.linker())
	if err != nil {
		return "", err
	}
	return j.linkWith(ctx, c, objects)
}

func (j *Job) linkWith(ctx context.Context, c compiler, objects []string) (log string, err error) {
	flags, err := j.flagsFor(ctx, c)
	if err != nil {
		return "", err
	}
	return j.execute(ctx, c, slices.Concat(j.linkDefaults(c), objects, j.Libraries, c.forLinking(flags), []string{"-o", j.Output}))
}

// Compile makes one object file.
func (j *Job) Compile(ctx context.Context, unit Unit, object string) (log string, err error) {
	c, err := find(unit.Dialect)
	if err != nil {
		return "", err
	}
	return j.compileWith(ctx, c, unit.Path, "-c", "-o", object)
}

// compileWith runs a compiler on a file with the job's flags, then the arguments that say what to make of it.
func (j *Job) compileWith(ctx context.Context, c compiler, path string, output ...string) (log string, err error) {
	flags, err := j.flagsFor(ctx, c)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(path, "-") || strings.HasPrefix(path, "@") {
		path = "./" + path
	}
	language := []string{"c", "c++", "cu"}[c.dialect]
	return j.execute(ctx, c, slices.Concat(j.compileDefaults(ctx, c), ForCompiling(flags, c.dialect), j.remarkFlags(ctx, c), []string{"-x", language, path}, output))
}

func (j *Job) compileDefaults(ctx context.Context, c compiler) []string {
	flags := []string{"-O3"}
	if c.dialect == CUDA {
		if c.system != "windows" {
			flags = append(flags, "-Xcompiler", "-fPIC,-fvisibility=hidden")
		}
		return slices.Concat(flags, j.architecture(), []string{"-Xptxas", "-v"})
	}
	// Line tables place a crash. Hidden functions in sections of their own let the
	// linker drop a main, and with it the need for whatever that calls.
	flags = append(flags, "-g1", "-ffunction-sections", "-fdiagnostics-color=never")
	// With loops at the start of a cache line, an edit elsewhere cannot change their speed by moving them.
	flags = append(flags, "-falign-functions=64", "-falign-loops=64")
	if c.system != "windows" {
		flags = append(flags, "-fPIC")
		if !j.Export {
			flags = append(flags, "-fvisibility=hidden")
		}
	}
	chosen := hasPrefix(j.Flags, "-march=", "-mcpu=")
	for _, flag := range c.acceptedFlags(ctx, j) {
		if !chosen || !strings.HasSuffix(flag, "=native") {
			flags = append(flags, flag)
		}
	}
	return flags
}

func (j *Job) architecture() []string {
	if hasPrefix(j.Flags, "-arch", "-gencode", "--gpu-architecture", "--generate-code") {
		return nil
	}
	return []string{"-arch=native"}
}

func (j *Job) linkDefaults(c compiler) []string {
	switch {
	case c.dialect == CUDA:
		return append(j.architecture(), "-shared")
	case c.system == "darwin":
		return []string{"-shared", "-O3", "-Wl,-dead_strip"}
	case c.system == "windows":
		return []string{"-shared", "-O3"}
	}
	return []string{"-shared", "-O3", "-Wl,--gc-sections,--no-undefined"}
}

func (j *Job) command(ctx context.Context, c compiler, arguments []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, c.command[0], slices.Concat(c.command[1:], arguments)...)
	// A compiler that is killed leaves its temporary files where they will be removed.
	cmd.Dir, cmd.Env = j.Dir, append(os.Environ(), "LC_ALL=C", "TMPDIR="+j.Temp, "TMP="+j.Temp, "PWD="+j.Dir)
	cmd.WaitDelay = time.Second
	return cmd
}

func (j *Job) execute(ctx context.Context, c compiler, arguments []string) (string, error) {
	logBytes := maxLogBytes
	if j.Remarks {
		logBytes = maxRemarkBytes
	}
	return runLimited(ctx, c.command[0], logBytes, func(ctx context.Context) *exec.Cmd { return j.command(ctx, c, arguments) })
}

func runLimited(ctx context.Context, name string, logBytes int, command func(context.Context) *exec.Cmd) (string, error) {
	limited, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	log, cmd := limitedLog{limit: logBytes}, command(limited)
	cmd.Stdout, cmd.Stderr = &log, &log
	err := runWithChildren(cmd)
	printed := strings.ReplaceAll(string(log.text), "\r\n", "\n")
	var exit *exec.ExitError
	switch {
	case err == nil:
		return printed, nil
	case ctx.Err() != nil:
		return "", ctx.Err()
	case limited.Err() != nil:
		return "", &Failure{fmt.Sprintf("%s had not finished after %s", name, timeLimit)}
	case errors.As(err, &exit) && printed != "":
		return "", &Failure{printed}
	}
	return "", &Failure{fmt.Sprintf("%s: %v", name, err)}
}

// limitedLog keeps the start of what is written to it.
type limitedLog struct {
	text  []byte
	limit int
}

func (w *limitedLog) Write(p []byte) (int, error) {
	w.text = append(w.text, p[:min(len(p), w.limit-len(w.text))]...)
	return len(p), nil
}
