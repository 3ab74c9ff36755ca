package cuda

import (
	"cmp"
	"errors"
	"slices"

	"github.com/tensortop/tensortop/internal/gpucode"
)

func (m *module) Describe(entry string) (gpucode.Kernel, error) {
	function, err := m.function(entry)
	if err != nil {
		return gpucode.Kernel{}, err
	}
	symbol := cmp.Or(m.symbols[entry], entry)
	return gpucode.Kernel{
		Symbol:      symbol,
		Registers:   max(m.property(function, cuFuncAttributeNumRegs), 0),
		SharedBytes: max(m.property(function, cuFuncAttributeSharedSizeBytes), 0),
		LocalBytes:  max(m.property(function, cuFuncAttributeLocalSizeBytes), 0),
		ArrayBytes:  gpucode.ArrayBytes(m.code.PTX, symbol),
	}, nil
}

// Cubin builds the source again with a table of lines, so that the code that is timed needs no such flag.
func (m *module) Cubin(withLines bool) []byte {
	if !withLines || len(m.code.Cubin) == 0 {
		return m.code.Cubin
	}
	source := m.source
	source.Flags = append(slices.Clip(source.Flags), "--generate-line-info")
	if again, err := m.compile(source); err == nil {
		return again.Cubin
	}
	return m.code.Cubin
}

func (d *device) Profile(work func() error) error {
	if !d.profilerStart.Found() || !d.profilerStop.Found() {
		return errors.New("the driver has no cuProfilerStart")
	}
	if err := d.within(d.profilerStart); err != nil {
		return err
	}
	return cmp.Or(work(), d.within(d.profilerStop))
}
