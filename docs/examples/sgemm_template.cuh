// A templated CUDA sgemm in a header, with includes that it does not need.
// Each thread keeps TM results of one column in registers.
//
// tensortop: op matmul
// tensortop: shape 512x512x512
// tensortop: tune BM = 32, 64
// tensortop: tune TM = 4, 8
// tensortop: require m % BM == 0, n % BN == 0, k % BK == 0
// tensortop: clear
// tensortop: grid n / BN, m / BM
// tensortop: block BN * BM / TM
// tensortop: call sgemm<BM, TM>(m, n, k, 1.0f, a, b, 0.0f, c)
#pragma once

#include <algorithm>
#include <cstdio>
#include <cuda_runtime.h>

constexpr int BN = 32, BK = 8;

template <const int BM, const int TM>
__global__ void __launch_bounds__(BN *BM / TM)
    sgemm(int M, int N, int K, float alpha, const float *A, const float *B, float beta, float *C) {
    __shared__ float left[BM * BK], right[BK * BN];
    const int col = threadIdx.x % BN, row = threadIdx.x / BN * TM;
    A += blockIdx.y * BM * K;
    B += blockIdx.x * BN;
    C += blockIdx.y * BM * N + blockIdx.x * BN;

    float sums[TM] = {};
    for (int start = 0; start < K; start += BK) {
        for (int i = threadIdx.x; i < BM * BK; i += blockDim.x) left[i] = A[i / BK * K + start + i % BK];
        for (int i = threadIdx.x; i < BK * BN; i += blockDim.x) right[i] = B[(start + i / BN) * N + i % BN];
        __syncthreads();
        for (int p = 0; p < BK; p++)
            for (int i = 0; i < TM; i++) sums[i] += left[(row + i) * BK + p] * right[p * BN + col];
        __syncthreads();
    }
    for (int i = 0; i < TM; i++) C[(row + i) * N + col] = alpha * sums[i] + beta * C[(row + i) * N + col];
}
