// How a warp's registers hold the matrices of mma and ldmatrix. All are made of
// 8x8 blocks, of which lane l holds row l/4, columns 2*(l%4) and the next.
#pragma once
#include "half.h"

// multiply_matrices is mma.m16n8k16 with float sums. Each operand is one register of every lane.
inline void multiply_matrices(u64 *const d[4], u64 *const a[4], u64 *const b[2], u64 *const c[4], bool bfloat) {
  // b's blocks are transposed: a lane holds two rows of one column.
  float left[16][16], right[8][16];
  for (int lane = 0; lane < LANES; lane++) {
    for (int half = 0; half < 2; half++) {
      const int row = lane / 4, col = lane % 4 * 2 + half;
      for (int r = 0; r < 4; r++) left[row + r % 2 * 8][col + r / 2 * 8] = from_half(a[r][lane] >> 16 * half, bfloat);
      for (int r = 0; r < 2; r++) right[row][col + r * 8] = from_half(b[r][lane] >> 16 * half, bfloat);
    }
  }
  for (int lane = 0; lane < LANES; lane++) {
    float sums[4];
    for (int r = 0; r < 4; r++) {
      const float *x = left[lane / 4 + r / 2 * 8], *y = right[lane % 4 * 2 + r % 2];
      double sum = recast<float>(c[r][lane]);
      for (int k = 0; k < 16; k++) sum += double(x[k]) * y[k];
      // The manual leaves the rounding open. Cutting short is the worst that it could be.
      sums[r] = sum;
      if (std::fabs(sums[r]) > std::fabs(sum) && std::isfinite(sums[r])) sums[r] = recast<float>(recast<uint32_t>(sums[r]) - 1);
    }
    for (int r = 0; r < 4; r++) d[r][lane] = recast<u64>(sums[r]);
  }
}

// load_block is one block of ldmatrix, from eight rows of 16 bytes.
inline void load_block(u64 *to, char *const rows[8], bool transposed) {
  auto element = [&](int row, int col) -> u64 { return transposed ? ((uint16_t *)rows[col])[row] : ((uint16_t *)rows[row])[col]; };
  for (int lane = 0; lane < LANES; lane++) to[lane] = element(lane / 4, lane % 4 * 2) | element(lane / 4, lane % 4 * 2 + 1) << 16;
}
