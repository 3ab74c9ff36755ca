package gopackage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
)

const (
	// mainFolder is where, below the package, the overlay puts the program.
	mainFolder = "tensortop-guest"
	// oldestGo can build the guest's own code. From alignsFunctions on, the linker can be told to.
	oldestGo, alignsFunctions = "go1.21", "go1.25"
)

// ErrNoGo says that the go command is missing, or too old.
var ErrNoGo = errors.New("a .go file needs Go 1.21 or later on the PATH; see https://go.dev/dl")

// Job is one build of a package, into a program.
type Job struct {
	// Folder is empty, and takes all that is written.
	Folder string
	// Edited has the text to build in place of some files'. Main has the program's own files, by name.
	Edited map[*File]string
	Main   map[string]string
	// CompilerFlags are added to the user's, for the local modules. The package is then only compiled, and there is no program.
	CompilerFlags string
}

// ImportPath is how the program imports the package.
func (p *Package) ImportPath() string { return p.importPath(p.Folders[0]) }

// Build returns the program's path and what Go printed, in which files have the names that the user knows.
func (p *Package) Build(ctx context.Context, job Job) (program, log string, err error) {
	if _, err := exec.LookPath("go"); err != nil {
		return "", "", ErrNoGo
	}
	b := &builder{Package: p, Job: job, root: p.root}
	if p.lone {
		b.root = filepath.Join(job.Folder, "module")
	}
	if err := b.writeOverlay(); err != nil {
		return "", "", err
	}
	log, err = b.build(ctx)
	if failure, ok := errors.AsType[*toolchain.Failure](err); ok {
		err = errors.New(b.clean(failure.Log))
	}
	if program = filepath.Join(job.Folder, mainFolder); runtime.GOOS == "windows" {
		program += ".exe"
	}
	return program, b.clean(log), err
}

type builder struct {
	*Package
	Job
	// root is where Go runs: the module's folder, or one made for a lone file.
	root string
	// overlay has the copy of each path. With none, a file is hidden.
	overlay map[string]string
}

// placed returns where Go sees a file of the module.
func (b *builder) placed(path string) string {
	relative, _ := filepath.Rel(b.Package.root, path) // both are absolute
	return filepath.Join(b.root, relative)
}

func (b *builder) writeOverlay() error {
	b.overlay = map[string]string{}
	for _, folder := range b.Folders {
		entries, _ := os.ReadDir(folder) // a revision's folder may be gone
		for _, entry := range entries {
			switch path := filepath.Join(folder, entry.Name()); {
			case entry.IsDir():
			case slices.Contains(extensions, filepath.Ext(entry.Name())): // tests too, whose package Go compares with the renamed one
				b.overlay[b.placed(path)] = ""
			case b.lone && strings.Contains(b.Files[0].Text, "//go:embed") && entry.Name() != "go.mod":
				b.overlay[b.placed(path)] = path
			}
		}
	}
	// Go would add to a list of checksums, or start one, unless it is in the overlay.
	for _, path := range b.sums {
		b.overlay[path] = ""
		if _, err := os.Stat(path); err == nil {
			b.overlay[path] = path
		}
	}
	var errs []error
	put := func(path, text string) {
		b.overlay[b.placed(path)] = sources.Mirror(filepath.Join(b.Folder, "src"), strings.TrimPrefix(path, b.Package.root))
		errs = append(errs, sources.Write(b.overlay[b.placed(path)], text))
	}
	for _, f := range slices.Concat(b.Files, b.Others) {
		text, edited := b.Edited[f]
		if !edited {
			text = f.Text
		}
		put(f.Path, text)
	}
	for name, text := range b.Main {
		put(filepath.Join(b.Folders[0], mainFolder, name), text)
	}
	if b.lone {
		errs = append(errs, os.Mkdir(b.root, 0o700))
	}
	described, err := json.Marshal(map[string]any{"Replace": b.overlay})
	return errors.Join(append(errs, err, os.WriteFile(filepath.Join(b.Folder, "overlay.json"), described, 0o600))...)
}

