package tuned

import (
	"github.com/tensortop/tensortop/tensor"
	"github.com/tensortop/tensortop/tensor/cpu/internal/host"
	"github.com/tensortop/tensortop/tensor/cpu/internal/plain"
)

// A reduction sees its input as [outer][length][inner]. With an inner of 1 it
// reduces rows, and otherwise columns. Either way it reads memory in order.
//
// A long axis is cut into groups, whose results a later stage reduces in turn.
// That gives every thread work whatever the shape, and makes a sum pairwise.
type reduction struct{ outer, length, inner int }

const (
	// A sum's groups. No chain of additions within one is much over 16 long.
	rowGroup    = 1024
	columnGroup = 128
	// The groups of its later stages, which the kernels add as trees.
	rowTree    = 64
	columnTree = 8

	// argminRowGroup bounds one call of the kernel.
	argminRowGroup = 1 << 15
	// widestChunk is the columns whose running results stay in the first cache.
	widestChunk    = 4096
	narrowestChunk = 128
	// narrowRow is the most columns at which a band of rows is one short run of memory.
	narrowRow = 256
	// bandRows is the rows that the column kernels read side by side.
	bandRows = 8
	// rowCost is what a row costs, in nanoseconds, however short it is.
	rowCost = 3
)

func reductionOf(p *tensor.Problem) reduction {
	return reduction{p.Size("outer"), p.Size("len"), p.Size("inner")}
}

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
	for ; r.length > group; group = later {
		groups := ceilDiv(r.length, group)
		partial := s.floats(r.outer * groups * r.inner)
		stage(s, partial, x, r, group)
		x, r.length = partial, groups
	}
	stage(s, y, x, r, r.length)
}

func (b *Backend) sumRows(s *schedule, y, x []float32, r reduction, group int) {
	b.overRows(s, r, group, func(out, count, in, length int) {
		b.kernels.SumRows(y[out:][:count], x[in:][:count*length], length)
	})
}

// overRows visits runs of groups that follow one another and have one length.
// It gives the index of the first one's result, and of its first element.
func (b *Backend) overRows(s *schedule, r reduction, group int, visit func(out, count, in, length int)) {
	groups, whole := ceilDiv(r.length, group), r.length/group
	cost := rowCost + streamCost*float64(r.length)/float64(groups)
	s.then(b.spread(r.outer*groups, 1, cost, func(start, end, _ int) {
		if whole == groups {
			visit(start, end-start, start*group, group)
			return
		}
		for start < end {
			row, g := start/groups, start%groups
			count, length := min(whole-g, end-start), group
			if g == whole {
				count, length = 1, r.length-whole*group
			}
			visit(start, count, row*r.length+g*group, length)
			start += count
		}
	}))
}

// block is some rows of a chunk of columns, in one slab of the input.
type block struct {
	// out and in index the first result and the first element.
	out, in            int
	first, rows, width int
}

// chunkFor returns the columns of a block. They are cut finer than the cache asks only if threads would lack work.
func (b *Backend) chunkFor(r reduction, group int) int {
	wanted := ceilDiv(2*b.pool.Threads(), r.outer*ceilDiv(r.length, group))
	chunks := max(ceilDiv(r.inner, widestChunk), min(wanted, r.inner/narrowestChunk))
	return roundUp(ceilDiv(r.inner, chunks), 2*lineLength)
}

// overColumns visits each chunk of each group of rows. It returns the threads that it will use.
func (b *Backend) overColumns(s *schedule, r reduction, group, chunk int, visit func(at block, thread int)) int {
	groups, chunks := ceilDiv(r.length, group), ceilDiv(r.inner, chunk)
	blocks := r.outer * groups * chunks
	cost := 4*rowCost + streamCost*float64(r.length*max(r.inner, lineLength))/float64(groups*chunks)
	s.then(b.spread(blocks, 1, cost, func(start, end, thread int) {
		slab, g, col := start/chunks/groups, start/chunks%groups, start%chunks*chunk
		for range end - start {
			first := g * group
			visit(block{
				out: (slab*groups+g)*r.inner + col, in: (slab*r.length+first)*r.inner + col,
				first: first, rows: min(group, r.length-first), width: min(chunk, r.inner-col),
			}, thread)
			if col += chunk; col >= r.inner {
				if col, g = 0, g+1; g == groups {
					slab, g = slab+1, 0
				}
			}
		}
	}))
	return b.threadsFor(cost * float64(blocks))
}

