package metal

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/dynlib"
	"github.com/tensortop/tensortop/internal/gpucode"
)

// instancePrefix starts the name that an instance of a template is given.
const instancePrefix = "tensortop_instance_"

// library is compiled source, with a pipeline for each entry that has been asked for.
type library struct {
	*device
	object    id
	pipelines map[string]*pipeline
	// cause and reflection are where Metal leaves its further results.
	cause, reflection id
}

type pipeline struct {
	state                              id
	mostThreads, simdWidth, fixedBytes int
	// bindings is nil for a built-in kernel, whose arguments' indices are their places.
	bindings []binding
}

func (d *device) Builtin(m kernels.Module) (driver.Module, error) {
	defer d.popPool(d.pushPool())
	l, _, err := d.build(m.MetalSource(), options{language: d.languages[0]})
	if err != nil {
		return nil, fmt.Errorf("the %s kernel did not build: %w", m.Name, err)
	}
	return l, nil
}

func (d *device) build(source string, chosen options) (_ *library, log string, _ error) {
	settings := d.newCompileOptions(chosen)
	defer d.release(settings)
	l := &library{device: d, pipelines: map[string]*pipeline{}}
	// The library comes ahead of any macro, since its templates have parameters named T and N.
	source = "#include <metal_stdlib>\n" + source
	l.object = d.send(d.handle, "newLibraryWithSource:options:error:", d.nsString(source), settings, dynlib.Address(&l.cause))
	// Warnings come as an error beside the library.
	log = strings.TrimSpace(strings.TrimPrefix(d.text(l.cause, "localizedDescription"), "Compilation succeeded with:"))
	if l.object == 0 {
		if strings.Contains(log, "duplicate explicit instantiation") {
			log += "\nwhere the file has an instance of a template already, call it by its host_name"
		}
		return nil, "", &driver.CompileError{Log: log}
	}
	return l, log, nil
}

func (d *device) Compile(s driver.Source) (driver.Module, driver.Build, error) {
	defer d.popPool(d.pushPool())
	chosen, err := d.userOptions(&s)
	if err != nil {
		return nil, driver.Build{}, err
	}
	source, functions := s.WithMacros(), slices.Clone(s.Entries)
	for i, entry := range s.Entries {
		if strings.Contains(entry, "<") {
			functions[i] = fmt.Sprint(instancePrefix, i)
			source += fmt.Sprintf("template [[host_name(%q)]] [[kernel]] decltype(%s) %[2]s;\n", functions[i], entry)
		}
	}
	l, log, err := d.build(source, chosen)
	if err != nil {
		return nil, driver.Build{}, err
	}
	build := driver.Build{Log: log}
	for i, entry := range s.Entries {
		p, err := l.pipeline(entry, functions[i], mtlPipelineOptionArgumentInfo|mtlPipelineOptionBufferTypeInfo)
		if err != nil {
			return nil, driver.Build{}, errors.Join(err, l.Close())
		}
		described := driver.Entry{Params: []driver.Param{}, SharedBytes: p.fixedBytes, Registers: -1, SpillBytes: -1, ArrayBytes: -1}
		for _, b := range p.bindings {
			described.Params = append(described.Params, b.param)
		}
		build.Entries = append(build.Entries, described)
	}
	return l, build, nil
}

// pipeline returns an entry's, and makes it from the named function if this is its first use.
func (l *library) pipeline(entry, name string, reflect uintptr) (*pipeline, error) {
	if p := l.pipelines[entry]; p != nil {
		return p, nil
	}
	function := l.send(l.object, "newFunctionWithName:", l.nsString(name))
	defer l.release(function)
	// Metal ends the process if it is asked for a pipeline of any other kind of function.
	if function == 0 || l.send(function, "functionType") != mtlFunctionTypeKernel {
		return nil, &driver.CompileError{Log: fmt.Sprintf("the file has no kernel named %s; %s", entry, l.otherFunctions())}
	}
	if l.send(l.send(function, "functionConstantsDictionary"), "count") > 0 {
		return nil, &driver.CompileError{Log: entry + " uses function constants, which cannot be set; make each a macro or a template argument"}
	}
	l.cause, l.reflection = 0, 0
	state := l.send(l.handle, "newComputePipelineStateWithFunction:options:reflection:error:", function, reflect, dynlib.Address(&l.reflection), dynlib.Address(&l.cause))
	if state == 0 {
		return nil, &driver.CompileError{Log: entry + ": " + l.text(l.cause, "localizedDescription")}
	}
	p := &pipeline{
		state:       state,
		mostThreads: int(l.send(state, "maxTotalThreadsPerThreadgroup")),
		simdWidth:   int(l.send(state, "threadExecutionWidth")),
		fixedBytes:  int(l.send(state, "staticThreadgroupMemoryLength")),
	}
	l.pipelines[entry] = p
	var err error
	if reflect != 0 {
		p.bindings, err = l.readBindings(entry, l.reflection)
	}
	return p, err
}

func (l *library) otherFunctions() string {
	var names []string
	for _, name := range l.elements(l.send(l.object, "functionNames")) {
		names = append(names, l.goString(name))
	}
	names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, instancePrefix) })
	if len(names) == 0 {
		return "it has no kernel function"
	}
	return "its functions are " + strings.Join(names, ", ")
}

func (l *library) Describe(entry string) (gpucode.Kernel, error) {
	defer l.popPool(l.pushPool())
	p, err := l.pipeline(entry, entry, 0)
	if err != nil {
		return gpucode.Kernel{}, err
	}
	return gpucode.Kernel{SharedBytes: p.fixedBytes, MostThreads: p.mostThreads, ThreadMultiple: p.simdWidth}, nil
}

func (l *library) Cubin(bool) []byte { return nil }

func (l *library) Close() error {
	for _, p := range l.pipelines {
		l.free(p.state)
	}
	l.free(l.object)
	return nil
}
