package tuning

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/tensortop/tensortop/engine/internal/badinput"
	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/engine/tuning/internal/watcher"
	"github.com/tensortop/tensortop/internal/kernelname"
	"github.com/tensortop/tensortop/internal/text"
)

// maxFiles is far more than a screen can show side by side.
const maxFiles = 32

// Watch returns a session that evaluates each file now, and again whenever it or
// one of its headers is saved. It never writes to them. Each kernel section counts as a file,
// "mm.c#tiled". A file that cannot be read at the start, or has no device, is an
// [*engine.InputError]; any other mistake is a version that says so. A store that fails
// is among [Session.Notices]. Call [Session.Close] when done.
func Watch(names []string, options Options, audience Audience) (*Session, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	if len(names) == 0 || len(names) > maxFiles {
		return nil, badinput.Errorf("%d files to watch; expected 1 to %d", len(names), maxFiles)
	}
	b := &builder{Options: options}
	var files []*watchedFile
	kernels := 0
	for _, name := range distinct(names) {
		file := &watchedFile{name: name, builder: b, fingerprints: map[string]string{}}
		file.read(context.Background())
		for _, first := range file.kernels {
			if err := asInput(first.err); err != nil {
				return nil, err
			}
			if _, err := b.device(context.Background(), first.api); err != nil {
				return nil, fmt.Errorf("cannot run %s: %w", name, err)
			}
		}
		files, kernels = append(files, file), kernels+len(file.kernels)
	}
	if kernels > maxFiles {
		return nil, badinput.Errorf("%d kernels to watch; expected at most %d, so name some as FILE#NAME", kernels, maxFiles)
	}
	s := newSession(options, audience, newWorkerSource(options.Config.Timeout))
	for _, file := range files {
		for _, first := range file.kernels {
			s.openLine(first.file, b)
		}
	}
	for _, file := range files {
		s.follow(file)
	}
	return s, nil
}

