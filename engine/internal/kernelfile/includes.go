package kernelfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
)

// mostListings bounds the tuned values for which the compiler is asked what a file includes.
const mostListings = 64

// deviceMacros make a host's preprocessor take the branches that a device's compiler will.
var deviceMacros = map[Language]string{CUDA: "-D__CUDACC__", OpenCL: "-D__OPENCL_VERSION__=120", Metal: "-D__METAL_VERSION__=300"}

// followIncludes reads every header of the units, and of a reference's file, which may be nil.
// The compiler is asked only about a unit in which a macro names a header.
func (f *File) followIncludes(ctx context.Context, plain *sources.File) error {
	if err := f.tree.Follow(ctx); err != nil {
		return err
	}
	for _, unit := range append(slices.Clone(f.units), plain) {
		if unit == nil || !slices.ContainsFunc(f.includedBy(unit), (*sources.File).ComputesIncludes) {
			continue
		}
		for _, values := range f.valuesForIncludes() {
			for grown := true; grown; {
				var err error
				if grown, err = f.variant(values).addComputed(ctx, unit); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (f *File) includedBy(unit *sources.File) []*sources.File {
	return sources.Closure(append([]*sources.File{unit}, f.forced...)...)
}

// valuesForIncludes lists the defaults, then the combinations of those tuned names that the preprocessor uses.
func (f *File) valuesForIncludes() []Values {
	used := func(name string) bool {
		return slices.ContainsFunc(f.files(), func(file *sources.File) bool {
			return slices.ContainsFunc(file.Preprocessor, func(line []lex.Token) bool {
				return len(line) > 2 && lex.Has(line[2:], name) && (line[1].Text != "define" || line[2].Text != name)
			})
		})
	}
	relevant, spec := *f, *f.spec
	spec.Tunables = slices.DeleteFunc(slices.Clone(spec.Tunables), func(t Tunable) bool { return !used(t.Name) })
	relevant.spec = &spec
	all := relevant.Combinations()
	return all[:min(len(all), mostListings)]
}

// addComputed has the compiler list a unit's headers, and reads those that are new. With no compiler it reads none.
func (v *variant) addComputed(ctx context.Context, unit *sources.File) (grown bool, err error) {
	var work Artifact
	if err := work.makeFolder(); err != nil {
		return false, err
	}
	defer func() { _ = work.Close() }()
	root, files := filepath.Join(work.Folder, "src"), v.includedBy(unit)
	job := toolchain.Job{Dir: sources.Mirror(root, v.tree.Dir), Temp: work.Folder, Flags: v.mirroredFlags(root)}
	listed := toolchain.Unit{Path: sources.Mirror(root, unit.Path) + unitSuffix, Dialect: v.dialectOf(unit)}
	if v.Language.API() != "" {
		listed.Dialect = v.Language.c().hostLanguage.c().compiler
		job.Flags = slices.DeleteFunc(append(job.Flags, deviceMacros[v.Language]), func(flag string) bool {
			return !slices.ContainsFunc([]string{"-D", "-U", "-I", "-i"}, func(prefix string) bool { return strings.HasPrefix(flag, prefix) })
		})
	}
	// The originals come before the system's folders, which may have a header of the same name.
	for _, folder := range v.foldersOfComputed(files) {
		job.Flags = append(job.Flags, "-iquote"+folder)
	}
	for _, folder := range v.tree.Search {
		job.Flags = append(job.Flags, "-I"+folder)
	}
	if err := errors.Join(v.copyFiles(root, files), sources.Write(listed.Path, v.unitText(unit))); err != nil {
		return false, err
	}
	headers, err := job.Dependencies(ctx, listed)
	if err != nil {
		return false, ctx.Err() // the build says what is wrong
	}
	return v.tree.AddComputed(ctx, files, root, headers)
}

// foldersOfComputed lists the folders of those files in which a macro names a header.
func (f *File) foldersOfComputed(files []*sources.File) (folders []string) {
	for _, file := range files {
		if folder := filepath.Dir(file.Path); file.ComputesIncludes() && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (v *variant) copyFiles(root string, files []*sources.File) error {
	return v.tree.Copy(root, files, func(file *sources.File) string { return csource.Apply(file.Text, v.edits[file]) })
}

// offerComputed gives a device's compiler copies of the headers that macros name, which cannot be written into the text.
func (v *variant) offerComputed(a *Artifact) error {
	var headers []*sources.File
	for _, file := range v.files() {
		headers = append(headers, file.Computed...)
	}
	if headers == nil {
		return nil
	}
	if err := a.makeFolder(); err != nil {
		return err
	}
	root := filepath.Join(a.Folder, "include")
	var folders []string
	for _, folder := range append(v.foldersOfComputed(v.files()), v.tree.Search...) {
		folders = append(folders, sources.Mirror(root, folder))
	}
	a.Source.IncludeDirs = append(folders, a.Source.IncludeDirs...)
	in := inliner{variant: v}
	return v.tree.Copy(root, headers, func(file *sources.File) string {
		text := in.expand(file)
		a.Digest += text
		return text
	})
}

// mirroredFlags points each folder of headers in the flags at its copy, and makes the paths of libraries absolute.
func (v *variant) mirroredFlags(root string) []string {
	var flags []string
	for _, flag := range v.spec.Flags {
		if dir, ok := includeDir(flag); ok && filepath.IsAbs(dir) {
			copied := strings.TrimSuffix(flag, dir) + sources.Mirror(root, dir)
			if slices.Contains(v.tree.Search, v.tree.Abs(dir)) {
				flag = copied
			} else if _, err := os.Stat(sources.Mirror(root, dir)); err == nil {
				flags = append(flags, copied) // a library's folder may hold some of the user's files
			}
		} else if dir, ok := strings.CutPrefix(flag, "-L"); ok {
			flag = "-L" + v.tree.Abs(dir)
		} else if toolchain.IsBinary(flag) {
			flag = v.tree.Abs(flag)
		}
		flags = append(flags, flag)
	}
	return flags
}

// nativeFlags lets the compiler find the copies, and only after all of them the original of what was not
// copied. Were it to see a header both ways, #pragma once would take them for two.
func (v *variant) nativeFlags(root string) []string {
	flags, last, folders := v.mirroredFlags(root), "-idirafter", v.tree.Search
	if v.Language.c().compiler == toolchain.CUDA {
		last = "-I" // nvcc has no other
	} else if !slices.Contains(folders, v.tree.Dir) {
		flags, folders = append(flags, last+sources.Mirror(root, v.tree.Dir)), append([]string{v.tree.Dir}, folders...)
	}
	if v.tree.Origin.InGit() {
		return flags
	}
	for _, folder := range folders {
		flags = append(flags, last+folder)
	}
	return flags
}
