// Kernels that measure a device's limits. Each stores its result only if that
// is negative, which it never is, but the compiler cannot know.

// sweep reads one of x's chunks in each group. With more groups than chunks it goes round again.
KERNEL(4) sweep(GLOBAL const float *restrict x, GLOBAL float *restrict y, SCALAR(u32) chunks WITH_IDS) {
  x += (i64)(GROUP % chunks) * (4 * THREADS * QUADS) + 4 * THREAD;
  float4 sum = splat(0.0f);
  UNROLL for (int i = 0; i < QUADS; i++) sum = sum + *(GLOBAL const float4 *)(x + 4 * THREADS * i);
  if (total(sum) < 0.0f) *y = total(sum);
}

// arithmetic makes STEPS multiply-adds a round on each of FLOATS independent values.
KERNEL(1) arithmetic(GLOBAL float *restrict y, SCALAR(int) rounds WITH_IDS) {
  float v[FLOATS], sum = 0.0f;
  UNROLL for (int j = 0; j < FLOATS; j++) v[j] = THREAD + j;
  ROLLED for (int i = 0; i < rounds; i++) {
    UNROLL for (int step = 0; step < STEPS; step++) {
      UNROLL for (int j = 0; j < FLOATS; j++) v[j] = fma(v[j], 0.5f, 0.5f);
    }
  }
  UNROLL for (int j = 0; j < FLOATS; j++) sum += v[j];
  if (sum < 0.0f) *y = sum;
}
