// Quad b of y comes from block b of the Philox4x32-10 stream. Each thread makes QUADS quads.

// philox returns the top 24 bits of each word, which a float holds exactly.
DEVICE float4 philox(u64 block, u64 seed) {
  u32 c0 = (u32)block, c1 = (u32)(block >> 32), c2 = 0, c3 = 0;
  u32 k0 = (u32)seed, k1 = (u32)(seed >> 32);
  UNROLL for (int i = 0; i < 10; i++) {
    const u64 p0 = (u64)0xD2511F53u * c0, p1 = (u64)0xCD9E8D57u * c2;
    c0 = (u32)(p1 >> 32) ^ c1 ^ k0;
    c1 = (u32)p1;
    c2 = (u32)(p0 >> 32) ^ c3 ^ k1;
    c3 = (u32)p0;
    k0 += 0x9E3779B9u;
    k1 += 0xBB67AE85u;
  }
  return QUAD((float)(c0 >> 8), (float)(c1 >> 8), (float)(c2 >> 8), (float)(c3 >> 8));
}

#define UNIT (1.0f / 16777216)

DEVICE float4 op_rand_uniform(float4 bits) { return bits * splat(UNIT); }

// Box-Muller. The 1 keeps the logarithm finite when the bits are all zero.
DEVICE float radius(float bits) { return DEVIATION * sqrt(-2.0f * log((bits + 1.0f) * UNIT)); }

DEVICE float4 op_rand_normal(float4 bits) {
  const float r0 = radius(bits.x), r1 = radius(bits.z);
  const float a0 = bits.y * (2 * UNIT), a1 = bits.w * (2 * UNIT);
  return fma(QUAD(r0, r0, r1, r1), QUAD(cospi(a0), sinpi(a0), cospi(a1), sinpi(a1)), splat(MEAN));
}

KERNEL(4) draw(GLOBAL float *restrict y, i64 n, u64 seed) {
  i64 block = (i64)GROUP * (THREADS * QUADS) + THREAD;
  ROLLED for (int i = 0; i < QUADS && 4 * block < n; i++, block += THREADS) {
    const float4 v = FUNCTION(philox(block, seed));
    if (n - 4 * block >= 4) {
      store_whole(y + 4 * block, v);
    } else {
      store_part(y + 4 * block, (int)(n - 4 * block), v);
    }
  }
}
