#pragma once

// A tile of the output is MR x NR, and KC terms of each sum are added at a time.
#define MR 16
#define NR 6
#define KC 256

#define MIN(x, y) ((x) < (y) ? (x) : (y))

// C[M, N] = A[M, K] B[K, N], all column-major.
void sgemm(int M, int N, int K, const float *A, const float *B, float *C);

// Copies height x depth elements into columns of MR, padded with zeros.
void pack_panel(int height, int depth, const float *A, int lda, float *panel);
