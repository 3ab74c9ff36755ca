package kernelfile

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tensortop/tensortop/internal/casename"
	"github.com/tensortop/tensortop/tensor"
)

// Custom is the name that asks [Starter] for an op of the user's own.
const Custom = "custom"

// Starter returns the text of a working kernel for an op, a case such as "matmul:512:f16",
// or [Custom]. The path's extension chooses the language; nothing is written.
func Starter(op, path string) (string, error) {
	language, known := languageOf(path)
	if !known || strings.ContainsAny(filepath.Ext(path), "@#") {
		return "", fmt.Errorf("%s: cannot tell the language from %q; expected a name that ends in %s", path, filepath.Ext(path), extensionList())
	}
	written := casename.Split(op)
	if strings.EqualFold(written.Name, Custom) {
		if written.HasShape || written.HasType {
			return "", fmt.Errorf("%s takes no shape or type; set them on the size, in and out lines of the file that it writes", Custom)
		}
		return language.row().driver.starter(nil, nil, tensor.F32)
	}
	found, err := tensor.LookupOp(written.Name)
	if err != nil {
		return "", fmt.Errorf("%w; or say %s for an op of your own", err, Custom)
	}
	// A reduction's axis may lie beyond its default shape, so an op alone is not laid out.
	c := tensor.Case{Op: found}
	if written.HasShape || written.HasType {
		if c, err = tensor.ParseCase(op); err != nil {
			return "", err
		}
	}
	if !written.HasShape {
		c.Shape = nil
	}
	return language.row().driver.starter(c.Op, c.Shape, c.DType())
}