// band returns the elements of up to that many of the block's rows.
func (at block) band(x []float32, row, most, stride int) (elements []float32, rows int) {
	rows = min(most, at.rows-row)
	return x[at.in+row*stride:][:(rows-1)*stride+at.width], rows
}

func (b *Backend) sumColumns(s *schedule, y, x []float32, r reduction, group int) {
	b.overColumns(s, r, group, b.chunkFor(r, group), func(at block, _ int) {
		for row := 0; row < at.rows; row += bandRows {
			elements, rows := at.band(x, row, bandRows, r.inner)
			b.kernels.SumColumns(y[at.out:][:at.width], elements, rows, r.inner, min(row, 1))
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

func (b *Backend) argmin(p *tensor.Problem) host.Plan {
	x, y, r := p.Tensors[0].F32(), p.Tensors[1].I32(), reductionOf(p)
	stage, group := b.argminRows, min(r.length, argminRowGroup)
	if r.inner > 1 {
		// Groups only share out the work here, so there are as few as will do that.
		const shortest = 256
		wanted := ceilDiv(4*piecesPerThread*b.pool.Threads(), r.outer*ceilDiv(r.inner, widestChunk))
		stage, group = b.argminColumns, min(r.length, max(ceilDiv(r.length, wanted), shortest))
	}
	var s schedule
	groups := ceilDiv(r.length, group)
	if groups == 1 {
		stage(&s, y, x, r, group)
		return s.plan()
	}
	candidates := s.tensor(tensor.I32, len(y)*groups).I32()
	stage(&s, candidates, x, r, group)
	return s.then(b.spread(len(y), lineLength, float64(rowCost*groups), func(start, end, _ int) {
		for i := start; i < end; i++ {
			slab, col := i/r.inner, i%r.inner
			y[i] = bestOf(candidates[slab*groups*r.inner+col:], x[slab*r.length*r.inner+col:], r, group)
		}
	})).plan()
}

// bestOf picks among the winners of one column's groups, each indexed within its group.
func bestOf(candidates []int32, column []float32, r reduction, group int) int32 {
	best := int(candidates[0])
	for g := 1; g*group < r.length; g++ {
		if index := g*group + int(candidates[g*r.inner]); plain.Beats(column[index*r.inner], column[best*r.inner]) {
			best = index
		}
	}
	return int32(best)
}

func (b *Backend) argminRows(s *schedule, y []int32, x []float32, r reduction, group int) {
	b.overRows(s, r, group, func(out, count, in, length int) {
		b.kernels.ArgminRows(y[out:][:count], x[in:][:count*length], length)
	})
}

func (b *Backend) argminColumns(s *schedule, y []int32, x []float32, r reduction, group int) {
	chunk, band, ahead := b.chunkFor(r, group), bandRows, 4*lineLength
	if r.inner <= narrowRow {
		band = max(bandRows, 2*narrowRow/r.inner)
		ahead = band * r.inner // the next band is near
	}
	var leasts [][]float32
	threads := b.overColumns(s, r, group, chunk, func(at block, thread int) {
		indices, least := y[at.out:][:at.width], leasts[thread][:at.width]
		clear(indices)
		copy(least, x[at.in:])
		for row := 0; row < at.rows; row += band {
			elements, rows := at.band(x, row, band, r.inner)
			b.kernels.ArgminColumns(indices, least, elements, row, rows, r.inner, ahead)
		}
	})
	leasts = s.perThread(threads, chunk)
}
