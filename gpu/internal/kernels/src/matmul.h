// c = a times b, with BATCHED for each matrix of a batch. A group of 8 by 16 threads
// makes one tile of c, and each thread keeps ROWS by COLS of it in registers.
//
// Slabs of a and b, DEPTH deep, pass through two shared buffers in turn, so the
// next slab is on its way from memory while this one is multiplied, and one
// barrier a slab is enough. Each step's factors are read one step ahead too.

#define TILE_M (8 * ROWS)
#define TILE_N (16 * COLS)
// a's slab is stored transposed. The padding spreads those stores over all banks.
#define A_PITCH (TILE_M + 4)
#define A_SLAB (DEPTH * A_PITCH)
#define SLAB (A_SLAB + DEPTH * TILE_N)
#define A_QUADS (TILE_M * DEPTH / 4 / THREADS)
#define B_QUADS (TILE_N * DEPTH / 4 / THREADS)

// Where in a slab a thread's i-th quad lies. Two threads share 32 bytes of a row of a.
#define A_LOWER(i) ((i) * (THREADS / 2) % TILE_M)
#define A_DEEPER(i) ((i) * (THREADS / 2) / TILE_M * 8)
#define A_ROW(i) (THREAD / 2 % TILE_M + A_LOWER(i))
#define A_DEPTH(i) (THREAD % 2 * 4 + THREAD / 2 / TILE_M * 8 + A_DEEPER(i))
#define B_COL (4 * (THREAD % (TILE_N / 4)))
#define B_DEPTH(i) (THREAD / (TILE_N / 4) + (i) * (THREADS / (TILE_N / 4)))

// fetch reads the next slab, with zeros past the last of the `left` products.
DEVICE void fetch(PRIVATE pack *a_next, PRIVATE pack *b_next, GLOBAL const element *PRIVATE *a_from, GLOBAL const element *PRIVATE *b_from,
                  int left, int n, int cols WITH_THREAD) {
  UNROLL for (int i = 0; i < A_QUADS; i++) {
    a_next[i] = load_pack(a_from[i], left - (int)A_DEPTH(i), 0.0f);
    a_from[i] += DEPTH;
  }
  UNROLL for (int i = 0; i < B_QUADS; i++) {
    b_next[i] = load_pack(b_from[i], (int)B_DEPTH(i) < left ? cols : 0, 0.0f);
    b_from[i] += (i64)DEPTH * n;
  }
}

DEVICE void stash(LOCAL float *a_to, LOCAL float *b_to, PRIVATE const pack *a_next, PRIVATE const pack *b_next) {
  UNROLL for (int i = 0; i < A_QUADS; i++) {
    LOCAL float *to = a_to + A_DEEPER(i) * A_PITCH + A_LOWER(i);
    const float4 v = quad_of(a_next[i], 0);
    to[0] = v.x;
    to[A_PITCH] = v.y;
    to[2 * A_PITCH] = v.z;
    to[3 * A_PITCH] = v.w;
  }
  UNROLL for (int i = 0; i < B_QUADS; i++) *(LOCAL float4 *)(b_to + 4 * THREADS * i) = quad_of(b_next[i], 0);
}

// A thread's quads interleave with its neighbours': 32 rows apart, and 64 columns.
DEVICE void read_factors(PRIVATE float *a_factors, PRIVATE float *b_factors, LOCAL const float *a_at, LOCAL const float *b_at) {
  UNROLL for (int i = 0; i < ROWS; i += 4) unpack(a_factors + i, *(LOCAL const float4 *)(a_at + 8 * i));
  UNROLL for (int j = 0; j < COLS; j += 4) unpack(b_factors + j, *(LOCAL const float4 *)(b_at + 16 * j));
}

// Going down one column and up the next, each product shares a factor with the
// last, which spares a read from the register banks.
DEVICE void multiply(PRIVATE float sums[ROWS][COLS], PRIVATE const float *a_factors, PRIVATE const float *b_factors) {
  UNROLL for (int j = 0; j < COLS; j++) {
    UNROLL for (int step = 0; step < ROWS; step++) {
      const int i = j % 2 ? ROWS - 1 - step : step;
      sums[i][j] = fma(a_factors[i], b_factors[j], sums[i][j]);
    }
  }
}

// store_partial is store_pack for a sum that is not complete, and so stays in float32.
DEVICE void store_partial(GLOBAL float *p, int count, float4 v) {
#ifdef ALIGNED
  if (count > 0) *(GLOBAL float4 *)p = v;
#else
  if (count > 0) p[0] = v.x;
  if (count > 1) p[1] = v.y;
  if (count > 2) p[2] = v.z;
  if (count > 3) p[3] = v.w;
#endif
}

