// c = a times b. A group of 8 by 16 threads makes one tile of c, and each
// thread keeps ROWS by COLS of it in registers.
//
// Slabs of a and b, DEPTH deep, pass through two shared buffers in turn, so the
// next slab is on its way from memory while this one is multiplied, and one
// barrier a slab is enough. Each step's factors are read one step ahead too.

#define TILE_M (8 * ROWS)
#define TILE_N (16 * COLS)
// a's slab is stored transposed. The padding spreads those stores over all banks.
#define A_PITCH (TILE_M + 4)
#define A_SLAB (DEPTH * A_PITCH)
#define B_SLAB (DEPTH * TILE_N)
#define A_QUADS (TILE_M * DEPTH / 4 / THREADS)
#define B_QUADS (TILE_N * DEPTH / 4 / THREADS)

// Where in a slab a thread's i-th quad lies. Two threads share 32 bytes of a row of a.
#define A_ROW(i) ((THREAD / 2 + (i) * (THREADS / 2) % TILE_M) % TILE_M)
#define A_DEPTH(i) (4 * (THREAD % 2) + 8 * (THREAD / 2 / TILE_M + (i) * (THREADS / 2) / TILE_M))
#define B_COL (4 * (THREAD % (TILE_N / 4)))
#define B_DEPTH(i) (THREAD / (TILE_N / 4) + (i) * (THREADS / (TILE_N / 4)))

// fetch reads the next slab, with zeros past the last of the `left` products.
DEVICE void fetch(float4 *a_next, float4 *b_next, GLOBAL const float **a_from, GLOBAL const float **b_from, int left, int n, int cols) {
  UNROLL for (int i = 0; i < A_QUADS; i++) {
    a_next[i] = load_quad(a_from[i], left - (int)A_DEPTH(i), 0.0f);
    a_from[i] += DEPTH;
  }
  UNROLL for (int i = 0; i < B_QUADS; i++) {
    b_next[i] = load_quad(b_from[i], (int)B_DEPTH(i) < left ? cols : 0, 0.0f);
    b_from[i] += (i64)DEPTH * n;
  }
}

DEVICE void stash(LOCAL float *a_slab, LOCAL float *b_slab, const float4 *a_next, const float4 *b_next) {
  UNROLL for (int i = 0; i < A_QUADS; i++) {
    LOCAL float *to = a_slab + A_DEPTH(i) * A_PITCH + A_ROW(i);
    to[0] = a_next[i].x;
    to[A_PITCH] = a_next[i].y;
    to[2 * A_PITCH] = a_next[i].z;
    to[3 * A_PITCH] = a_next[i].w;
  }
  UNROLL for (int i = 0; i < B_QUADS; i++) *(LOCAL float4 *)(b_slab + B_DEPTH(i) * TILE_N + B_COL) = b_next[i];
}

// A thread's quads interleave with its neighbours': 32 rows apart, and 64 columns.
DEVICE void read_factors(float4 *a_factors, float4 *b_factors, LOCAL const float *a_at, LOCAL const float *b_at) {
  UNROLL for (int i = 0; i < ROWS / 4; i++) a_factors[i] = *(LOCAL const float4 *)(a_at + 32 * i);
  UNROLL for (int j = 0; j < COLS / 4; j++) b_factors[j] = *(LOCAL const float4 *)(b_at + 64 * j);
}

DEVICE void multiply(float4 sums[ROWS][COLS / 4], const float4 *a_factors, const float4 *b_factors) {
  UNROLL for (int i = 0; i < ROWS / 4; i++) {
    const float column[4] = {a_factors[i].x, a_factors[i].y, a_factors[i].z, a_factors[i].w};
    UNROLL for (int r = 0; r < 4; r++) {
      UNROLL for (int j = 0; j < COLS / 4; j++) sums[4 * i + r][j] = fma(splat(column[r]), b_factors[j], sums[4 * i + r][j]);
    }
  }
}

// When k is longer than span, further groups take the further spans, and each
// span's product goes to a matrix of its own after c.
KERNEL(RESIDENT) matmul(GLOBAL const float *restrict a, GLOBAL const float *restrict b, GLOBAL float *restrict c, int m, int k, int n, int span) {
  SHARED(float, a_slabs[2 * A_SLAB]);
  SHARED(float, b_slabs[2 * B_SLAB]);

  const u32 across = ((u32)n + TILE_N - 1) / TILE_N, down = ((u32)m + TILE_M - 1) / TILE_M;
  const int left_col = GROUP % across * TILE_N, top_row = GROUP / across % down * TILE_M;
  const int part = GROUP / across / down, first = part * span;

  // Rows past the edge read the last one instead; their sums are never stored.
  GLOBAL const float *a_from[A_QUADS], *b_from[B_QUADS];
  UNROLL for (int i = 0; i < A_QUADS; i++) a_from[i] = a + (i64)min(top_row + (int)A_ROW(i), m - 1) * k + first + A_DEPTH(i);
  UNROLL for (int i = 0; i < B_QUADS; i++) b_from[i] = b + (i64)(first + B_DEPTH(i)) * n + left_col + B_COL;
  const int cols = n - left_col - (int)B_COL;

  // A warp covers 4 by 8 threads in a zigzag, so that neighbours read the same
  // quad and shared memory serves two of them at once.
  const int row = 4 * (THREAD / 64 * 4 + THREAD / 16 % 2 * 2 + THREAD % 2);
  const int col = 4 * (THREAD / 32 % 2 * 8 + THREAD / 2 % 8);

  float4 sums[ROWS][COLS / 4], a_next[A_QUADS], b_next[B_QUADS], a_factors[2][ROWS / 4], b_factors[2][COLS / 4];
  UNROLL for (int i = 0; i < ROWS; i++) {
    UNROLL for (int j = 0; j < COLS / 4; j++) sums[i][j] = splat(0.0f);
  }

  int left = min(span, k - first), turn = 0;
  fetch(a_next, b_next, a_from, b_from, left, n, cols);
  stash(a_slabs, b_slabs, a_next, b_next);
  BARRIER();
  read_factors(a_factors[0], b_factors[0], a_slabs + row, b_slabs + col);
  ROLLED for (; left > 0; left -= DEPTH) {
    fetch(a_next, b_next, a_from, b_from, left - DEPTH, n, cols);
    UNROLL for (int step = 1; step < DEPTH; step++) {
      read_factors(a_factors[step % 2], b_factors[step % 2], a_slabs + turn * A_SLAB + row + step * A_PITCH, b_slabs + turn * B_SLAB + col + step * TILE_N);
      multiply(sums, a_factors[1 - step % 2], b_factors[1 - step % 2]);
    }
    turn ^= 1;
    stash(a_slabs + turn * A_SLAB, b_slabs + turn * B_SLAB, a_next, b_next);
    BARRIER();
    read_factors(a_factors[0], b_factors[0], a_slabs + turn * A_SLAB + row, b_slabs + turn * B_SLAB + col);
    multiply(sums, a_factors[1], b_factors[1]);
  }

  c += ((i64)part * m + top_row + row) * n + left_col + col;
  UNROLL for (int i = 0; i < ROWS; i++) {
    const int below = 32 * (i / 4) + i % 4;
    if (top_row + row + below < m) {
      UNROLL for (int j = 0; j < COLS / 4; j++) store_quad(c + (i64)below * n + 64 * j, n - left_col - col - 64 * j, sums[i][j]);
    }
  }
}
