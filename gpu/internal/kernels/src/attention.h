// o = softmax(q k^T / sqrt(dim)) v for each head, with no score kept in memory.
//
// A group of 8 by 16 threads makes QUERIES rows and WIDTH columns of o, and each
// thread keeps ROWS by COLS of them in registers. The group meets the keys KEYS
// at a time. Each row's sums are relative to its largest score so far, and
// shrink when that grows. A head wider than WIDTH is shared among groups, each of
// which works out the scores again.

#define QUERIES (8 * ROWS)
#define WIDTH (16 * COLS)
#define KEYS 64
// A slab is DEPTH columns of the queries and the keys, or VALUES rows of v.
#define DEPTH 32
#define VALUES (2048 / WIDTH)
// The padding puts the quads of eight neighbouring rows in different banks.
#define SLAB_PITCH (DEPTH + 4)
#define WEIGHT_PITCH (KEYS + 4)
#define EXCHANGE_PITCH (16 + 4)

#define QUAD_AT(p) (*(LOCAL float4 *)(p))

// stage copies height by width elements to shared memory, with zeros past the
// rows and cols that there are. Rows of whole quads are loaded all at once.
DEVICE void stage(LOCAL float *to, int pitch, int height, int width, GLOBAL const element *from, int dim, int rows, int cols WITH_THREAD) {
  if (dim % 4 != 0) {
    ROLLED for (int at = THREAD; at < height * width; at += THREADS) {
      const int row = at / width, col = at % width;
      to[row * pitch + col] = row < rows && col < cols ? widen(from[(i64)row * dim + col]) : 0.0f;
    }
    return;
  }
  const int lines = 4 * THREADS / width, row = THREAD / (width / 4), col = THREAD % (width / 4) * 4;
  pack loaded[4];
  UNROLL for (int i = 0; i < 4; i++) {
    if (i * lines < height) loaded[i] = load_pack(from + (i64)(row + i * lines) * dim + col, row + i * lines < rows ? cols - col : 0, 0.0f);
  }
  UNROLL for (int i = 0; i < 4; i++) {
    if (i * lines < height) QUAD_AT(to + (row + i * lines) * pitch + col) = quad_of(loaded[i], 0);
  }
}

// add_scores takes one slab. A thread's queries lie 8 apart, and its keys 16.
DEVICE void add_scores(PRIVATE float scores[ROWS][4], LOCAL float *queries, LOCAL float *keys) {
  ROLLED for (int at = 0; at < DEPTH; at += 4) {
    float4 key[4];
    UNROLL for (int j = 0; j < 4; j++) key[j] = QUAD_AT(keys + 16 * j * SLAB_PITCH + at);
    UNROLL for (int i = 0; i < ROWS; i++) {
      const float4 query = QUAD_AT(queries + 8 * i * SLAB_PITCH + at);
      UNROLL for (int j = 0; j < 4; j++) {
        scores[i][j] = fma(query.w, key[j].w, fma(query.z, key[j].z, fma(query.y, key[j].y, fma(query.x, key[j].x, scores[i][j]))));
      }
    }
  }
}

// add_values takes one slab. A thread's quads of columns lie 64 apart.
DEVICE void add_values(PRIVATE float4 sums[ROWS][COLS / 4], LOCAL float *weights, LOCAL float *values) {
  ROLLED for (int at = 0; at < VALUES; at += 4) {
    float weight[ROWS][4];
    UNROLL for (int i = 0; i < ROWS; i++) unpack(weight[i], QUAD_AT(weights + 8 * i * WEIGHT_PITCH + at));
    UNROLL for (int key = 0; key < 4; key++) {
      UNROLL for (int j = 0; j < COLS / 4; j++) {
        const float4 value = QUAD_AT(values + (at + key) * WIDTH + 64 * j);
        UNROLL for (int i = 0; i < ROWS; i++) sums[i][j] = sums[i][j] + splat(weight[i][key]) * value;
      }
    }
  }
}

