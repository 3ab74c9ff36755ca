package tuned

import (
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
)

const (
	// A sum's groups. No chain of additions within one is much over 16 long.
	rowGroup    = 1024
	columnGroup = 128
	// The groups of its later stages, which the kernels add as trees.
	rowTree    = 64
	columnTree = 8
	// A scalar last stage costs next to nothing once each partial sum stands for
	// preciseShare terms, and at most preciseLength of them are left.
	preciseShare, preciseLength = 512, 1024
)

func (b *Backend) sum(p *tensor.Problem) host.Plan {
	var s schedule
	b.addSum(&s, p.Tensors[1].F32(), p.Tensors[0].F32(), reductionOf(p))
	return s.plan()
}

// addSum cuts the axis by its length alone, so the answer is the same on any number of threads.
func (b *Backend) addSum(s *schedule, y, x []float32, r reduction) {
	stage, group, later := b.sumColumns, columnGroup, columnTree
	if r.inner == 1 {
		stage, group, later = b.sumRows, rowGroup, rowTree
	} else if r.inner <= narrowRow {
		group = bandRows * (widestChunk / r.inner)
		stage, later = b.sumNarrow, group
	}
	for terms := r.length; r.length > min(terms/preciseShare, preciseLength); group = later {
		if r.length <= group {
			stage(s, y, x, r, r.length)
			return
		}
		groups := ceilDiv(r.length, group)
		partial := s.floats(r.outer * groups * r.inner)
		stage(s, partial, x, r, group)
		x, r.length = partial, groups
	}
	// The last additions make most of the error, and are now few enough to do in float64.
	s.then(b.spread(len(y), lineLength, float64(r.length), func(start, end, _ int) {
		for i := start; i < end; i++ {
			partials, total := x[i/r.inner*r.length*r.inner+i%r.inner:], 0.0
			for g := range r.length {
				total += float64(partials[g*r.inner])
			}
			y[i] = float32(total)
		}
	}))
}

func (b *Backend) sumRows(s *schedule, y, x []float32, r reduction, group int) {
	b.overRows(s, r, group, func(out, count, in, length int) {
		b.kernels.SumRows(y[out:][:count], x[in:][:count*length], length)
	})
}

func (b *Backend) sumColumns(s *schedule, y, x []float32, r reduction, group int) {
	b.overColumns(s, r, group, b.chunkFor(r, group), func(at block, _ int) {
		// A band's rows lie far apart, so that the next band carries on each of its streams.
		out, bands := y[at.out:][:at.width], at.rows/bandRows
		for band := range bands {
			b.kernels.SumColumns(out, x[at.in+band*r.inner:], bandRows, bands*r.inner, min(band, 1))
		}
		if row := bands * bandRows; row < at.rows {
			b.kernels.SumColumns(out, x[at.in+row*r.inner:], at.rows-row, r.inner, min(bands, 1))
		}
	})
}

// sumNarrow treats a group of short rows as bandRows long ones, again and
// again. That fills the vectors, reads several streams, and adds as a tree.
func (b *Backend) sumNarrow(s *schedule, y, x []float32, r reduction, group int) {
	var folds [][]float32
	threads := b.overColumns(s, r, group, r.inner, func(at block, thread int) {
		out, from, rows, add := y[at.out:][:r.inner], x[at.in:][:at.rows*r.inner], at.rows, 0
		for rows >= 2*bandRows {
			folded := folds[thread][:rows/bandRows*r.inner]
			if left := rows % bandRows; left > 0 {
				b.kernels.SumColumns(out, from[bandRows*len(folded):], left, r.inner, add)
				add = 1
			}
			b.kernels.SumColumns(folded, from, bandRows, len(folded), 0)
			from, rows = folded, rows/bandRows
		}
		b.kernels.SumColumns(out, from, rows, r.inner, add)
	})
	folds = s.perThread(threads, group/bandRows*r.inner)
}
