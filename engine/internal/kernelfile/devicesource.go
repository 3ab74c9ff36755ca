package kernelfile

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/cdirective"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/csource"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/lex"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/sources"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/split"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/toolchain"
	"github.com/tensortop/tensortop/gpu"
	"github.com/tensortop/tensortop/internal/text"
)

// maxDeviceSource bounds a file with its headers written into it.
const maxDeviceSource = 8 << 20

// DeviceSource is a .cl, .cu or .metal file made into one text, with its headers in it and its host code out.
type DeviceSource struct {
	gpu.Source
	// Mismatches holds, for each entry, what to say if its arguments do not fit.
	Mismatches []string `json:"mismatches"`
	// Aliases holds the typedefs, since OpenCL reports a parameter's type by that name.
	Aliases map[string]string `json:"aliases,omitempty"`
}

func (v *variant) deviceSource() (*DeviceSource, error) {
	s := &DeviceSource{Source: gpu.Source{Name: v.units[0].Name}}
	for _, call := range v.spec.Calls {
		parts, _ := cdirective.SplitCall(call.Text)
		// In quotes, it may be the host_name of an instance of a Metal template.
		if _, found := v.function(parts.Name); !found && !v.mentions(parts.Name, strconv.Quote(parts.Name), "##") {
			return nil, &Error{Kind: Signature, Message: v.mismatchMessage(call)}
		}
		if v.Language == Metal {
			if err := v.checkMetalArguments(call); err != nil {
				return nil, err
			}
		}
		if entry := v.values.entryOf(call); !slices.Contains(s.Entries, entry) {
			s.Entries, s.Mismatches = append(s.Entries, entry), append(s.Mismatches, v.mismatchMessage(call))
		}
	}
	s.Aliases = v.constants()
	maps.Copy(s.Aliases, v.values)
	for _, flag := range toolchain.ForCompiling(v.spec.Flags, toolchain.CUDA) {
		if dir, ok := includeDir(flag); ok {
			s.IncludeDirs = append(s.IncludeDirs, v.tree.Abs(dir))
		} else if !strings.HasPrefix(flag, "-include") {
			s.Flags = append(s.Flags, flag)
		}
	}
	reference, _ := cdirective.SplitCall(v.spec.ReferenceCall.Text)
	hostCode := v.Language.c().deviceOnly(v.scanned(), v.calledNames(), reference.Name)
	if v.Language == CUDA {
		s.WithHostCode, s.HostNames = (&inliner{variant: v}).expandAll(), split.ErasedNames(v.scanned(), hostCode)
	}
	v.erase(hostCode)
	in := inliner{variant: v}
	s.Text = in.expandAll()
	s.HostHeaders = in.hostHeaders
	if in.bytes > maxDeviceSource {
		return nil, fmt.Errorf("%s comes to over %s with its headers; give a large library's folder to -I as an absolute path", v.Name, text.Bytes(maxDeviceSource))
	}
	return s, nil
}

// inliner writes headers where they are included, with marks that keep each file's line numbers.
type inliner struct {
	*variant
	open  []*sources.File
	bytes int
	// hostHeaders are the includes that were taken out.
	hostHeaders []string
}

// expandAll puts the sources first, as the file itself may use what they define.
func (in *inliner) expandAll() string {
	all := in.macros
	for _, unit := range slices.Concat(in.forced, in.units[1:], in.units[:1]) {
		all += in.expand(unit)
	}
	return all
}

func (in *inliner) expand(file *sources.File) string {
	in.bytes += len(file.Text) + len(file.Name)
	if in.bytes > maxDeviceSource || slices.Contains(in.open, file) {
		return ""
	}
	in.open = append(in.open, file)
	defer func() { in.open = in.open[:len(in.open)-1] }()
	var edits []csource.Edit
	for _, include := range file.Includes() {
		if header := file.Headers[include.Line[0].Start]; header != nil {
			edits = append(edits, csource.Replace(include.Line, in.expand(header)+lineMark(include.Line[0].Line, file.Name)))
		} else if split.HostOnly(include) {
			if !slices.Contains(in.hostHeaders, include.Path) {
				in.hostHeaders = append(in.hostHeaders, include.Path)
			}
			edits = append(edits, csource.Replace(include.Line, in.typesFrom(include, file)))
		}
	}
	// A mark in a branch that is not taken does nothing, though the header's lines were counted.
	for _, line := range file.Preprocessor {
		if end := line[len(line)-1]; len(edits) > 0 && len(line) > 1 && lex.Has(line[1:2], "else", "elif", "endif") {
			edits = append(edits, csource.Edit{Start: end.End(), End: end.End(), Text: "\n" + lineMark(end.Line, file.Name)})
		}
	}
	once := file.Lines("pragma", "once")
	for _, line := range once {
		edits = append(edits, csource.Replace(line, ""))
	}
	body := lineMark(1, file.Name) + csource.Apply(file.Text, append(edits, in.edits[file]...)) + "\n\n"
	if once == nil {
		return body
	}
	identity := file.Identity()
	first := slices.IndexFunc(in.tree.Files, func(other *sources.File) bool { return other.Text == file.Text && other.Identity() == identity })
	return fmt.Sprintf("#ifndef TENSORTOP_ONCE_%[1]d\n#define TENSORTOP_ONCE_%[1]d\n%[2]s#endif\n", first, body)
}

// narrowTypes are the headers that cuBLAS's bring with them, and the names that need each.
var narrowTypes = []struct {
	header string
	names  []string
}{
	{"cuda_fp16.h", []string{"half", "half2", "__half", "__half2", "__float2half"}},
	{"cuda_bf16.h", []string{"nv_bfloat16", "nv_bfloat162", "__nv_bfloat16", "__nv_bfloat162", "__float2bfloat16"}},
}

// typesFrom returns what stands for a host's header. A name may lie in a branch that is not taken, so its header may be absent.
func (in *inliner) typesFrom(include csource.Include, file *sources.File) (lines string) {
	for _, types := range narrowTypes {
		if strings.HasPrefix(include.Path, "cublas") && in.mentions(types.names...) {
			lines += fmt.Sprintf("#if __has_include(<%[1]s>)\n#include <%[1]s>\n#endif\n%s", types.header, lineMark(include.Line[0].Line, file.Name))
		}
	}
	return lines
}

// digest stands for the code as far as the parent can know it: the text without comments or layout.
func (s *DeviceSource) digest() string {
	var b strings.Builder
	unit := csource.Scan(s.Text)
	for _, line := range append(unit.Preprocessor, unit.Code) {
		for _, token := range line {
			if len(line) < 2 || line[1].Text != "line" {
				b.WriteString(token.Text + " ")
			}
		}
	}
	return b.String() + strings.Join(s.Flags, " ")
}
