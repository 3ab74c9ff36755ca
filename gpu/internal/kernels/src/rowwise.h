// Softmax and layernorm over rows. 2^lanes_log threads share a row. Each holds
// its first HELD quads in registers, and reads any further ones again in each pass.
//
// Both ops find a centre, then a scale from the row's spread about that centre.

#define HELD 4

#ifdef SOFTMAX

#define NOTHING (-INFINITY)
// fmax drops a NaN, but the spread brings it back to the whole row.
DEVICE float join(float a, float b) { return fmax(a, b); }
DEVICE float centre_of(float joined, int cols) { return joined; }
DEVICE float4 shifted(float4 v, float centre) {
  v = v - splat(centre);
  return EACH(exp, v);
}
DEVICE float spread_of(float4 v, int count) { return total(v); }
DEVICE float scale_of(float spread, int cols) { return 1.0f / spread; }

#else

#define NOTHING 0.0f
DEVICE float join(float a, float b) { return a + b; }
DEVICE float centre_of(float joined, int cols) { return joined / cols; }
DEVICE float4 shifted(float4 v, float centre) { return v - splat(centre); }
DEVICE float spread_of(float4 v, int count) {
  v = QUAD(count > 0 ? v.x : 0.0f, count > 1 ? v.y : 0.0f, count > 2 ? v.z : 0.0f, count > 3 ? v.w : 0.0f);
  return total(v * v);
}
DEVICE float scale_of(float spread, int cols) { return rsqrt(spread / cols + EPSILON); }

#endif

DEVICE float join_quad(float joined, float4 v) { return join(joined, join(join(v.x, v.y), join(v.z, v.w))); }

// share gives every lane of a row the join, or the sum, of all their values.
// Levels use the halves of `exchange` in turn, so each needs one barrier.
DEVICE float share(LOCAL float *exchange, float v, int lanes, bool sum) {
  ROLLED for (int gap = 1, side = 0; gap < lanes; gap *= 2, side ^= THREADS) {
    exchange[side + THREAD] = v;
    BARRIER();
    const float other = exchange[side + (THREAD ^ gap)];
    v = sum ? v + other : join(v, other);
  }
  return v;
}

KERNEL(4) rowwise(GLOBAL const float *restrict x, GLOBAL float *restrict y, i64 rows, int cols, int lanes_log) {
  SHARED(float, centres[2 * THREADS]);
  SHARED(float, spreads[2 * THREADS]);
  const int lanes = 1 << lanes_log, stride = 4 * lanes, start = 4 * (THREAD & (lanes - 1));
  const i64 row = (i64)GROUP * (THREADS >> lanes_log) + (THREAD >> lanes_log);
  // Threads past the last row still meet the barriers, with nothing to read or write.
  const int left = row < rows ? cols - start : 0;
  x += row * cols + start;
  y += row * cols + start;

  float4 held[HELD];
  float joined = NOTHING;
  UNROLL for (int i = 0; i < HELD; i++) held[i] = load_quad(x + i * stride, left - i * stride, NOTHING);
  UNROLL for (int i = 0; i < HELD; i++) joined = join_quad(joined, held[i]);
  for (int at = HELD * stride; at < left; at += stride) joined = join_quad(joined, load_quad(x + at, left - at, NOTHING));
  const float centre = centre_of(share(centres, joined, lanes, false), cols);

  float spread = 0.0f;
  UNROLL for (int i = 0; i < HELD; i++) {
    held[i] = shifted(held[i], centre);
    spread += spread_of(held[i], left - i * stride);
  }
  ROLLED for (int at = HELD * stride; at < left; at += stride) spread += spread_of(shifted(load_quad(x + at, left - at, NOTHING), centre), left - at);
  const float4 scale = splat(scale_of(share(spreads, spread, lanes, true), cols));

  UNROLL for (int i = 0; i < HELD; i++) store_quad(y + i * stride, left - i * stride, held[i] * scale);
  ROLLED for (int at = HELD * stride; at < left; at += stride) store_quad(y + at, left - at, shifted(load_quad(x + at, left - at, NOTHING), centre) * scale);
}
