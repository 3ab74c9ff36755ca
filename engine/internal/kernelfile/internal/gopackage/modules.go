package gopackage

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// loneModule is the module that is made for a file outside any.
const loneModule = "kernel"

// localModule is one whose files are the user's to edit: the kernel's, another of its workspace, or a replacement in a folder.
type localModule struct {
	path, root string
	// version is what a traceback puts after the path of a replacement, as in "@v1.2.0".
	version string
}

// findModule takes a folder that Go could not import, such as one with a space in its name, to be outside the module.
func (p *Package) findModule(ctx context.Context) {
	dir := p.Folders[0]
	for root := dir; root != filepath.Clean(os.TempDir()); root = filepath.Dir(root) { // Go ignores a go.mod there
		text, err := p.tree.Origin.Read(ctx, filepath.Join(root, "go.mod"))
		p.root, p.modules = root, []localModule{{path: modfile.ModulePath([]byte(text)), root: root}}
		if err == nil && p.modules[0].path != "" && module.CheckImportPath(p.importPath(dir)) == nil {
			p.addOther(ctx, filepath.Join(root, "go.mod"))
			p.sums = []string{filepath.Join(root, "go.sum")}
			p.addOther(ctx, p.sums[0])
			p.findOtherModules(ctx, text)
			return
		}
		if err == nil || root == filepath.Dir(root) {
			break
		}
	}
	p.root, p.modules, p.lone = dir, []localModule{{path: loneModule, root: dir}}, true
}

// addOther returns nil for a file that is missing.
func (p *Package) addOther(ctx context.Context, path string) *File {
	added, err := p.tree.Add(ctx, path)
	if err != nil {
		return nil
	}
	p.Others = append(p.Others, &File{Path: added.Path, Name: added.Name, Text: added.Text})
	return p.Others[len(p.Others)-1]
}

// findOtherModules lists them in the order in which Go prefers them. What cannot be parsed is left for Go to report.
func (p *Package) findOtherModules(ctx context.Context, goMod string) {
	own, err := modfile.Parse("go.mod", []byte(goMod), nil)
	if err != nil {
		return
	}
	resolve := func(base, folder string) string {
		if filepath.IsAbs(folder) {
			return filepath.Clean(folder)
		}
		return filepath.Join(base, folder)
	}
	addReplacements := func(base string, replacements []*modfile.Replace) {
		for _, replace := range replacements {
			for _, required := range own.Require {
				if required.Mod.Path == replace.Old.Path && replace.New.Version == "" && cmp.Or(replace.Old.Version, required.Mod.Version) == required.Mod.Version {
					p.modules = append(p.modules, localModule{required.Mod.Path, resolve(base, replace.New.Path), "@" + required.Mod.Version})
				}
			}
		}
	}
	if base, work := p.readWorkspace(ctx); work != nil {
		for _, use := range work.Use {
			root := resolve(base, use.Path)
			if goMod := filepath.Join(root, "go.mod"); root != p.root {
				if file := p.addOther(ctx, goMod); file != nil {
					p.modules = append(p.modules, localModule{path: modfile.ModulePath([]byte(file.Text)), root: root})
				}
			}
		}
		addReplacements(base, work.Replace)
	}
	addReplacements(p.root, own.Replace)
}

// readWorkspace returns the go.work that applies, if any, and its folder.
func (p *Package) readWorkspace(ctx context.Context) (folder string, work *modfile.WorkFile) {
	var paths []string
	switch chosen := p.flags.setting("GOWORK"); chosen {
	case "off":
	case "", "auto":
		for child, dir := "", p.root; dir != child; child, dir = dir, filepath.Dir(dir) {
			paths = append(paths, filepath.Join(dir, "go.work"))
		}
	default:
		paths = []string{chosen}
	}
	for _, path := range paths {
		// Adding a missing file would have it watched for.
		if text, err := p.tree.Origin.Read(ctx, path); err == nil {
			p.addOther(ctx, path)
			p.sums = append(p.sums, path+".sum")
			work, _ = modfile.ParseWork(path, []byte(text), nil)
			return filepath.Dir(path), work
		}
	}
	return "", nil
}

// folderOf returns where a package of a local module lies, or "" for any other package.
func (p *Package) folderOf(imported string) (folder string) {
	longest := 0
	for _, m := range p.modules {
		if relative, within := strings.CutPrefix(imported+"/", m.path+"/"); within && len(m.path) > longest {
			folder, longest = filepath.Join(m.root, relative), len(m.path)
		}
	}
	return folder
}

// importPath also gives the path by which a traceback knows a file.
func (p *Package) importPath(file string) string {
	imported, nearest := file, 0
	for _, m := range p.modules {
		if relative, err := filepath.Rel(m.root, file); err == nil && filepath.IsLocal(relative) && len(m.root) > nearest {
			imported, nearest = path.Join(m.path+m.version, filepath.ToSlash(relative)), len(m.root)
		}
	}
	return imported
}
