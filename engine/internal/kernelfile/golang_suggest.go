package kernelfile

import (
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/directive"
	"github.com/tensortop/tensortop/engine/internal/kernelfile/internal/gosource"
)

func suggestGo(name string, _ *gosource.File) string {
	return name + " has no directives. A kernel file says what it computes, as in\n    // tensortop: op matmul\n`tensortop new OP FILE` writes one that works."
}

func suggestGoCalls(*directive.Spec, []gosource.Function) string { return "" }

func (g *goFile) advice(gosource.Function) string { return "" }
