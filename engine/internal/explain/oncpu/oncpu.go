// Package oncpu says why a kernel takes its time on the CPU. It samples the kernel in its
// worker, and reads the machine code of the loops where the samples fall. Start with [Analyze].
package oncpu

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/tensortop/tensortop/engine/internal/explain"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/remarks"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/internal/symbols"
	"github.com/tensortop/tensortop/engine/internal/explain/oncpu/sampling"
	"github.com/tensortop/tensortop/internal/text"
	"github.com/tensortop/tensortop/tensor"
)

type analysis struct {
	// source is the kernel's own file, by line. It is empty for the demo.
	source                          []string
	inGo, hasDoubles, startsThreads bool
	// cpuBits is the width of this CPU's vectors.
	cpuBits int

	profile *profile
	// loops come hottest first. They are nil where the code could not be read.
	loops           []*loop
	calls           []call
	allocatingLines map[int]bool
	threads         threadUse
	subnormals      subnormalUse
	counted         *sampling.Profile
	// boundsChecks has how many Go has kept on each line. It is nil where that is not known.
	boundsChecks map[remarks.Place]int
	// vectoriserOff says that the compiler was asked for its remarks, and had none on any loop.
	vectoriserOff bool

	causes  map[*rule][]cause
	missing []string
}

// Analyze explains a C, C++ or Go kernel, or one that is compiled into this program.
func Analyze(ctx context.Context, s explain.Subject) (explain.Analysis, error) {
	a := &analysis{inGo: s.Artifact == nil || s.Artifact.Go != nil, cpuBits: cpuBits(), profile: new(profile)}
	a.hasDoubles = slices.ContainsFunc(s.Case.Operands, func(o tensor.Operand) bool { return o.DType == tensor.F64 })
	table := symbols.ThisProgram()
	if s.Artifact != nil {
		if runtime.GOOS != "linux" && !a.inGo {
			a.missing = []string{"hot lines: C and C++ are sampled only on Linux"}
			return a, nil
		}
		name, source := s.Artifact.OwnSource()
		a.source, a.startsThreads = strings.Split(source, "\n"), s.Artifact.Threaded
		var err error
		if a.inGo {
			table = symbols.OpenGoGuest(*s.Artifact.Go)
		} else if table, err = symbols.OpenLibrary(s.Artifact.CodePath(), name); err != nil {
			return nil, err
		}
	}
	err := a.measure(ctx, s, table)
	if errors.Is(err, tensor.ErrUnsupported) {
		a.lack("hot lines", err)
		return a, nil
	}
	if err != nil {
		return nil, err
	}
	a.readCode(ctx, s, table)
	a.applyRules()
	return a, ctx.Err()
}

// measure does all that needs the worker.
func (a *analysis) measure(ctx context.Context, s explain.Subject, table symbols.Table) error {
	p, err := takeProfile(ctx, s, table, false, enoughSamples)
	if err != nil {
		return err
	}
	a.profile, a.threads = p, threadUseOf(s, p)
	switch inOwnCode := p.shareOfWork(func(h hit) bool { return len(h.own) > 0 }); {
	case p.work == 0:
		a.lack("hot lines", errors.New("no sample fell in the kernel; give it a larger shape"))
		return nil
	case inOwnCode > mostly && !slices.ContainsFunc(p.hits, func(h hit) bool { return h.file != "" }):
		fix := "take -g0 or -s out of its flags"
		if s.Artifact != nil && s.Artifact.Prebuilt.Path != "" {
			fix = "build it with -g, or debug = 1 in Cargo, and do not strip it"
		}
		a.lack("hot lines", errors.New("the library has no line tables; "+fix))
	}
	a.counted, err = request(ctx, s, sampling.Options{Count: true})
	if err != nil {
		return err
	}
	a.subnormals, err = measureSubnormals(ctx, s, p, table)
	return err
}

// readCode finds the hot loops, and what the compiler says of them.
func (a *analysis) readCode(ctx context.Context, s explain.Subject, table symbols.Table) {
	functions, err := readFunctions(ctx, s, a.profile, table)
	if err != nil {
		a.lack("the hot loop", err)
	}
	a.loops = hotLoops(a.profile, functions)
	a.placeAtStatements()
	a.calls, a.allocatingLines = libraryCalls(a.profile, a.loops), allocatingLines(a.profile, functions)
	if a.inGo && s.Artifact != nil {
		a.readBoundsChecks(ctx, s)
	}
	// A second build takes as long as the first, so it is made only for a loop that needs a reason.
	if a.inGo || sumOfShares(scalarCauses(a)) < leastShare {
		return
	}
	log, err := compilerRemarks(ctx, s)
	if err != nil {
		a.lack("the compiler's remarks", err)
	}
	said := remarks.Parse(log)
	a.vectoriserOff = err == nil && len(said) == 0
	for _, l := range a.loops {
		l.remark = l.remarkAmong(said)
	}
}

// compilerRemarks builds the kernel again, for what its compiler says.
func compilerRemarks(ctx context.Context, s explain.Subject) (log string, err error) {
	err = s.Alone(func() (err error) {
		log, err = s.Artifact.Remarks(ctx)
		return err
	})
	return log, err
}

// lack notes what could not be found out, and why.
func (a *analysis) lack(what string, err error) {
	why, _, _ := strings.Cut(err.Error(), "\n")
	a.missing = append(a.missing, what+": "+text.Plain(why))
}

func cpuBits() int {
	switch {
	case cpuid.CPU.Supports(cpuid.AVX512F):
		return 512
	case cpuid.CPU.Supports(cpuid.AVX2):
		return 256
	}
	return 128
}
