// The commonest opcodes again, a whole warp at a time, in loops that the compiler vectorises.
#include <cmath>

#include "ptx.h"

namespace {

float f32(u64 bits) { return recast<float>(uint32_t(bits)); }
u64 word(float v) { return recast<uint32_t>(v); }

// Every lane computes, and those outside the mask keep their value. The result may replace an operand.
#define WARP(result)                                                                        \
  [](u64 *to, const u64 *as, const u64 *bs, const u64 *cs, uint32_t mask) {                 \
    _Pragma("GCC ivdep") for (u64 lane = 0; lane < LANES; lane++) {                         \
      const u64 a = as[lane], b = bs[lane], c = cs[lane], kept = (mask >> lane & 1) - 1;    \
      to[lane] = (to[lane] & kept) | (u64(result) & ~kept);                                 \
    }                                                                                       \
  }

struct Common {
  // Each opcode has a space on both sides.
  const char *opcodes;
  WarpCompute compute;
};

const Common common_ops[] = {
    {" fma.rn.f32 ", WARP(word(std::fma(f32(a), f32(b), f32(c))))},
    {" add.f32 ", WARP(word(f32(a) + f32(b)))},
    {" sub.f32 ", WARP(word(f32(a) - f32(b)))},
    {" mul.f32 ", WARP(word(f32(a) * f32(b)))},
    {" mov.f32 mov.b32 mov.u32 mov.u16 mov.u64 mov.pred cvta.to.global.u64 ", WARP(a)},
    {" selp.f32 selp.b32 selp.b16 selp.b64 ", WARP(c & 1 ? a : b)},
    {" add.s32 add.s64 ", WARP(a + b)},
    {" sub.s32 sub.s64 ", WARP(a - b)},
    // An absent operand is zero.
    {" mul.lo.s32 mul.lo.s64 mad.lo.s32 ", WARP(a * b + c)},
    {" mul.wide.s32 ", WARP(i64(int32_t(a)) * int32_t(b))},
    {" mul.wide.u32 ", WARP(u64(uint32_t(a)) * uint32_t(b))},
    {" and.b32 and.b64 and.pred ", WARP(a & b)},
    {" or.b32 or.b64 or.pred ", WARP(a | b)},
    {" xor.b32 ", WARP(a ^ b)},
    {" shl.b32 shl.b64 ", WARP(u64(uint32_t(b) < 64) * a << (b & 63))},
    {" shr.u32 ", WARP(u64(uint32_t(b) < 64) * uint32_t(a) >> (b & 63))},
    {" cvt.s64.s32 ", WARP(i64(int32_t(a)))},
    {" cvt.u64.u32 cvt.u32.u64 ", WARP(uint32_t(a))},
    {" cvt.u32.u16 cvt.u16.u32 ", WARP(uint16_t(a))},
    {" setp.lt.s32 ", WARP(int32_t(a) < int32_t(b))},
    {" setp.le.s32 ", WARP(int32_t(a) <= int32_t(b))},
    {" setp.gt.s32 ", WARP(int32_t(a) > int32_t(b))},
    {" setp.ge.s32 ", WARP(int32_t(a) >= int32_t(b))},
    {" setp.eq.s32 ", WARP(int32_t(a) == int32_t(b))},
    {" setp.ne.s32 ", WARP(int32_t(a) != int32_t(b))},
    {" setp.lt.s64 ", WARP(i64(a) < i64(b))},
    {" setp.ge.s64 ", WARP(i64(a) >= i64(b))},
};

}  // namespace

WarpCompute for_whole_warp(const std::string &opcode) {
  const std::string spaced = " " + opcode + " ";
  for (const Common &entry : common_ops) {
    if (strstr(entry.opcodes, spaced.c_str())) return entry.compute;
  }
  return nullptr;
}
