package metal

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/tensortop/tensortop/gpu/internal/driver"
	"github.com/tensortop/tensortop/gpu/internal/kernels"
	"github.com/tensortop/tensortop/internal/minifloat"
)

// selfTest builds a kernel in the shared dialect, runs it as any other is run, and checks its every result.
func (a *api) selfTest(candidate found) (err error) {
	const groups, highWord, small, guard = 3, 100, 7, 4096
	source := kernels.SelfTest()
	d, err := a.open(candidate)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, d.Close()) }()
	module, err := d.Builtin(source)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, module.Close()) }()
	results := make([]byte, 2*groups*source.Threads)
	y, err := d.Alloc(int64(len(results)), guard)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, y.Free()) }()

	whole, err := y.Argument(0)
	if err != nil {
		return err
	}
	geometry := driver.Geometry{Grid: [3]int{groups, 1, 1}, Block: [3]int{source.Threads, 1, 1}}
	launch, err := module.Bind(source.Name, geometry, []driver.Value{whole, {Bits: highWord << 32, Size: 8}, {Bits: small, Size: 4}})
	if err != nil {
		return err
	}
	if err := cmp.Or(d.Run(driver.Work{Enqueue: launch.Enqueue}, 1), y.Read(0, results)); err != nil {
		return err
	}
	for i := range groups * source.Threads {
		want := float64((i ^ (source.Threads - 1)) + highWord + small)
		if got := minifloat.F16.Values()[binary.LittleEndian.Uint16(results[2*i:])]; float64(got) != want {
			return fmt.Errorf("its result %d is %g, not %g", i, got, want)
		}
	}
	return nil
}
