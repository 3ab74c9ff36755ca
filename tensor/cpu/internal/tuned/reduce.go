package tuned

import "github.com/tensortop/tensortop/tensor"

// A reduction sees its input as [outer][length][inner]. With an inner of 1 it
// reduces rows, and otherwise columns. Either way it reads memory in order.
//
// A long axis is cut into groups, whose results a later stage reduces in turn.
// That gives every thread work whatever the shape, and makes a sum pairwise.
type reduction struct{ outer, length, inner int }

const (
	// widestChunk is the columns whose running results stay in the L1 cache.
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

// overRows visits runs of groups that follow one another and have one length.
// It gives the index of the first one's result, and of its first element.
// A run has at most atOnce groups.
func (b *Backend) overRows(s *schedule, r reduction, group, atOnce int, visit func(out, count, in, length, thread int)) {
	groups, whole := ceilDiv(r.length, group), r.length/group
	cost := rowCost + streamCost*float64(r.length)/float64(groups)
	s.then(b.spread(r.outer*groups, 1, cost, func(start, end, thread int) {
		for ; whole == groups && start < end; start += atOnce {
			visit(start, min(atOnce, end-start), start*group, group, thread)
		}
		for start < end {
			row, g := start/groups, start%groups
			count, length := min(whole-g, end-start, atOnce), group
			if g == whole {
				count, length = 1, r.length-whole*group
			}
			visit(start, count, row*r.length+g*group, length, thread)
			start += count
		}
	}))
}

// block is some rows of a chunk of columns, in one slab of the input.
type block struct {
	// out and in index the first result and the first element.
	out, in     int
	rows, width int
}

// chunkFor returns the columns of a block. They are cut finer than the cache asks only if threads would lack work.
func (b *Backend) chunkFor(x *operand, r reduction, group int) int {
	widest := widestChunk
	if x.Converts() {
		widest /= bandRows / 2 // a band of them passes through the L1 cache
	}
	wanted := ceilDiv(2*b.pool.Threads(), r.outer*ceilDiv(r.length, group))
	chunks := max(ceilDiv(r.inner, widest), min(wanted, r.inner/narrowestChunk))
	return roundUp(ceilDiv(r.inner, chunks), 2*lineLength)
}

// overColumns visits each chunk of each group of rows.
func (b *Backend) overColumns(s *schedule, r reduction, group, chunk int, visit func(at block, thread int)) {
	groups, chunks := ceilDiv(r.length, group), ceilDiv(r.inner, chunk)
	blocks := r.outer * groups * chunks
	cost := 4*rowCost + streamCost*float64(r.length*max(r.inner, lineLength))/float64(groups*chunks)
	s.then(b.spread(blocks, 1, cost, func(start, end, thread int) {
		slab, g, col := start/chunks/groups, start/chunks%groups, start%chunks*chunk
		for range end - start {
			first := g * group
			visit(block{
				out: (slab*groups+g)*r.inner + col, in: (slab*r.length+first)*r.inner + col,
				rows: min(group, r.length-first), width: min(chunk, r.inner-col),
			}, thread)
			if col += chunk; col >= r.inner {
				if col, g = 0, g+1; g == groups {
					slab, g = slab+1, 0
				}
			}
		}
	}))
}
