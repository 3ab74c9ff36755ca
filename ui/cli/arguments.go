package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"github.com/tensortop/tensortop/engine"
	"github.com/tensortop/tensortop/engine/suites"
	"github.com/tensortop/tensortop/internal/casename"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

// kernelExtensions are the usual ones, for messages and completions.
const kernelExtensions = ".c, .cpp, .cl, .cu, .metal, .py, .go, .rs, .zig"

// configFolder holds the user's config file, suites and themes.
func configFolder() string {
	home := os.Getenv("XDG_CONFIG_HOME")
	if !filepath.IsAbs(home) {
		home = xdg.ConfigHome
	}
	return filepath.Join(home, "tensortop")
}

// suiteLibrary holds the built-in suites, and those in the user's config folder.
func suiteLibrary() suites.Library {
	return suites.Library{Dir: filepath.Join(configFolder(), "suites")}
}

// readCases reads CASE and SUITE arguments, in order, each case once.
func readCases(args []string) ([]tensor.Case, error) {
	cases, _, err := readCasesAs(nil, args)
	return cases, err
}

// readCasesAs is readCases under --dtype. The notes say what was left out.
func readCasesAs(dtypes dtypeList, args []string) (cases []tensor.Case, notes []string, err error) {
	cases, notes, err = suiteLibrary().ResolveAs(dtypes, args...)
	return cases, notes, withHint(err, args)
}

// withHint replaces an error in reading arguments if one of them belongs elsewhere.
func withHint(err error, args []string) error {
	for i := 0; err != nil && i < len(args); i++ {
		if hint := argumentHint(args[i]); hint != "" {
			return fmt.Errorf("%s %s", text.Clip(args[i]), hint)
		}
	}
	return err
}

// hasShape reports whether an argument is a case with its shape written out.
func hasShape(arg string) bool {
	written := casename.Split(arg)
	_, err := tensor.LookupOp(written.Name)
	return err == nil && written.HasShape && !engine.IsKernelFile(arg)
}

// argumentHint explains an argument that belongs to another command or flag, or returns "".
func argumentHint(arg string) string {
	if _, err := tensor.ParseShape(arg); err == nil {
		return "is a shape; join it to its op with a colon, as in matmul:512"
	}
	if isType(arg) && !slices.Contains(suiteLibrary().Names(), arg) {
		return "is a type; join it to its op with a colon, as in matmul:512:bf16, or give it to --dtype"
	}
	if _, rest, listed := strings.Cut(arg, ","); listed && !engine.IsKernelFile(arg) {
		if _, err := suiteLibrary().Resolve(strings.Split(rest, ",")[0]); err == nil {
			return "is a list; separate cases with spaces, not commas"
		}
	}
	written := casename.Split(arg)
	if first, _, listed := strings.Cut(written.Type, ","); listed && isType(first) {
		return "has several types; give them to --dtype, or a mix of them to a kernel file's dtype line"
	}
	isData := func(path string) bool {
		return slices.Contains([]string{".npy", ".npz", ".safetensors"}, strings.ToLower(filepath.Ext(path)))
	}
	switch extension := strings.ToLower(filepath.Ext(arg)); {
	case engine.IsKernelFile(arg):
		return "is a kernel file; give it to tensortop watch, run or check"
	case engine.IsKernelFile(written.Name):
		return "is a kernel file, whose shape comes from --shape or its shape line, and whose type from its dtype line"
	case isData(arg) || isData(written.Name):
		return "is data; give it to tensortop run with --input"
	case extension == ".json":
		return "is a saved run; give it to tensortop show or compare"
	case arg == "true" || arg == "false":
		return "belongs to its flag; join them with =, as in --detailed=false"
	case extension != "" && extension != ".toml" && !strings.Contains(arg, ":") && !slices.Contains(suiteLibrary().Names(), arg):
		return "is no kernel file (" + kernelExtensions + ") and no suite (.toml)"
	}
	return ""
}

// shapeFlag gives the command --shape, for [readShapes].
func shapeFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("shape", nil, "use this `shape`, not the file's or op's own; may repeat")
}

func readShapes(written []string) ([]tensor.Shape, error) {
	var shapes []tensor.Shape
	for _, s := range written {
		shape, err := tensor.ParseShape(s)
		if err != nil {
			return nil, fmt.Errorf("--shape: %w", err)
		}
		shapes = append(shapes, shape)
	}
	return shapes, nil
}

// fileOpener is [engine.OpenKernelFile], or its like.
type fileOpener func(ctx context.Context, name string, shapes []tensor.Shape, config engine.Config) ([]engine.Job, io.Closer, error)

