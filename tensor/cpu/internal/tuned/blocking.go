package tuned

import (
	"cmp"

	"github.com/tensortop/tensortop/tensor/cpu/internal/simd"
)

// method is how a matmul reads B.
type method int

const (
	// packed copies a block of B into panels, which stay in the L2 cache while rows of A pass.
	packed method = iota
	// streamed is packed for so few rows that fetching B is much of the work. Its
	// blocks are small, and the next one is prefetched while this one is multiplied.
	streamed
	// inPlace is for a small or narrow B, and for so few rows that B is read three times at most. In 16 bits it is for one row.
	inPlace
	// dotted is for a B too narrow to fill vectors.
	dotted
)

const (
	// The depth that each method takes at a time.
	packedDepth  = 512
	inPlaceDepth = 8
	dotDepth     = 1024

	// dotBand is the rows that the dotted method takes at its whole depth, and its most columns.
	dotBand = 4
	// productsPerThread is enough of a batch to even out the threads, without cutting a product up.
	productsPerThread = 4
	// narrowestBlock is the columns that repay fetching a strip of A.
	narrowestBlock = 32
	// unpackedRows is the most rows that do not repay packing a far B into wide panels.
	unpackedRows = 3 * simd.TileRows
	// skinnyRows is the most rows for the streamed method.
	skinnyRows = 128
	// widestBlock keeps a strip of C in the L1 cache.
	widestBlock = 1024
	// fewestRows repays packing a block of B, and fewestSharedRows claiming a piece that packs nothing.
	fewestRows, fewestSharedRows = 192, 12
	// mostPiecesEach is for each thread, unless the cache asks for more.
	mostPiecesEach = 32
	// thinnestLayer is the depth that repays a partial result of its own.
	thinnestLayer = 256
)

// blocking is how a matmul is cut into pieces. Pieces share nothing that is
// written, so there is no barrier. Those at different depths write partial
// results, which are then summed.
type blocking struct {
	method            method
	rows, cols, depth division
	// step is the depth that a piece takes at a time.
	step int
	// farA says that A outgrows the L2 cache, so that prefetching it pays.
	farA bool
}

func (b blocking) pieces() int { return b.rows.parts * b.cols.parts * b.depth.parts }

// scratch returns the elements that each thread needs.
func (b blocking) scratch() int {
	if b.method == inPlace {
		return 0
	}
	return b.cols.largest() * (b.step + 1)
}

func matmulCost(m, k, n int) float64 {
	rows, depth, cols := float64(m), float64(k), float64(n)
	return multiplyAddCost*rows*depth*max(cols, lineLength/2) + streamCost*(rows*depth+depth*cols+rows*cols)
}

// sizes are those of a batch of products, and of an element in bytes.
type sizes struct{ batch, m, k, n, element int }

// core is what a blocking must suit.
type core struct {
	panelWidth int
	// secondCache is its part of the L2 cache, in bytes.
	secondCache int
}

func (b *Backend) core() core {
	return core{b.kernels.PanelWidth, cmp.Or(b.caches[1].ClusterShare, b.caches[1].Bytes)}
}

// budget returns the elements in a block of B: half the L2 cache. The bound keeps each kernel call short.
func (c core) budget() int { return min(max(c.secondCache/2/4, 1<<15), 1<<18) }

// readsInPlace reports whether a B with rows of that length can do without packing.
// Longer ones would crowd a panel into too few of the L1 cache's sets.
func (c core) readsInPlace(n int) bool { return n <= 4*c.panelWidth }

