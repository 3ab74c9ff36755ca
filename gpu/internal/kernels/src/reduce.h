// The sum, or with ARGMIN the first minimum, along the middle axis of
// x[outer][len][inner], where one load takes WIDTH elements. With ALONG those lie
// along the axis itself, and otherwise across it; len or inner counts loads.
//
// The axis is cut into parts of span loads, and y is [outer][parts][inner]. A
// slot is one load's worth of y. 2^lanes_log threads share a slot, and runs of
// 2^run_log neighbouring threads take neighbouring slots, so reads coalesce.
//
// With more than one part y is float32, and the next pass is built with PARTIAL
// to read it. WEIGHTED multiplies by weights[outer][len]: a matmul of one row.

#ifdef ALONG
#define RESULTS 1
#else
#define RESULTS WIDTH
#endif

// The loads that a thread has in flight.
#define BATCH (WIDTH == 1 ? 8 : 4)

#ifdef ARGMIN

// If nothing is less than infinity, index 0 is the right answer.
#define NOTHING INFINITY

// take meets values in the order of their indices, so a tie keeps the first.
DEVICE void take(PRIVATE float *best, PRIVATE int *where, float v, int at) {
  const bool better = !(v >= *best) & (*best == *best);
  *best = better ? v : *best;
  *where = better ? at : *where;
}

DEVICE void merge(PRIVATE float *best, PRIVATE int *where, float v, int at) {
  const bool tie = (v == *best) | ((v != v) & (*best != *best));
  take(best, where, v, at);
  *where = tie ? min(at, *where) : *where;
}

#else

#define NOTHING 0.0f
DEVICE void take(PRIVATE float *sum, PRIVATE int *where, float v, int at) { *sum += v; }
#define merge take

#endif

#ifdef PARTIAL
typedef float input;
#else
typedef element input;
#endif

#ifdef WEIGHTED
#define WEIGHT(i) widen(weights[(i64)outer * len + first + (i)])
#else
#define WEIGHT(i) 1.0f
#endif

DEVICE void load(PRIVATE float *v, GLOBAL const input *p, float weight) {
#if defined(PARTIAL) && WIDTH == 1
  v[0] = *p;
#elif defined(PARTIAL)
  UNROLL for (int j = 0; j < WIDTH; j += 4) unpack(v + j, *(GLOBAL const float4 *)(p + j));
#elif WIDTH == 1
  v[0] = widen(*p);
#else
  UNROLL for (int j = 0; j < WIDTH; j += PACK) {
    const pack loaded = load_whole(p + j);
    UNROLL for (int h = 0; h < PACK_QUADS; h++) unpack(v + j + 4 * h, quad_of(loaded, h));
  }
#endif
#ifdef WEIGHTED
  UNROLL for (int j = 0; j < WIDTH; j++) v[j] *= weight;
#endif
}

// A later pass of argmin reduces the `least` of the pass before, and looks its
// answers up in that pass's y, which it gets as `origin`.
KERNEL(4) reduce(GLOBAL const input *restrict x,
#ifdef WEIGHTED
                 GLOBAL const element *restrict weights,
#endif
#ifdef ARGMIN
                 GLOBAL int *restrict y, GLOBAL float *restrict least, GLOBAL const int *restrict origin, SCALAR(int) later,
#else
                 GLOBAL element *restrict y,
#endif
                 SCALAR(u32) slots, SCALAR(i64) len, SCALAR(u32) given_inner, SCALAR(u32) parts,
                 SCALAR(int) span, SCALAR(int) lanes_log, SCALAR(int) given_run_log WITH_IDS) {
  SHARED(float, values[RESULTS * THREADS]);
#ifdef ARGMIN
  SHARED(int, places[RESULTS * THREADS]);
#endif
  u32 inner = given_inner;
  int run_log = given_run_log;
#ifdef ALONG
  inner = 1, run_log = 0;
#endif
  const int lanes = 1 << lanes_log, lane = THREAD >> run_log & (lanes - 1);
  const u32 slot = GROUP * (THREADS >> lanes_log) + (THREAD >> (run_log + lanes_log) << run_log) + (THREAD & ((1 << run_log) - 1));
  const u32 piece = slot / inner, outer = parts == 1 ? piece : piece / parts;
  const i64 first = (i64)(piece - outer * parts) * span;
  const i64 base = ((i64)outer * len * inner + (slot - piece * inner)) * WIDTH;
  const int count = slot < slots ? (int)min((i64)span, len - first) : 0;

  float value[WIDTH];
  int place[WIDTH];
  UNROLL for (int j = 0; j < WIDTH; j++) value[j] = NOTHING, place[j] = 0;

  GLOBAL const input *from = x + base + (first + lane) * inner * WIDTH;
  const i64 stride = (i64)lanes * inner * WIDTH;
  int i = lane;
  ROLLED for (; i + (BATCH - 1) * lanes < count; i += BATCH * lanes) {
    float v[BATCH][WIDTH];
    UNROLL for (int b = 0; b < BATCH; b++, from += stride) load(v[b], from, WEIGHT(i + b * lanes));
    UNROLL for (int b = 0; b < BATCH; b++) {
      UNROLL for (int j = 0; j < WIDTH; j++) take(&value[j], &place[j], v[b][j], (int)first + i + b * lanes);
    }
  }
  ROLLED for (; i < count; i += lanes, from += stride) {
    float v[WIDTH];
    load(v, from, WEIGHT(i));
    UNROLL for (int j = 0; j < WIDTH; j++) take(&value[j], &place[j], v[j], (int)first + i);
  }

#ifdef ALONG
  place[0] *= WIDTH;
  UNROLL for (int j = 1; j < WIDTH; j++) merge(&value[0], &place[0], value[j], place[j] * WIDTH + j);
#endif

  // A tree: the upper half of the lanes hands down to the lower. Each lane
  // writes once, so one barrier a level is enough.
  ROLLED for (int kept = lanes / 2; kept > 0; kept /= 2) {
    if (lane >= kept && lane < 2 * kept) {
      UNROLL for (int j = 0; j < RESULTS; j++) {
        values[j * THREADS + THREAD] = value[j];
#ifdef ARGMIN
        places[j * THREADS + THREAD] = place[j];
#endif
      }
    }
    BARRIER();
    if (lane < kept) {
      UNROLL for (int j = 0; j < RESULTS; j++) {
        const int partner = j * THREADS + THREAD + (kept << run_log);
#ifdef ARGMIN
        merge(&value[j], &place[j], values[partner], places[partner]);
#else
        value[j] += values[partner];
#endif
      }
    }
  }

  if (lane == 0 && slot < slots) {
    UNROLL for (int j = 0; j < RESULTS; j++) {
      const i64 to = (i64)slot * RESULTS + j;
#ifdef ARGMIN
      y[to] = later ? origin[base + (i64)place[j] * inner * RESULTS + j] : place[j];
      if (parts > 1) least[to] = value[j];
#else
      if (sizeof(element) < 4 && parts > 1) {
        ((GLOBAL float *)y)[to] = value[j];
      } else {
        y[to] = narrow(value[j]);
      }
#endif
    }
  }
}