// workload is the jobs that CASE, SUITE and FILE arguments name. Close it when the jobs have run.
type workload struct {
	open fileOpener
	jobs []engine.Job
	// unbuilt has a failed result for each kernel file that did not build.
	unbuilt []engine.Result
	builds  []io.Closer
	// kernels are the names that have been built.
	kernels []string
	leftOut []error
}

func (w *workload) close() {
	for _, build := range w.builds {
		_ = build.Close() // at worst a temporary folder stays
	}
}

// readWorkload builds the kernel files. One that does not build stops no other.
func (a *app) readWorkload(ctx context.Context, open fileOpener, args, writtenShapes []string, dtypes dtypeList, config engine.Config) (*workload, error) {
	shapes, err := readShapes(writtenShapes)
	if err == nil {
		err = config.Validate()
	}
	takesShape := func(arg string) bool { return !hasShape(arg) }
	if err == nil && len(shapes) > 0 && !slices.ContainsFunc(args, takesShape) {
		err = errors.New("--shape would change nothing, as each case has a shape after its colon; leave out one or the other")
	}
	// Reading them together first gives one note for all, and lets one suite lack a type that another has.
	var notes []string
	if err == nil {
		named := slices.DeleteFunc(slices.Clone(args), engine.IsKernelFile)
		_, notes, err = suiteLibrary().Items(dtypes, named...)
		err = withHint(err, named)
	}
	w := &workload{open: open}
	for i := 0; err == nil && i < len(args); i++ {
		err = w.add(ctx, args[i], shapes, dtypes, config)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	for _, reason := range w.leftOut {
		a.say("note: left out %v", reason)
	}
	var cases []tensor.Case
	for _, job := range w.jobs {
		cases = append(cases, job.Case)
	}
	a.sayTypeNotes(notes, dtypes, cases)
	return w, nil
}

// addKernels adds each of a file's kernels once. Of several, one that does not take the shapes is left out.
func (w *workload) addKernels(ctx context.Context, file string, shapes []tensor.Shape, config engine.Config) error {
	names := engine.KernelsOf(ctx, file)
	var refusals []error
	for _, name := range names {
		if slices.Contains(w.kernels, name) {
			continue
		}
		w.kernels = append(w.kernels, name)
		if err := w.addFile(ctx, name, shapes, config); err != nil && len(shapes) > 0 && len(names) > 1 && ctx.Err() == nil {
			refusals = append(refusals, fmt.Errorf("%s: %w", name, err))
		} else if err != nil {
			return err
		}
	}
	if len(refusals) == len(names) {
		return refusals[0]
	}
	w.leftOut = append(w.leftOut, refusals...)
	return nil
}

func (w *workload) addFile(ctx context.Context, name string, shapes []tensor.Shape, config engine.Config) error {
	jobs, build, err := w.open(ctx, name, shapes, config)
	if _, bad := errors.AsType[*engine.InputError](err); bad || err != nil && ctx.Err() != nil {
		return errors.Join(ctx.Err(), err)
	}
	if err != nil {
		w.unbuilt = append(w.unbuilt, engine.Result{Op: "unknown", DType: tensor.F32, Backend: name, Status: engine.Failed, Error: err.Error(), Caveats: []string{}})
		return nil
	}
	w.jobs, w.builds = append(w.jobs, jobs...), append(w.builds, build)
	return nil
}

// add gives the shapes to a kernel file, and to an op or a suite that is written without one.
func (w *workload) add(ctx context.Context, arg string, shapes []tensor.Shape, dtypes dtypeList, config engine.Config) (err error) {
	items := []suites.Item{{File: arg}}
	if !engine.IsKernelFile(arg) {
		items, _, _ = suiteLibrary().Items(dtypes, arg) // readWorkload has checked the arguments
	}
	for i := 0; err == nil && i < len(items); i++ {
		switch item := items[i]; {
		case item.File != "":
			err = w.addKernels(ctx, item.File, shapes, config)
		case len(shapes) == 0 || hasShape(arg):
			err = w.addOp(item.Case.Op, item.Case.Shape)
		default:
			err = w.addOp(item.Case.Op, shapes...)
		}
	}
	return err
}

func (w *workload) addOp(op *tensor.Op, shapes ...tensor.Shape) error {
	for _, shape := range shapes {
		c, err := tensor.NewCase(op, shape)
		if err != nil {
			return err
		}
		name := c.String()
		listed := func(job engine.Job) bool { return job.Contender == nil && job.Case.String() == name }
		if !slices.ContainsFunc(w.jobs, listed) {
			w.jobs = append(w.jobs, engine.Job{Case: c})
		}
	}
	return nil
}
