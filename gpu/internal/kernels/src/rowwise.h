// SOFTMAX, LAYERNORM or RMSNORM over rows. 2^lanes_log threads share a row. Each
// holds its first HELD packs in registers, and reads any further ones again in each pass.

#define HELD 4
#define EACH_QUAD UNROLL for (int h = 0; h < PACK_QUADS; h++)

// FIND_ROW moves x and y to the thread's first pack, which has `left` elements from it on.
// Threads past the last row still meet the barriers, with nothing to read or write.
#define FIND_ROW()                                                                                \
  const int lanes = 1 << lanes_log, stride = PACK * lanes, start = PACK * (THREAD & (lanes - 1)); \
  const i64 row = (i64)GROUP * (THREADS >> lanes_log) + (THREAD >> lanes_log);                    \
  const int left = row < rows ? cols - start : 0;                                                 \
  x += row * cols + start;                                                                        \
  y += row * cols + start

// share gives every lane of a row the sum, or the largest, of all their values.
// Levels use the halves of `exchange` in turn, so each needs one barrier.
DEVICE float share(LOCAL float *exchange, float v, int lanes, bool sum WITH_THREAD) {
  ROLLED for (int gap = 1, side = 0; gap < lanes; gap *= 2, side ^= THREADS) {
    exchange[side + THREAD] = v;
    BARRIER();
    const float other = exchange[side + (THREAD ^ gap)];
    v = sum ? v + other : fmax(v, other);
  }
  return v;
}

#ifdef SOFTMAX

// fmax drops a NaN, but the sum brings it back to the whole row.
DEVICE float peak_with(float peak, pack v) {
  EACH_QUAD peak = fmax(peak, largest(quad_of(v, h)));
  return peak;
}

// weigh returns the sum of the weights that it finds.
DEVICE float weigh(PRIVATE float4 *weights, pack v, float peak) {
  EACH_QUAD {
    const float4 gap = quad_of(v, h) - splat(peak);
    weights[h] = EACH(exponential, gap);
  }
  return PACK == 4 ? total(weights[0]) : total(weights[0] + weights[PACK_QUADS - 1]);
}

DEVICE pack scaled(PRIVATE float4 *weights, float4 scale) {
  EACH_QUAD weights[h] = weights[h] * scale;
  return pack_of(weights);
}

KERNEL(RESIDENT) rowwise(GLOBAL const element *restrict x, GLOBAL element *restrict y,
                         SCALAR(i64) rows, SCALAR(int) cols, SCALAR(int) lanes_log WITH_IDS) {
  SHARED(float, centres[2 * THREADS]);
  SHARED(float, spreads[2 * THREADS]);
  FIND_ROW();

  pack held[HELD];
  float peak = -INFINITY;
  UNROLL for (int i = 0; i < HELD; i++) held[i] = load_pack(x + i * stride, left - i * stride, -INFINITY);
  UNROLL for (int i = 0; i < HELD; i++) peak = peak_with(peak, held[i]);
  for (int at = HELD * stride; at < left; at += stride) peak = peak_with(peak, load_pack(x + at, left - at, -INFINITY));
  peak = share(centres, peak, lanes, false AND_THREAD);

  float4 weights[HELD][PACK_QUADS], further[PACK_QUADS];
  float sum = 0.0f;
  UNROLL for (int i = 0; i < HELD; i++) sum += weigh(weights[i], held[i], peak);
  ROLLED for (int at = HELD * stride; at < left; at += stride) sum += weigh(further, load_pack(x + at, left - at, -INFINITY), peak);
  const float4 scale = splat(1.0f / share(spreads, sum, lanes, true AND_THREAD));

  UNROLL for (int i = 0; i < HELD; i++) store_pack(y + i * stride, left - i * stride, scaled(weights[i], scale));
  ROLLED for (int at = HELD * stride; at < left; at += stride) {
    weigh(further, load_pack(x + at, left - at, -INFINITY), peak);
    store_pack(y + at, left - at, scaled(further, scale));
  }
}

#else

// EACH_PACK runs a statement on each of the thread's packs v, which lies `at` from its first.
#define EACH_PACK(...)                                             \
  UNROLL for (int i = 0; i < HELD; i++) {                          \
    const int at = i * stride;                                     \
    const pack v = held[i];                                        \
    if (at < left) __VA_ARGS__                                     \
  }                                                                \
  ROLLED for (int at = HELD * stride; at < left; at += stride) {   \
    const pack v = load_pack(x + at, left - at, 0.0f);             \
    __VA_ARGS__                                                    \
  }

