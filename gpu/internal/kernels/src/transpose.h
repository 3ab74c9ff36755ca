// y = x transposed. A group moves one square tile through shared memory, so
// that it both reads and writes along rows. Bits are moved and never converted,
// so one build serves every type of a size.

#ifdef ALIGNED

// Each of SIDE by SIDE threads turns a block of PACK by PACK elements in its
// registers, and then trades it for the block across the tile's diagonal.
#define TILE (SIDE * PACK)

// column_word returns word i of column j of a block.
DEVICE u32 column_word(PRIVATE u32 block[PACK][4], int j, int i) {
#ifdef NARROW
  const u32 upper = block[2 * i][j / 2], lower = block[2 * i + 1][j / 2];
  return j % 2 ? upper >> 16 | (lower & 0xffff0000u) : (upper & 0xffffu) | lower << 16;
#else
  return block[i][j];
#endif
}

KERNEL(4) transpose(GLOBAL const element *restrict x, GLOBAL element *restrict y, SCALAR(int) rows, SCALAR(int) cols WITH_IDS) {
  // With the padding, eight neighbours meet all the banks, down a column as along a row.
  SHARED(uint4, tile[PACK][SIDE][SIDE + 1]);
  const u32 across = ((u32)cols + TILE - 1) / TILE;
  const int top = GROUP / across * TILE, left = GROUP % across * TILE, down = THREAD / SIDE, along = THREAD % SIDE;

  if (top + PACK * down < rows && left + PACK * along < cols) {
    x += (i64)(top + PACK * down) * cols + left + PACK * along;
    u32 block[PACK][4];
    UNROLL for (int i = 0; i < PACK; i++) {
      const uint4 v = *(GLOBAL const uint4 *)(x + (i64)i * cols);
      block[i][0] = v.x, block[i][1] = v.y, block[i][2] = v.z, block[i][3] = v.w;
    }
    UNROLL for (int j = 0; j < PACK; j++) {
      tile[j][along][down] = WORDS(column_word(block, j, 0), column_word(block, j, 1), column_word(block, j, 2), column_word(block, j, 3));
    }
  }
  BARRIER();
  if (left + PACK * down < cols && top + PACK * along < rows) {
    y += (i64)(left + PACK * down) * rows + top + PACK * along;
    UNROLL for (int j = 0; j < PACK; j++) *(GLOBAL uint4 *)(y + (i64)j * rows) = tile[j][down][along];
  }
}

#else

#define TILE SIDE
#define LINES (THREADS / TILE)

KERNEL(4) transpose(GLOBAL const element *restrict x, GLOBAL element *restrict y, SCALAR(int) rows, SCALAR(int) cols WITH_IDS) {
  // Each element has a bank's whole word, and the padding spreads a column over all the banks.
  SHARED(u32, tile[TILE][TILE + 1]);
  const u32 across = ((u32)cols + TILE - 1) / TILE;
  const int top = GROUP / across * TILE, left = GROUP % across * TILE, down = THREAD / TILE, along = THREAD % TILE;
#ifdef NARROW
  typedef u16 bits;
#else
  typedef u32 bits;
#endif

  // Past an edge the last element is read instead, so that no load waits behind a branch.
  GLOBAL const bits *from = (GLOBAL const bits *)x + min(left + along, cols - 1);
  UNROLL for (int i = 0; i < TILE; i += LINES) tile[down + i][along] = from[(i64)min(top + down + i, rows - 1) * cols];
  BARRIER();
  UNROLL for (int i = 0; i < TILE; i += LINES) {
    if (left + down + i < cols && top + along < rows) ((GLOBAL bits *)y)[(i64)(left + down + i) * rows + top + along] = tile[along][down + i];
  }
}

#endif
