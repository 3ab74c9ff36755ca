// Loads and stores of a tensor's elements: float32, or with F16 or BF16 that
// type. Kernels compute in float32, and round once, as they store.
//
// A pack is PACK neighbouring elements, 4 or 8, as one load brings them.
// ALIGNED promises that every row is a whole number of packs.

#ifndef PACK
#define PACK 4
#endif
#define PACK_QUADS (PACK / 4)

#if defined(F16) || defined(BF16)
#define NARROW
typedef u16 element;

#ifdef BF16

DEVICE float widen(u32 bits) { return as_float(bits << 16); }
DEVICE float4 widen_quad(uint2 v) { return QUAD(widen(v.x), as_float(v.x & 0xffff0000u), widen(v.y), as_float(v.y & 0xffff0000u)); }

// narrow rounds to the nearest, and a tie to even. The carry would turn some NaNs into numbers.
DEVICE u32 narrow(float v) {
  const u32 bits = as_uint(v);
  return (v != v ? 0x7fff0000u : bits + 0x7fffu + (bits >> 16 & 1)) >> 16;
}

#elif defined(__OPENCL_VERSION__)

// Without cl_khr_fp16, half is only something to point to.
DEVICE float widen(u16 bits) { return vload_half(0, (const half *)&bits); }
DEVICE float4 widen_quad(uint2 v) { return vload_half4(0, (const half *)&v); }

DEVICE u32 narrow(float v) {
  u16 bits;
  vstore_half_rte(v, 0, (half *)&bits);
  return bits;
}

#elif defined(__METAL_VERSION__)

DEVICE float widen(u16 bits) { return (float)as_type<half>(bits); }
DEVICE float4 widen_quad(uint2 v) { return float4(as_type<half4>(v)); }
DEVICE u32 narrow(float v) { return as_type<u16>((half)v); }

#else

DEVICE float widen(u16 bits) {
  float v;
  asm("cvt.f32.f16 %0, %1;" : "=f"(v) : "h"(bits));
  return v;
}

DEVICE float4 widen_quad(uint2 v) { return QUAD(widen(v.x), widen(v.x >> 16), widen(v.y), widen(v.y >> 16)); }

DEVICE u32 narrow(float v) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(v));
  return bits;
}

#endif

DEVICE uint2 narrow_quad(float4 v) {
  uint2 bits;
#if defined(F16) && defined(__OPENCL_VERSION__)
  vstore_half4_rte(v, 0, (half *)&bits);
#elif defined(BF16) && defined(SM80)
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits.x) : "f"(v.y), "f"(v.x));
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits.y) : "f"(v.w), "f"(v.z));
#else
  bits.x = narrow(v.x) | narrow(v.y) << 16;
  bits.y = narrow(v.z) | narrow(v.w) << 16;
#endif
  return bits;
}

#else
typedef float element;
DEVICE float widen(float v) { return v; }
DEVICE float narrow(float v) { return v; }
#endif

// load_part and store_part touch only the first count of four elements, at any address.
DEVICE float4 load_part(GLOBAL const element *p, int count, float fill) {
  return QUAD(count > 0 ? widen(p[0]) : fill, count > 1 ? widen(p[1]) : fill, count > 2 ? widen(p[2]) : fill, count > 3 ? widen(p[3]) : fill);
}

DEVICE void store_part(GLOBAL element *p, int count, float4 v) {
  if (count > 0) p[0] = narrow(v.x);
  if (count > 1) p[1] = narrow(v.y);
  if (count > 2) p[2] = narrow(v.z);
  if (count > 3) p[3] = narrow(v.w);
}

// A pack stays as it was loaded until quad_of widens it, so nothing waits for a load before it must.
#if !defined(NARROW) || !defined(ALIGNED)
typedef float4 pack;
DEVICE float4 quad_of(pack v, int i) { return v; }
DEVICE pack pack_of(PRIVATE const float4 *quads) { return quads[0]; }
#elif PACK == 4
typedef uint2 pack;
DEVICE float4 quad_of(pack v, int i) { return widen_quad(v); }
DEVICE pack pack_of(PRIVATE const float4 *quads) { return narrow_quad(quads[0]); }
#else
typedef uint4 pack;

DEVICE float4 quad_of(pack v, int i) {
  uint2 bits;
  bits.x = i ? v.z : v.x;
  bits.y = i ? v.w : v.y;
  return widen_quad(bits);
}

DEVICE pack pack_of(PRIVATE const float4 *quads) {
  const uint2 low = narrow_quad(quads[0]), high = narrow_quad(quads[1]);
  return WORDS(low.x, low.y, high.x, high.y);
}
#endif

// count is the elements that are left in the row. A load gives fill for those past them.
#ifdef ALIGNED
DEVICE pack load_whole(GLOBAL const element *p) { return *(GLOBAL const pack *)p; }
DEVICE void store_whole(GLOBAL element *p, pack v) { *(GLOBAL pack *)p = v; }

DEVICE pack load_pack(GLOBAL const element *p, int count, float fill) {
  const float4 quads[] = {splat(fill), splat(fill)};
  pack v = pack_of(quads);
  if (count > 0) v = load_whole(p);
  return v;
}

DEVICE void store_pack(GLOBAL element *p, int count, pack v) {
  if (count > 0) store_whole(p, v);
}
#else
#define load_pack load_part
#define store_pack store_part
#endif

// In 16 bits a card has half the time for each element, and the result has no
// use for the last bits that the exact functions work for.
#if defined(NARROW) && defined(__CUDA_ARCH__)
DEVICE float exponential(float x) { return __expf(x); }
DEVICE float reciprocal(float x) { return __fdividef(1.0f, x); }
#else
#define exponential exp
#define reciprocal(x) (1.0f / (x))
#endif
