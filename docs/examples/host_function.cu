// The entry is a host function that takes device pointers and launches its own kernel.
// With no grid line the file is built by nvcc, and the time includes the function's own sync.
//
// tensortop: op relu
// tensortop: shape 1e6
// tensortop: call solve(x, y, n)
#include <cuda_runtime.h>

__global__ void relu(const float *in, float *out, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) out[i] = in[i] < 0 ? 0 : in[i];
}

extern "C" void solve(const float *in, float *out, int count) {
    const int threads = 256;
    if (count > 0) relu<<<(count + threads - 1) / threads, threads>>>(in, out, count);
    cudaDeviceSynchronize();
}
