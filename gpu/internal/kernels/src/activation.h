// y = FUNCTION(x). Each thread takes PACKS packs, and loads all before it uses any.

DEVICE floats op_copy(floats x) { return x; }

// Unlike fmax, a comparison lets NaN through.
DEVICE floats op_relu(floats x) { return x < 0.0f ? (floats)0.0f : x; }

DEVICE floats op_sigmoid(floats x) { return reciprocal(1.0f + exponential(-x)); }

DEVICE floats op_silu(floats x) { return x * op_sigmoid(x); }

#ifdef NARROW

// With half the bytes to move, the library's tanh and erf would set the pace.

// Below 2^-6, where the subtraction cancels, tanh(x) rounds to x.
DEVICE floats op_tanh(floats x) {
  const floats y = 1.0f - 2.0f * reciprocal(1.0f + exponential(2.0f * x));
  return fabs(x) < 0x1p-6f ? x : y;
}

// gelu(x) is relu(x) - a P(Z > a), for a = |x|. The polynomial is a fit of that tail's
// logarithm: within 1e-5 up to 4, and 2e-4 up to 6. By 16 the tail has underflowed.
DEVICE floats op_gelu(floats x) {
  const floats a = fmin(fabs(x), 16.0f);
  const floats high = 5.82425706e-3f + a * (-6.21591635e-4f + a * (3.90838693e-5f - a * 1.05850849e-6f));
  return op_relu(x) - a * exponential(-0.693144756f + a * (-0.797965795f + a * (-0.317863759f + a * (-3.72892084e-2f + a * high))));
}

#else

// In float32 tanh is 1 from 10 on. Some devices' stops just short of it, or is NaN above 44.
DEVICE floats op_tanh(floats x) {
  const floats y = x > 10.0f ? (floats)1.0f : tanh(x);
  return x < -10.0f ? (floats)-1.0f : y;
}

DEVICE floats op_gelu(floats x) { return 0.5f * x * (1.0f + erf(x * 0.70710678f)); }

#endif

// (1 + tanh u) / 2 is sigmoid(2u), which does not cancel.
DEVICE floats op_gelu_tanh(floats x) { return x * op_sigmoid(x * (1.59576912f + 0.0713548163f * x * x)); }

DEVICE pack apply(pack v) {
  float4 results[PACK_QUADS];
  UNROLL for (int h = 0; h < PACK_QUADS; h++) {
    const float4 quad = quad_of(v, h);
    results[h] = EACH(FUNCTION, quad);
  }
  return pack_of(results);
}

KERNEL(4) activation(GLOBAL const element *restrict x, GLOBAL element *restrict y, SCALAR(i64) n WITH_IDS) {
  const i64 start = (i64)GROUP * (PACK * THREADS * PACKS);
  x += start;
  y += start;
  if (n - start >= PACK * THREADS * PACKS) {
    pack v[PACKS];
    UNROLL for (int i = 0; i < PACKS; i++) v[i] = load_whole(x + PACK * THREAD + PACK * THREADS * i);
    UNROLL for (int i = 0; i < PACKS; i++) store_whole(y + PACK * THREAD + PACK * THREADS * i, apply(v[i]));
    return;
  }
  const int left = (int)(n - start);
  ROLLED for (int at = 4 * THREAD; at < left; at += 4 * THREADS) {
    const float4 v = load_part(x + at, left - at, 0.0f);
    store_part(y + at, left - at, EACH(FUNCTION, v));
  }
}