KERNEL(RESIDENT) attention(GLOBAL const element *restrict q, GLOBAL const element *restrict k, GLOBAL const element *restrict v,
                           GLOBAL element *restrict o, SCALAR(u32) heads, SCALAR(int) seq, SCALAR(int) dim, SCALAR(int) causal WITH_IDS) {
  // The weights take the place of the queries and keys, once those have been used.
  SHARED(float, slab[(QUERIES + KEYS) * SLAB_PITCH]);
  SHARED(float, values[VALUES * WIDTH]);
  // Thread r gathers row r's parts from the exchange, and answers in peaks and factors.
  SHARED(float, exchange[QUERIES * EXCHANGE_PITCH]);
  SHARED(float, peaks[QUERIES]);
  SHARED(float, factors[QUERIES]);

  // The last queries start first, since under a causal mask they have the most to do.
  const u32 across = ((u32)dim + WIDTH - 1) / WIDTH, down = ((u32)seq + QUERIES - 1) / QUERIES;
  const int left = GROUP % across * WIDTH, top = (down - 1 - GROUP / across / heads) * QUERIES;
  const i64 head = (i64)(GROUP / across % heads) * seq * dim;
  const int row = THREAD / 16, lane = THREAD % 16, end = causal ? min(seq, top + QUERIES) : seq;
  const float scale = rsqrt((float)dim);
  q += head + (i64)top * dim;
  k += head;
  v += head + left;

  // A finite start keeps scores of minus infinity from making a NaN.
  float peak = -FLT_MAX, totals[ROWS];
  float4 sums[ROWS][COLS / 4];
  UNROLL for (int i = 0; i < ROWS; i++) {
    totals[i] = 0.0f;
    UNROLL for (int j = 0; j < COLS / 4; j++) sums[i][j] = splat(0.0f);
  }

  ROLLED for (int first = 0; first < end; first += KEYS) {
    float scores[ROWS][4];
    UNROLL for (int i = 0; i < ROWS; i++) unpack(scores[i], splat(0.0f));
    ROLLED for (int at = 0; at < dim; at += DEPTH) {
      stage(slab, SLAB_PITCH, QUERIES, DEPTH, q + at, dim, seq - top, dim - at AND_THREAD);
      stage(slab + QUERIES * SLAB_PITCH, SLAB_PITCH, KEYS, DEPTH, k + (i64)first * dim + at, dim, end - first, dim - at AND_THREAD);
      BARRIER();
      add_scores(scores, slab + row * SLAB_PITCH, slab + (QUERIES + lane) * SLAB_PITCH);
      BARRIER();
    }

    UNROLL for (int i = 0; i < ROWS; i++) {
      const int seen = (causal ? min(seq, top + row + 8 * i + 1) : seq) - first - lane;
      UNROLL for (int j = 0; j < 4; j++) scores[i][j] = 16 * j < seen ? scores[i][j] * scale : -INFINITY;
      exchange[(row + 8 * i) * EXCHANGE_PITCH + lane] = largest(QUAD(scores[i][0], scores[i][1], scores[i][2], scores[i][3]));
    }
    BARRIER();
    if (THREAD < QUERIES) {
      const float before = peak;
      UNROLL for (int j = 0; j < 16; j += 4) peak = fmax(peak, largest(QUAD_AT(exchange + THREAD * EXCHANGE_PITCH + j)));
      peaks[THREAD] = peak;
      factors[THREAD] = exponential(before - peak);
    }
    BARRIER();
    UNROLL for (int i = 0; i < ROWS; i++) {
      const float row_peak = peaks[row + 8 * i], factor = factors[row + 8 * i];
      totals[i] *= factor;
      UNROLL for (int j = 0; j < COLS / 4; j++) sums[i][j] = sums[i][j] * splat(factor);
      UNROLL for (int j = 0; j < 4; j++) {
        const float weight = exponential(scores[i][j] - row_peak);
        totals[i] += weight;
        slab[(row + 8 * i) * WEIGHT_PITCH + lane + 16 * j] = weight;
      }
    }

    ROLLED for (int at = 0; at < min(KEYS, end - first); at += VALUES) {
      stage(values, WIDTH, VALUES, WIDTH, v + (i64)(first + at) * dim, dim, end - first - at, dim - left AND_THREAD);
      BARRIER();
      add_values(sums, slab + row * WEIGHT_PITCH + at, values + 4 * lane);
      BARRIER();
    }
  }

  UNROLL for (int i = 0; i < ROWS; i++) exchange[(row + 8 * i) * EXCHANGE_PITCH + lane] = totals[i];
  BARRIER();
  if (THREAD < QUERIES) {
    float sum = 0.0f;
    UNROLL for (int j = 0; j < 16; j += 4) sum += total(QUAD_AT(exchange + THREAD * EXCHANGE_PITCH + j));
    factors[THREAD] = 1.0f / sum;
  }

  // Through shared memory, one short loop stores rows of any length.
  o += head + (i64)top * dim + left;
  UNROLL for (int j = 0; j < COLS / 4; j++) {
    UNROLL for (int i = 0; i < ROWS; i++) QUAD_AT(slab + (row + 8 * i) * WEIGHT_PITCH + 4 * lane) = sums[i][j];
    BARRIER();
    const int col = THREAD % 64, rows = left + 64 * j + col < dim ? min(QUERIES, seq - top) : 0;
    ROLLED for (int i = THREAD / 64; i < rows; i += THREADS / 64) o[(i64)i * dim + 64 * j + col] = narrow(slab[i * WEIGHT_PITCH + col] * factors[i]);
    BARRIER();
  }
}
