// A templated sgemm in a namespace. It takes alpha and beta, and only multiples of its tile.
// It reads c even when beta is 0, so c must hold numbers: clear sees to that.
//
// tensortop: op matmul
// tensortop: shape 256x256x256
// tensortop: tune BM = 4, 2, 8
// tensortop: tune BN = 32, 16, 64
// tensortop: require m % BM == 0, n % BN == 0
// tensortop: clear
// tensortop: call blas::gemm<float, BM, BN>(m, n, k, 1.0f, a, b, 0.0f, c)
#include <algorithm>
#include <cstdio>

namespace blas {

template <typename T, int BM, int BN>
static void gemm(int M, int N, int K, T alpha, const T *A, const T *B, T beta, T *C) {
    for (int row = 0; row < M; row += BM) {
        for (int col = 0; col < N; col += BN) {
            T tile[BM][BN] = {};
            for (int p = 0; p < K; p++)
                for (int i = 0; i < BM; i++)
                    for (int j = 0; j < BN; j++) tile[i][j] += A[(row + i) * K + p] * B[p * N + col + j];
            for (int i = 0; i < BM; i++) {
                T *out = C + (row + i) * N + col;
                for (int j = 0; j < BN; j++) out[j] = alpha * tile[i][j] + beta * out[j];
            }
        }
    }
}

}  // namespace blas
