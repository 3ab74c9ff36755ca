package suites

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile"
	"github.com/tensortop/tensortop/internal/casename"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

type resolver struct {
	Library
	items []Item
	seen  map[string]bool
	// lacking has, for each type, the ops that were left out for want of it.
	lacking map[tensor.DType][]string
	// open is the files being read, outermost first; finished, those that need not be read again.
	open     []string
	finished map[fileInTypes]bool
}

type fileInTypes struct{ path, dtypes string }

// scope is what an entry takes from the list that holds it.
type scope struct {
	// dir is what a path is relative to.
	dir string
	// dtypes are for an entry that has no type. With none it is f32.
	dtypes []tensor.DType
	// inSuite lets an op that has none of the types be left out.
	inSuite bool
}

func (r *resolver) addAll(entries []string, in scope) error {
	for _, entry := range entries {
		if err := r.add(strings.TrimSpace(entry), in); err != nil {
			return err
		}
	}
	return nil
}

func (r *resolver) add(entry string, in scope) error {
	if isSuite, err := r.addSuite(entry, in); isSuite {
		return err
	}
	if colon := strings.LastIndex(entry, ":"); colon >= 0 {
		if dtype, err := tensor.ParseDType(entry[colon+1:]); err == nil {
			if isSuite, err := r.addSuite(entry[:colon], scope{dir: in.dir, dtypes: []tensor.DType{dtype}}); isSuite {
				return err
			}
		}
	}
	if len(r.open) > 0 && kernelfile.Recognises(entry) {
		return r.addItem(Item{File: in.path(entry)})
	}
	return r.addOp(entry, in)
}

func (in scope) path(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	return filepath.Join(in.dir, entry)
}

// addSuite adds nothing if the name is no suite's.
func (r *resolver) addSuite(name string, in scope) (isSuite bool, err error) {
	in.inSuite = true
	if isFile(name) {
		return true, r.addFile(in.path(name), in)
	}
	suite, isBuiltin := builtin(name)
	_, notOp := tensor.LookupOp(name)
	// Within a file, its own name means the op or the built-in suite that it hides.
	if file, found := r.file(name); found && (!slices.Contains(r.open, file) || !isBuiltin && notOp != nil) {
		return true, r.addFile(file, in)
	}
	for _, entry := range suite.Entries {
		if err := r.addOp(entry, in); err != nil {
			return true, err
		}
	}
	return isBuiltin, nil
}

func (r *resolver) addOp(entry string, in scope) error {
	c, err := tensor.ParseCase(entry)
	if err != nil {
		return r.explain(entry, err)
	}
	if len(in.dtypes) == 0 || casename.Split(entry).HasType {
		return r.addItem(Item{Case: c})
	}
	hasAny := slices.ContainsFunc(in.dtypes, func(d tensor.DType) bool { return slices.Contains(c.Op.DTypes(), d) })
	for _, dtype := range in.dtypes {
		typed, err := c.As(dtype)
		switch {
		case err == nil:
			if err := r.addItem(Item{Case: typed}); err != nil {
				return err
			}
		case !hasAny && !in.inSuite:
			return err
		case !slices.Contains(r.lacking[dtype], c.Op.Name):
			r.lacking[dtype] = append(r.lacking[dtype], c.Op.Name)
		}
	}
	return nil
}

func (r *resolver) addItem(item Item) error {
	if r.seen[item.String()] {
		return nil
	}
	if len(r.items) == maxCases {
		return fmt.Errorf("there are over %d cases; split them into several runs", maxCases)
	}
	r.seen[item.String()], r.items = true, append(r.items, item)
	return nil
}

func (r *resolver) addFile(path string, in scope) error {
	path = filepath.Clean(path)
	key := fileInTypes{path, fmt.Sprint(in.dtypes)}
	switch {
	case r.finished[key]:
		return nil
	case slices.Contains(r.open, path):
		return fmt.Errorf("%s includes itself", path)
	case len(r.open) == maxNesting:
		return fmt.Errorf("suites nest over %d deep", maxNesting)
	}
	suite, err := read(path)
	if err == nil {
		r.open, in.dir = append(r.open, path), filepath.Dir(path)
		err = r.addAll(suite.Entries, in)
		r.open, r.finished[key] = r.open[:len(r.open)-1], true
	}
	if err != nil {
		return fmt.Errorf("suite %s: %w", path, err)
	}
	return nil
}

// explain offers a suite's name where that is nearer than any op's.
func (r *resolver) explain(entry string, asCase error) error {
	written := casename.Split(entry)
	name := written.Name
	if _, err := tensor.LookupOp(name); err == nil {
		return asCase
	}
	names := r.Names()
	switch isSuite := slices.Contains(names, strings.ToLower(name)); {
	case isSuite && written.HasShape:
		return fmt.Errorf("%s is a suite, and takes no shape; give an op, as in reduce-sum-0:512x512 (tensortop ops lists them)", name)
	case isSuite:
		_, err := tensor.ParseDType(written.Type)
		return fmt.Errorf("%s: %w", name, err)
	case name != entry && kernelfile.Recognises(name):
		return fmt.Errorf("%s is a kernel file, whose shapes and type come from its own directives; list it by its path alone", text.Clip(name))
	case kernelfile.Recognises(entry):
		return fmt.Errorf("%s is a kernel file; give it to tensortop watch, run or check", text.Clip(entry))
	case name == entry && filepath.Ext(entry) != "":
		return fmt.Errorf("%q is no case, suite, .toml file or kernel file", text.Clip(entry))
	}
	all := slices.Clone(names)
	for _, op := range tensor.Ops() {
		all = append(all, op.Name)
	}
	if nearest := text.Suggest(name, all); !written.HasShape && slices.Contains(names, nearest) {
		return fmt.Errorf("unknown op or suite %q; did you mean %s? (tensortop ops lists them)", text.Clip(name), nearest)
	}
	return asCase
}