// k is cut into parts of span products, each with groups of its own. With more
// than one part, c is float32, and [batch][parts][m][n].
KERNEL(RESIDENT) matmul(GLOBAL const element *restrict a, GLOBAL const element *restrict b, GLOBAL element *restrict c,
                        SCALAR(int) m, SCALAR(int) k, SCALAR(int) n, SCALAR(int) span
#ifdef BATCHED
                        , SCALAR(u32) parts
#endif
                        WITH_IDS) {
  SHARED(float, slabs[2 * SLAB]);

  const u32 across = ((u32)n + TILE_N - 1) / TILE_N, down = ((u32)m + TILE_M - 1) / TILE_M;
  const int left_col = GROUP % across * TILE_N, top_row = GROUP / across % down * TILE_M;
#ifdef BATCHED
  const int part = GROUP / across / down, matrix = part / parts, first = part % parts * span;
  a += (i64)matrix * m * k;
  b += (i64)matrix * k * n;
#else
  const int part = GROUP / across / down, first = part * span;
#endif

  // Rows past the edge read the last one instead; their sums are never stored.
  GLOBAL const element *a_from[A_QUADS], *b_from[B_QUADS];
  UNROLL for (int i = 0; i < A_QUADS; i++) a_from[i] = a + (i64)min(top_row + (int)A_ROW(i), m - 1) * k + first + A_DEPTH(i);
  UNROLL for (int i = 0; i < B_QUADS; i++) b_from[i] = b + (i64)(first + B_DEPTH(i)) * n + left_col + B_COL;
  const int cols = n - left_col - (int)B_COL;

  // A warp covers 4 by 8 threads in a zigzag, so that neighbours read the same
  // quad and shared memory serves two of them at once.
  const int row = 4 * (THREAD / 64 * 4 + THREAD / 16 % 2 * 2 + THREAD % 2);
  const int col = 4 * (THREAD / 32 % 2 * 8 + THREAD / 2 % 8);

  float sums[ROWS][COLS], a_factors[2][ROWS], b_factors[2][COLS];
  pack a_next[A_QUADS], b_next[B_QUADS];
  UNROLL for (int i = 0; i < ROWS; i++) {
    UNROLL for (int j = 0; j < COLS; j++) sums[i][j] = 0.0f;
  }

  LOCAL float *a_to = slabs + A_DEPTH(0) * A_PITCH + A_ROW(0), *b_to = slabs + A_SLAB + B_DEPTH(0) * TILE_N + B_COL;
  LOCAL const float *a_at = slabs + row, *b_at = slabs + A_SLAB + col;
  int left = min(span, k - first), other = SLAB;
  fetch(a_next, b_next, a_from, b_from, left, n, cols AND_THREAD);
  stash(a_to, b_to, a_next, b_next);
  fetch(a_next, b_next, a_from, b_from, left - DEPTH, n, cols AND_THREAD);
  BARRIER();
  read_factors(a_factors[0], b_factors[0], a_at, b_at);
  ROLLED for (; left > 0; left -= DEPTH) {
    UNROLL for (int step = 1; step < DEPTH; step++) {
      read_factors(a_factors[step % 2], b_factors[step % 2], a_at + step * A_PITCH, b_at + step * TILE_N);
      multiply(sums, a_factors[1 - step % 2], b_factors[1 - step % 2]);
    }
    a_to += other, b_to += other, a_at += other, b_at += other;
    other = -other;
    stash(a_to, b_to, a_next, b_next);
    // Fetched at the top of the loop instead, the loads are sunk to just before their use.
    fetch(a_next, b_next, a_from, b_from, left - 2 * DEPTH, n, cols AND_THREAD);
    BARRIER();
    read_factors(a_factors[0], b_factors[0], a_at, b_at);
    multiply(sums, a_factors[1], b_factors[1]);
  }

  // Stored directly, a quad of sums would have to live in four registers in a
  // row, whose banks clash with the factors'. A product leaves them free.
  const float4 one = splat(min(n, 1));
  const i64 corner = ((i64)part * m + top_row + row) * n + left_col + col;
#ifdef NARROW
  GLOBAL float *partial = (GLOBAL float *)c + corner;
#endif
  c += corner;
  UNROLL for (int i = 0; i < ROWS; i++) {
    const int below = 32 * (i / 4) + i % 4;
    if (top_row + row + below < m) {
      UNROLL for (int j = 0; j < COLS; j += 4) {
        const float4 four = QUAD(sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]) * one;
#ifdef NARROW
        if (parts > 1) {
          store_partial(partial + (i64)below * n + 16 * j, n - left_col - col - 16 * j, four);
          continue;
        }
#endif
        store_pack(c + (i64)below * n + 16 * j, n - left_col - col - 16 * j, pack_of(&four));
      }
    }
  }
}
