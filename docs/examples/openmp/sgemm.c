// A column-major matmul over two files and a header, with OpenMP and intrinsics.
// Row-major c = a b is column-major c = b a, so the call swaps the operands.
//
// tensortop: op matmul
// tensortop: shape 384x384x384
// tensortop: source pack.c
// tensortop: flags -fopenmp
// tensortop: tune NR = 6, 2, 4
// tensortop: tune KC = 256, 64, 128
// tensortop: call sgemm(n, m, k, b, a, c)
#include "sgemm.h"

#include <string.h>

#if defined(__AVX2__) && defined(__FMA__)
#include <immintrin.h>

// Adds a packed MR x depth panel times NR columns to a tile.
static void update_tile(int depth, const float *panel, const float *const *columns, float tile[NR][MR]) {
    __m256 upper[NR], lower[NR];
    for (int j = 0; j < NR; j++) {
        upper[j] = _mm256_loadu_ps(tile[j]);
        lower[j] = _mm256_loadu_ps(tile[j] + 8);
    }
    for (int p = 0; p < depth; p++) {
        __m256 first = _mm256_loadu_ps(panel + p * MR), second = _mm256_loadu_ps(panel + p * MR + 8);
        for (int j = 0; j < NR; j++) {
            __m256 factor = _mm256_set1_ps(columns[j][p]);
            upper[j] = _mm256_fmadd_ps(first, factor, upper[j]);
            lower[j] = _mm256_fmadd_ps(second, factor, lower[j]);
        }
    }
    for (int j = 0; j < NR; j++) {
        _mm256_storeu_ps(tile[j], upper[j]);
        _mm256_storeu_ps(tile[j] + 8, lower[j]);
    }
}
#else
static void update_tile(int depth, const float *panel, const float *const *columns, float tile[NR][MR]) {
    for (int p = 0; p < depth; p++)
        for (int j = 0; j < NR; j++)
            for (int i = 0; i < MR; i++) tile[j][i] += panel[p * MR + i] * columns[j][p];
}
#endif

void sgemm(int M, int N, int K, const float *A, const float *B, float *C) {
    memset(C, 0, sizeof(float) * M * N);
#pragma omp parallel for schedule(static)
    for (int row = 0; row < M; row += MR) {
        int height = MIN(MR, M - row);
        float panel[KC * MR];
        for (int p = 0; p < K; p += KC) {
            int depth = MIN(KC, K - p);
            pack_panel(height, depth, A + p * M + row, M, panel);
            for (int col = 0; col < N; col += NR) {
                float tile[NR][MR] = {{0}};
                const float *columns[NR];
                // Past the edge the last column stands in, and its results are dropped.
                for (int j = 0; j < NR; j++) columns[j] = B + MIN(col + j, N - 1) * K + p;
                update_tile(depth, panel, columns, tile);
                for (int j = 0; j < MIN(NR, N - col); j++)
                    for (int i = 0; i < height; i++) C[(col + j) * M + row + i] += tile[j][i];
            }
        }
    }
}