// Times SHRINK, 2^31 squares of any floats have a finite sum.
#define SHRINK 0x1p-80f

// within sets what lies past the end of the row to fill.
DEVICE float4 within(float4 v, int count, float fill) {
#ifdef ALIGNED
  return v;
#else
  return QUAD(v.x, count > 1 ? v.y : fill, count > 2 ? v.z : fill, count > 3 ? v.w : fill);
#endif
}

#ifdef LAYERNORM
// Layernorm works on halves, whose differences cannot overflow.
#define UNIT 0.5f
#define CENTRED true
DEVICE float4 deviation(float4 v, float centre) { return v * splat(UNIT) - splat(centre); }
#else
#define UNIT 1.0f
#define CENTRED false
DEVICE float4 deviation(float4 v, float centre) { return v; }
#endif

DEVICE bool differs(float4 v, float from) { return (v.x != from) | (v.y != from) | (v.z != from) | (v.w != from); }

// share_sums is share for four sums at once.
DEVICE float4 share_sums(LOCAL float4 *exchange, float4 v, int lanes WITH_THREAD) {
  ROLLED for (int gap = 1, side = 0; gap < lanes; gap *= 2, side ^= THREADS) {
    exchange[side + THREAD] = v;
    BARRIER();
    v = v + exchange[side + (THREAD ^ gap)];
  }
  return v;
}

// inverse_deviation takes the mean square about a point that lies drift from the mean.
DEVICE float inverse_deviation(float square, float drift, float epsilon) {
  const float variance = square - drift * drift;
  return rsqrt((variance < 0.0f ? 0.0f : variance) + epsilon);
}

// Layernorm has no weights, and never reads w.
KERNEL(RESIDENT) rowwise(GLOBAL const element *restrict x, GLOBAL const element *restrict w, GLOBAL element *restrict y,
                         SCALAR(i64) rows, SCALAR(int) cols, SCALAR(int) lanes_log WITH_IDS) {
  SHARED(float4, spreads[2 * THREADS]);
  FIND_ROW();
  const float fraction = 1.0f / cols;

  pack held[HELD];
  UNROLL for (int i = 0; i < HELD; i++) held[i] = load_pack(x + i * stride, left - i * stride, 0.0f);

  float centre = 0.0f;
  bool varies = false;
#ifdef LAYERNORM
  SHARED(float, centres[2 * THREADS]);
  const float first = row < rows ? widen(x[-start]) : 0.0f;
  EACH_PACK(EACH_QUAD {
    centre += total(quad_of(v, h) * splat(UNIT * fraction));
    varies |= differs(within(quad_of(v, h), left - at, first), first);
  })
  centre = share(centres, centre, lanes, true AND_THREAD);
#endif

  // The deviations' mean, drift, is the rounding error of the centre.
  float squares = 0.0f, drift = 0.0f;
  EACH_PACK(EACH_QUAD {
    const float4 d = within(deviation(quad_of(v, h), centre), left - at, 0.0f);
    squares += total(d * d);
    if (CENTRED) drift += total(d * splat(fraction));
  })

  // Any thread's squares may overflow, or only their sum, so all keep a shrunken sum too.
  float shrunken = squares * SHRINK * SHRINK;
  if (squares == INFINITY) {
    shrunken = 0.0f;
    ROLLED for (int at = 0; at < left; at += stride) {
      const pack v = load_pack(x + at, left - at, 0.0f);
      EACH_QUAD {
        const float4 d = within(deviation(quad_of(v, h), centre), left - at, 0.0f) * splat(SHRINK);
        shrunken += total(d * d);
      }
    }
  }
  const float4 sums = share_sums(spreads, QUAD(squares, shrunken, drift, varies ? 1.0f : 0.0f), lanes AND_THREAD);
  const float scale = sums.x == INFINITY ? inverse_deviation(sums.y * fraction, sums.z * SHRINK, FLT_MIN) * SHRINK
                                         : inverse_deviation(sums.x * fraction, sums.z, UNIT * UNIT * EPSILON);
#ifdef LAYERNORM
  // However long a row of one value is, its deviations are exactly zero.
  centre = sums.w > 0.0f ? centre + sums.z : UNIT * first;
#endif

  EACH_PACK({
    float4 results[PACK_QUADS];
    EACH_QUAD results[h] = deviation(quad_of(v, h), centre) * splat(scale);
    if (!CENTRED) {
      const pack weights = load_pack(w + start + at, left - at, 0.0f);
      EACH_QUAD results[h] = results[h] * quad_of(weights, h);
    }
    store_pack(y + at, left - at, pack_of(results));
  })
}

#endif
