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

// box_muller turns two words into two normal values.
DEVICE void box_muller(PRIVATE float *pair, float radius_bits, float angle_bits) {
  // The 1 keeps the logarithm finite when the bits are all zero.
  const float square = (-2 * DEVIATION * DEVIATION) * log(fma(radius_bits, UNIT, UNIT));
  float radius = square * rsqrt(fmax(square, UNIT));

  // Half a turn only changes the sign, so Taylor's series for sin and cos of
  // pi t need serve no further than t = 1/2. Together they cost less than sinpi.
  const float half_turns = angle_bits * (2 * UNIT), whole = rint(half_turns), t = half_turns - whole;
  radius = whole == 1.0f ? -radius : radius;
  const float sine_terms[] = {-0.00737043095f, 0.0821458866f, -0.599264529f, 2.55016404f, -5.16771278f, 3.14159265f};
  const float cosine_terms[] = {0.00192957431f, -0.0258068914f, 0.23533063f, -1.33526277f, 4.05871213f, -4.9348022f, 1.0f};
  float sine = sine_terms[0], cosine = cosine_terms[0];
  UNROLL for (int i = 1; i < 6; i++) sine = fma(sine, t * t, sine_terms[i]);
  UNROLL for (int i = 1; i < 7; i++) cosine = fma(cosine, t * t, cosine_terms[i]);
  pair[0] = fma(radius, cosine, MEAN);
  pair[1] = fma(radius * t, sine, MEAN);
}

DEVICE float4 op_rand_normal(float4 bits) {
  float v[4];
  box_muller(v, bits.x, bits.y);
  box_muller(v + 2, bits.z, bits.w);
  return QUAD(v[0], v[1], v[2], v[3]);
}

KERNEL(4) draw(GLOBAL float *restrict y, SCALAR(i64) n, SCALAR(u64) seed WITH_IDS) {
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