func (b *builder) build(ctx context.Context) (log string, err error) {
	said, err := b.run(ctx, "env", "GOVERSION")
	if err != nil {
		return "", err
	}
	release := regexp.MustCompile(`(?m)^go1\.\d+`).FindString(said)
	if release != "" && version.Compare(release, oldestGo) < 0 {
		return "", fmt.Errorf("this is %s, and %w", release, ErrNoGo)
	}
	if b.lone {
		if _, err := b.run(ctx, "mod", "init", loneModule); err != nil {
			return "", err
		}
	}
	// Debugging data takes a third of the linker's time. With functions at the start
	// of a cache line, an edit elsewhere cannot change their speed by moving them.
	linkerFlags := "-w "
	if version.Compare(release, alignsFunctions) >= 0 {
		linkerFlags += "-funcalign=64 "
	}
	arguments := slices.Concat([]string{"build", "-buildvcs=false"}, b.flags.arguments, []string{
		"-trimpath", "-ldflags=" + linkerFlags + b.flags.value("ldflags"), "-overlay", filepath.Join(b.Folder, "overlay.json"),
	})
	if b.CompilerFlags != "" {
		own := regexp.MustCompile(`^[^-][^=]*=`).ReplaceAllString(b.flags.value("gcflags"), "")
		for _, m := range b.modules {
			arguments = append(arguments, "-gcflags="+m.path+"/...="+own+" "+b.CompilerFlags)
		}
		return b.run(ctx, append(arguments, b.ImportPath())...)
	}
	// Flags with no pattern apply to the packages that are named.
	return b.run(ctx, append(arguments, "-o", b.Folder+string(filepath.Separator), b.ImportPath(), b.ImportPath()+"/"+mainFolder)...)
}

func (b *builder) run(ctx context.Context, arguments ...string) (string, error) {
	environment := append([]string{"GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH, "GOTMPDIR=" + b.Folder}, b.flags.environment...)
	if b.flags.setting("GOPROXY") == "" {
		// Go would fetch modules and toolchains, and private modules even with no proxy.
		environment = append(environment, "GOPROXY=off", "GONOPROXY=none")
	}
	if b.lone {
		environment = append(environment, "GOWORK=off", "GO111MODULE=on")
	}
	return toolchain.Execute(ctx, b.root, environment, "go", arguments...)
}

var (
	packageHeading = regexp.MustCompile(`(?m)^(# \S+|package \S+/` + mainFolder + `|go: downloading .*)\n`)
	// heldBack is what Go says when it may not download, or may not write.
	heldBack = regexp.MustCompile(`disabled by GOPROXY=off|toolchain not available|is part of the overlay`)
)

// clean gives the files in Go's output their own names. It has them by their copies' paths or by their own, relative to where it ran.
func (b *builder) clean(log string) string {
	var pairs []string
	for _, f := range slices.Concat(b.Files, b.Others) {
		for _, path := range []string{b.overlay[b.placed(f.Path)], b.placed(f.Path)} {
			pairs = append(pairs, path+":", f.Name+":")
			if relative, err := filepath.Rel(b.root, path); err == nil {
				pairs = append(pairs, "."+string(filepath.Separator)+relative+":", f.Name+":", relative+":", f.Name+":")
			}
		}
		pairs = append(pairs, b.importPath(f.Path)+":", f.Name+":")
	}
	log = strings.NewReplacer(pairs...).Replace(packageHeading.ReplaceAllString(strings.ReplaceAll(log, "\r\n", "\n"), ""))
	switch {
	case b.lone && (strings.Contains(log, "no required module provides") || heldBack.MatchString(log)):
		log += fmt.Sprintf("%s is in no module; run go mod init with the project's import path, then go mod tidy, in the project's top folder", b.Files[0].Name)
	case heldBack.MatchString(log):
		log += fmt.Sprintf("tensortop downloads nothing, and leaves go.mod and go.sum alone; run go build ./... in %s first", b.root)
	}
	return log
}
