package kernels

import (
	"cmp"
	"fmt"
	"slices"
)

const (
	// A matmul group is 8 by 16 threads.
	threadsDown, threadsAcross = 8, 16
	// shortestSpan is the least depth worth a group of its own, since cutting
	// k into spans costs a second launch.
	shortestSpan = 256
)

// tile is one build of matmul.h.
type tile struct {
	// rows and cols are a thread's share of c, and depth is a slab's.
	rows, cols, depth int
	// resident is the number of groups that fit a multiprocessor.
	resident int
	// speed is an estimate of the tile's rate on a full card, against the best.
	speed float64
}

func (t tile) height() int { return threadsDown * t.rows }

func (t tile) width() int { return threadsAcross * t.cols }

func (t tile) count(m, n int) int { return ceilDiv(m, t.height()) * ceilDiv(n, t.width()) }

func (t tile) module(aligned bool) Module {
	name, macros := withAlignment(fmt.Sprintf("matmul-%dx%d", t.height(), t.width()), aligned)
	return module(name, "matmul.h", threadsDown*threadsAcross, append(macros,
		define("ROWS", t.rows), define("COLS", t.cols), define("DEPTH", t.depth), define("RESIDENT", t.resident))...)
}

// bestTile picks the tile that the busiest multiprocessor would finish first.
func (t Tuning) bestTile(m, n int) tile {
	cost := func(candidate tile) float64 {
		return float64(ceilDiv(candidate.count(m, n), t.units)) * float64(candidate.rows*candidate.cols) / candidate.speed
	}
	return slices.MinFunc(t.tiles, func(a, b tile) int { return cmp.Compare(cost(a), cost(b)) })
}

func (t Tuning) matmul(p *Plan, m, k, n int) error {
	if max(m, k, n) > maxSize {
		return tooLarge("each size of a matmul")
	}
	if m == 0 || n == 0 {
		return nil
	}
	tile := t.bestTile(m, n)
	tiles, span, parts := tile.count(m, n), k, 1
	// With too few tiles to fill the device, cut k up as well.
	if wanted := min(tile.resident*t.units/tiles, k/shortestSpan); 2*tiles <= t.units && wanted > 1 {
		span = ceilDiv(ceilDiv(k, wanted), tile.depth) * tile.depth
		parts = ceilDiv(k, span)
	}
	var product any = Operand(2)
	if parts > 1 {
		product = p.scratch(parts * m * n)
	}
	p.Steps = append(p.Steps, Step{tile.module(k%4 == 0 && n%4 == 0), "matmul", tiles * parts,
		[]any{Operand(0), Operand(1), product, int32(m), int32(k), int32(n), int32(span)}})
	if parts == 1 {
		return nil
	}
	return t.reduce(p, reduction{x: product, y: Operand(2), outer: 1, length: parts, inner: m * n})
}