// blockingFor cuts each product for that many threads.
func blockingFor(s sizes, c core, threads int) blocking {
	m, k, n := s.m, s.k, s.n
	how, deepest, widest := c.block(s)
	b := blocking{method: how, farA: s.batch*m*k*s.element > c.secondCache}
	b.step = min(deepest, roundUp(ceilDiv(k, ceilDiv(k, deepest)), simd.AheadDepth))

	across, layers, wanted := ceilDiv(n, widest), 1, 1
	if b.method == streamed || b.method == inPlace && m <= unpackedRows {
		// Memory serves long rows of B faster than short ones, so spare threads take layers.
		layers = max(1, min(threads/ceilDiv(n, min(widest, widestBlock)), k/max(thinnestLayer, 8*m)))
		for threads%layers != 0 {
			layers--
		}
		threads /= layers
	}
	if threads > 1 {
		wanted = threads * max(1, min(mostPiecesEach, int(matmulCost(m, k, n)/float64(threads*layers)/(4*threadGrain))))
		// Threads that have columns of their own do not pack the same block twice.
		if own := roundUp(across, threads); n/own >= max(narrowestBlock, c.panelWidth) {
			across = own
		} else {
			across = max(across, min(threads, n/(2*narrowestBlock)))
		}
	}
	b.cols = divide(n, c.panelWidth, across)

	least := fewestRows
	if k <= b.step && b.method != streamed || b.method == dotted {
		least = fewestSharedRows
	}
	down := max(min(ceilDiv(wanted, b.cols.parts), m/least), min(ceilDiv(threads, b.cols.parts), m/(4*simd.TileRows)))
	if s.element < 4 {
		down = max(down, ceilDiv(m*b.cols.largest(), c.budget())) // a piece keeps its sums in a buffer
	}
	b.rows = divide(m, simd.TileRows, down)

	if tiles := b.rows.parts * b.cols.parts; tiles < threads {
		layers = max(layers, min(layers*ceilDiv(min(wanted, 4*threads), tiles), k/thinnestLayer))
	}
	b.depth = divide(k, lineLength, layers)
	return b
}

// block chooses the method, and the most depth and columns that it takes at a time.
func (c core) block(s sizes) (how method, deepest, widest int) {
	m, k, n, size := s.m, s.k, s.n, s.element
	budget, whole := c.budget(), roundUp(k, simd.AheadDepth)
	oneStrip := m == 1 || m <= simd.TileRows && size == 4
	farB := s.batch*k*n*size > c.secondCache/2
	switch {
	case n <= dotBand && k >= 32:
		return dotted, dotDepth, widestBlock
	case oneStrip && n > widestBlock/4:
		return inPlace, inPlaceDepth, 4 * widestBlock
	case oneStrip:
		return inPlace, 8 * inPlaceDepth, widestBlock
	case size == 4 && c.readsInPlace(n) && k*n <= budget/2 && (m >= n || !farB):
		return inPlace, whole, widestBlock
	case size == 4 && n <= c.panelWidth && m >= n:
		return inPlace, roundDown(budget/roundUp(n, lineLength), simd.AheadDepth), widestBlock // B is one panel already
	case size == 4 && m <= unpackedRows && farB && c.panelWidth >= 4*lineLength:
		// A wide panel takes several lines of each row of B, so a few strips read it about as fast as they would a copy.
		return inPlace, 4 * inPlaceDepth, 4 * widestBlock
	case m <= skinnyRows && farB:
		// The block being prefetched shares the budget. Fewer rows wait more for B, and less for C, so their blocks are shallower.
		widest = simd.AheadBytes / size
		return streamed, min(roundUp(max(2*m, 64), simd.AheadDepth), roundDown(budget/2/widest, simd.AheadDepth)), widest
	case 2*c.panelWidth*k <= budget*5/4:
		// One packing then serves many small pieces, which even out the threads' loads.
		// Narrow blocks stay nearer, and are cheaper to pack again for a thread that
		// takes some over. But A is read once for each, which costs if it is far away or must be widened.
		columns := 2 * c.panelWidth
		if m*k > 4*budget || size < 4 {
			columns *= 2
		}
		deepest, budget = whole, max(2*c.panelWidth*whole, min(budget, max(budget/8, columns*whole)))
	default:
		deepest = packedDepth
	}
	return packed, deepest, min(widestBlock, max(c.panelWidth, roundDown(budget/deepest, c.panelWidth)))
}

func roundDown(a, multiple int) int { return a - a%multiple }
