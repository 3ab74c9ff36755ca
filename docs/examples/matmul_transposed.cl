// A matmul that first transposes b into a scratch buffer, so that each sum reads
// both operands along a row. The two launches are timed together.
//
// tensortop: op matmul
// tensortop: shape 128x128x128
// tensortop: scratch bt f32[n, k]
// tensortop: block 8, 8
// tensortop: grid ceil(n / 8), ceil(k / 8)
// tensortop: call transpose(k, n, b, bt)
// tensortop: grid ceil(n / 8), ceil(m / 8)
// tensortop: call multiply(m, n, k, a, bt, c)

__kernel void transpose(const int rows, const int cols, const __global float *in, __global float *out) {
    const int col = get_global_id(0), row = get_global_id(1);
    if (row < rows && col < cols) out[col * rows + row] = in[row * cols + col];
}

__kernel void multiply(const int M, const int N, const int K, const __global float *A, const __global float *BT, __global float *C) {
    const int col = get_global_id(0), row = get_global_id(1);
    if (row >= M || col >= N) return;
    float sum = 0;
    for (int p = 0; p < K; p++) sum += A[row * K + p] * BT[col * K + p];
    C[row * N + col] = sum;
}
