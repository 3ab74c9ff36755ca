package tuning

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/gitbase"
	"github.com/tensortop/tensortop/engine/internal/gitrepo"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/kernelname"
)

// renameShare is how many of their lines a removed and an added file must share to be one, as for git.
const renameShare = 0.5

// reading is a kernel as it was read on one side. With no name, that side has no such kernel.
type reading struct {
	name string
	file *kernelfile.File
	err  error
	// terms are known of most files that fail too.
	terms kernelfile.Terms
}

// dependencies starts with its own file.
func (r reading) dependencies() []string {
	if mistake, ok := errors.AsType[*kernelfile.Error](r.err); ok {
		return mistake.Dependencies
	}
	if r.file == nil {
		return nil
	}
	return r.file.Dependencies()
}

// baseKernel is a kernel on the base and in the working tree.
type baseKernel struct {
	old, new reading
	// path is its file's: the present one, if there is any.
	path string
	// borrowed says that the base's file had no directives, and stripped that the present one has none.
	borrowed, stripped bool
}

// baseFile has the path of a file on each side, or "".
type baseFile struct{ old, new string }

// baseTree finds the kernels of a working tree and of its merge base.
type baseTree struct{ *gitbase.Base }

// kernels lists those under the roots, in the order of their paths. Each root must have one; written has their names for that error.
func (t baseTree) kernels(ctx context.Context, written []string) ([]baseKernel, error) {
	files := t.files(ctx)
	found := make([][]baseKernel, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			found[i] = t.kernelsIn(ctx, file)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	kernels := withoutReferences(slices.Concat(found...))
	slices.SortStableFunc(kernels, func(a, b baseKernel) int { return strings.Compare(a.path, b.path) })
	for i, root := range t.Roots {
		if !slices.ContainsFunc(kernels, func(k baseKernel) bool { return gitrepo.Holds(root, k.path) }) {
			return nil, noKernelIn(written[i])
		}
	}
	return kernels, nil
}

func noKernelIn(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return badinput.Errorf("%s is no file or folder, and the base has no kernel there; with --base, name folders or kernel files", path)
	case info.IsDir():
		return badinput.Errorf("%s holds no kernel file with directives; what git ignores is left out, as are submodules", path)
	}
	return badinput.Errorf("%s is no kernel file with directives; name a kernel's own file, or its folder", path)
}

// files lists those that may hold a kernel on either side. A removed one is paired with the added one that is most like it.
func (t baseTree) files(ctx context.Context) (files []baseFile) {
	added := map[int]string{}
	for _, path := range t.Files {
		content, wanted := kernelfile.Peek(ctx, path)
		if !wanted && t.Had(path) && t.Changed(path) {
			_, wanted = kernelfile.Peek(ctx, t.nameOnBase(path))
		}
		if wanted && t.Had(path) {
			files = append(files, baseFile{path, path})
		} else if wanted {
			added[len(files)] = content
			files = append(files, baseFile{new: path})
		}
	}
	var removed []string
	var matches []rename
	for _, path := range t.Removed {
		if !t.Covers(path) && len(added) == 0 {
			continue
		}
		if content, wanted := kernelfile.Peek(ctx, t.nameOnBase(path)); wanted {
			removed = append(removed, path)
			for i, text := range added {
				matches = append(matches, rename{path, i, sharedLines(content, text)})
			}
		}
	}
	slices.SortFunc(matches, rename.compare)
	for _, m := range matches {
		if i := slices.Index(removed, m.from); i >= 0 && files[m.to].old == "" && m.share >= renameShare {
			files[m.to].old, removed = m.from, slices.Delete(removed, i, i+1)
		}
	}
	for _, path := range removed {
		if t.Covers(path) {
			files = append(files, baseFile{old: path})
		}
	}
	return files
}

// rename is how much a removed file is like an added one.
type rename struct {
	from  string
	to    int
	share float64
}

func (a rename) compare(b rename) int {
	return cmp.Or(cmp.Compare(b.share, a.share), cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from))
}

// sharedLines is the share of the longer text that is in lines of the other. Short lines, such as a lone brace, count for little.
func sharedLines(a, b string) float64 {
	count, shared := map[string]int{}, 0
	for line := range strings.Lines(a) {
		count[line]++
	}
	for line := range strings.Lines(b) {
		if count[line]--; count[line] >= 0 {
			shared += len(line)
		}
	}
	return float64(shared) / float64(max(len(a), len(b)))
}

