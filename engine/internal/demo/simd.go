//go:build amd64 || arm64

package demo

import (
	"runtime"

	"golang.org/x/sys/cpu"

	simd "github.com/tensortop/tensortop/engine/internal/demo/steps/simd"
)

// simdSteps is empty on a CPU with neither AVX2 nor NEON. The assembly has no generator, because it is there to be read.
func simdSteps() []Step {
	if runtime.GOARCH == "amd64" && (!cpu.X86.HasAVX2 || !cpu.X86.HasFMA) {
		return nil
	}
	return []Step{{Name: "simd", matmul: simd.Run, assembly: "tile_" + runtime.GOARCH + ".s", Caption: "Widen the tile, and compute it with SIMD instructions."}}
}