// distinct leaves out a name that is repeated, and a section of a file that is named whole too.
func distinct(names []string) (kept []string) {
	var covered []string
	for _, name := range names {
		if kernels := kernelfile.Kernels(context.Background(), name); kernels[0] != name {
			covered = append(covered, kernels...)
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(slices.Concat(covered, kept), func(other string) bool { return filepath.Clean(other) == filepath.Clean(name) }) {
			kept = append(kept, name)
		}
	}
	return kept
}

// watchedFile is a name that is watched. Its kernels may come and go.
type watchedFile struct {
	name    string
	builder *builder
	// kernels are as they were last read, and fingerprints as each was last submitted.
	kernels      []fileSnapshot
	fingerprints map[string]string
	// submitted are the paths at the time of the latest version.
	submitted []string
}

func (w *watchedFile) read(ctx context.Context) {
	var kernels []fileSnapshot
	for _, name := range kernelfile.Kernels(ctx, w.name) {
		kernels = append(kernels, readSnapshot(ctx, name, w.builder))
	}
	// A mistake that hides the sections is a version of each kernel that there was.
	if whole := kernels[0]; whole.err != nil && whole.file == w.name && w.kernels != nil {
		kernels = nil
		for _, earlier := range w.kernels {
			whole.file = earlier.file
			kernels = append(kernels, whole)
		}
	}
	w.kernels = kernels
}

func (w *watchedFile) paths() (paths []string) {
	for _, kernel := range w.kernels {
		paths = append(paths, kernel.paths...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// follow submits the file's kernels now, and after each save. It is read again once it is
// tracked, since a save after the first reading need not have left a later time on it.
func (s *Session) follow(file *watchedFile) {
	began := file.kernels[0].began
	if kernelfile.IsStored(file.name) {
		for _, kernel := range file.kernels {
			s.submit(kernel.savedFile, began) // no save changes it
		}
		return
	}
	w := watcher.New(watcher.DefaultTiming())
	reread := func() {
		earlier := file.kernels
		file.read(s.group.Context)
		if paths := file.paths(); len(paths) > 0 {
			w.Track(paths, file.kernels[0].began)
		}
		s.changeKernels(earlier, file)
	}
	w.Track(file.paths(), time.Now())
	reread()
	file.submitted = file.paths()
	for _, kernel := range file.kernels {
		file.fingerprints[kernel.file] = kernel.fingerprint
		if !s.raceAgain(kernel.savedFile) {
			s.submit(kernel.savedFile, began)
		}
	}
	s.group.Go(func() {
		defer w.Close()
		for {
			// Reading waits for a library's writer, whose closing of the file need not change its time.
			saved, err := time.Now(), s.group.Context.Err()
			if !slices.ContainsFunc(file.kernels, func(k fileSnapshot) bool { return k.failure == kernelfile.BusyLibrary }) {
				saved, err = w.Wait(s.group.Context)
			}
			if err != nil {
				return
			}
			reread()
			for _, kernel := range s.affected(file) {
				file.fingerprints[kernel.file], file.submitted = kernel.fingerprint, file.paths()
				s.submit(kernel.savedFile, saved)
			}
		}
	})
}

// awaitsLibrary reports whether the user's build has, for now, taken away a library that an earlier version named.
func (w *watchedFile) awaitsLibrary(kernel fileSnapshot) bool {
	return (kernel.failure == kernelfile.NoLibrary || kernel.failure == kernelfile.BusyLibrary) &&
		!slices.ContainsFunc(kernel.paths, func(path string) bool { return !slices.Contains(w.submitted, path) })
}

// affected returns the kernels that a save has changed or, if it changed none, all but those in libraries.
// Those that did not build follow, since another kernel's code may have been the cause.
func (s *Session) affected(file *watchedFile) (kernels []fileSnapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unbuilt []fileSnapshot
	present := slices.DeleteFunc(slices.Clone(file.kernels), file.awaitsLibrary)
	for _, kernel := range present {
		latest := s.latest(kernel.file, anyVersion)
		if kernel.err != nil || kernel.fingerprint != file.fingerprints[kernel.file] {
			kernels = append(kernels, kernel)
		} else if latest == nil || latest.State == Building || latest.State == Checking || latest.State == Unbuilt {
			unbuilt = append(unbuilt, kernel)
		}
	}
	if kernels == nil {
		return slices.DeleteFunc(present, func(kernel fileSnapshot) bool { return kernel.inLibrary })
	}
	return append(kernels, unbuilt...)
}

// changeKernels opens the line of a kernel that is new, and stops running one that is gone.
func (s *Session) changeKernels(earlier []fileSnapshot, file *watchedFile) {
	for _, kernel := range file.kernels {
		var opened bool
		s.locked(func() { opened = s.lines[kernel.file] != nil })
		if !opened {
			s.openLine(kernel.file, file.builder)
		}
	}
	for _, kernel := range earlier {
		if slices.ContainsFunc(file.kernels, func(now fileSnapshot) bool { return now.file == kernel.file }) {
			continue
		}
		delete(file.fingerprints, kernel.file)
		s.removeFromMonitor(kernel.file)
		if kernel.file != file.name {
			s.notify("%s is no longer in the file; its versions are kept", kernel.file)
		}
	}
}

// fileSnapshot is a file as it was read at one moment. If it could not be read, its build says why.
type fileSnapshot struct {
	savedFile
	began time.Time
	// paths are the files in which a change makes a new version.
	paths []string
	api   string
	// fingerprint is the same while nothing changes that bears on the kernel. Only a section, or a kernel in a library, has one.
	fingerprint string
	inLibrary   bool
	err         error
	failure     kernelfile.Kind
}

func readSnapshot(ctx context.Context, name string, b *builder) fileSnapshot {
	r := fileSnapshot{savedFile: savedFile{file: name}, began: time.Now()}
	f, err := kernelfile.Read(ctx, name)
	if err != nil {
		r.err, r.build = err, func(ctx context.Context) (*builtKernel, error) { return nil, b.trySuggestion(ctx, err) }
		if mistake, ok := errors.AsType[*kernelfile.Error](err); ok {
			r.paths, r.failure = mistake.Dependencies, mistake.Kind
		}
		if kernelfile.OnDisk(name) {
			r.sources = readAsTheyAre(name, r.paths)
		}
		return r
	}
	r.sources = append(f.Sources(), f.Libraries()...)
	r.api, r.inLibrary = f.Language.API(), f.HasLibrary()
	if _, kernel := kernelname.Cut(name); kernel != "" || r.inLibrary {
		r.fingerprint = f.KernelFingerprint()
	}
	r.paths, r.build = f.Dependencies(), func(ctx context.Context) (*builtKernel, error) { return b.build(ctx, f, nil) }
	return r
}

// readAsTheyAre keeps the text of a version whose directives are at fault.
func readAsTheyAre(name string, paths []string) (sources []source) {
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if content, err := text.ReadFile(path); err == nil {
			sources = append(sources, source{Path: path, Text: content})
		}
	}
	if file, _ := kernelname.Cut(name); len(sources) > 0 && filepath.Base(sources[0].Path) != filepath.Base(file) {
		return nil // the file itself is gone
	}
	return sources
}