// nameOf is relative to the working folder, unless a link would make ".." lead elsewhere.
func nameOf(path string) string {
	here, _ := os.Getwd() // without one, Rel fails
	resolved, _ := filepath.EvalSymlinks(here)
	if relative, err := filepath.Rel(resolved, path); err == nil && (here == resolved || filepath.IsLocal(relative)) {
		return filepath.ToSlash(relative)
	}
	return path
}

func (t baseTree) nameOnBase(path string) string { return t.Commit + ":" + nameOf(path) }

func (t baseTree) kernelsIn(ctx context.Context, file baseFile) []baseKernel {
	var olds, news []reading
	if file.old != "" {
		olds = readKernels(ctx, t.nameOnBase(file.old))
	}
	if file.new != "" {
		news = readKernels(ctx, nameOf(file.new))
	}
	kernels := pairReadings(olds, news)
	for i := range kernels {
		k := &kernels[i]
		k.path, k.stripped = cmp.Or(file.new, file.old), file.new != "" && len(news) == 0
		k.borrowed = file.old != "" && len(olds) == 0 && k.new.file != nil
		if k.borrowed {
			k.old.name = t.nameOnBase(file.old)
			k.old.file, k.old.err = kernelfile.ReadBorrowing(ctx, k.old.name, k.new.file)
		}
	}
	return kernels
}

// readKernels finds none in a file with no directives.
func readKernels(ctx context.Context, file string) (readings []reading) {
	if content, wanted := kernelfile.Peek(ctx, file); !wanted && content != "" {
		return nil
	}
	for _, name := range kernelfile.Kernels(ctx, file) {
		f, err := kernelfile.Read(ctx, name)
		if mistake, ok := errors.AsType[*kernelfile.Error](err); !ok || mistake.Kind != kernelfile.NoDirectives {
			readings = append(readings, reading{name, f, err, kernelfile.TermsOf(f, err)})
		}
	}
	return readings
}

// pairReadings pairs a file's kernels by name, then by their calls. A file's only kernel is otherwise the other side's first.
func pairReadings(olds, news []reading) (kernels []baseKernel) {
	section := func(r reading) string {
		_, name := kernelname.Cut(r.name)
		return name
	}
	for _, newer := range news {
		kernels = append(kernels, baseKernel{new: newer})
	}
	for _, same := range []func(old, newer reading) bool{
		func(old, newer reading) bool { return section(old) == section(newer) },
		func(old, newer reading) bool {
			return old.file != nil && newer.file != nil && kernelfile.SameCalls(old.file, newer.file)
		},
		func(old, newer reading) bool { return section(old) == "" || section(newer) == "" },
	} {
		for i, k := range kernels {
			if j := slices.IndexFunc(olds, func(old reading) bool { return same(old, k.new) }); j >= 0 && k.old.name == "" {
				kernels[i].old = olds[j]
				olds = slices.Delete(olds, j, j+1)
			}
		}
	}
	if len(news) == 1 && news[0].err != nil && section(news[0]) == "" {
		return kernels // a mistake hides the file's sections, which are not therefore gone
	}
	for _, old := range olds {
		kernels = append(kernels, baseKernel{old: old})
	}
	return kernels
}

// withoutReferences drops the files that are no kernel, and have directives only as another's reference, such as its call line.
func withoutReferences(kernels []baseKernel) []baseKernel {
	isReference := map[string]bool{}
	for _, k := range kernels {
		for _, side := range []reading{k.old, k.new} {
			if file := side.terms["reference"]; file != "" {
				isReference[filepath.Join(filepath.Dir(side.dependencies()[0]), file)] = true
			}
		}
	}
	return slices.DeleteFunc(kernels, func(k baseKernel) bool { return isReference[k.path] && k.old.terms == nil && k.new.terms == nil })
}

// changed goes by the text that was read, which sees through links and submodules, and by git, which knows of every other kind of file.
func (t baseTree) changed(k baseKernel) bool {
	if k.old.name == "" || k.new.name == "" || t.Changed(k.path) || slices.ContainsFunc(slices.Concat(k.old.dependencies(), k.new.dependencies()), t.Changed) {
		return true
	}
	if k.new.terms["library"] != "" || k.new.file != nil && k.new.file.LinksOwnBuild() {
		return true // nothing says what the user's build made it of
	}
	if k.old.file == nil || k.new.file == nil {
		return k.old.file != k.new.file
	}
	return k.old.file.Fingerprint() != k.new.file.Fingerprint()
}
