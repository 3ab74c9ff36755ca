// A softmax as an op of one's own: a block for each row, dynamic shared memory, and the output first.
//
// tensortop: size rows = 256, cols = 1024
// tensortop: in x f32[rows, cols] -5..5
// tensortop: out y f32[rows, cols]
// tensortop: reference softmax_plain.c
// tensortop: flops 5 * rows * cols
// tensortop: tune THREADS = 64, 128, 256
// tensortop: grid rows
// tensortop: block THREADS
// tensortop: shared THREADS * sizeof(float)
// tensortop: call softmax(y, x, cols)
#include <cuda_runtime.h>
#include <math.h>

template <bool Max>
__device__ float across_block(float value, float *shared) {
    shared[threadIdx.x] = value;
    __syncthreads();
    for (unsigned active = blockDim.x / 2; active > 0; active /= 2) {
        if (threadIdx.x < active) {
            float mine = shared[threadIdx.x], other = shared[threadIdx.x + active];
            shared[threadIdx.x] = Max ? fmaxf(mine, other) : mine + other;
        }
        __syncthreads();
    }
    value = shared[0];
    __syncthreads();
    return value;
}

__global__ void softmax(float *out, const float *in, int width) {
    extern __shared__ float shared[];
    in += blockIdx.x * width;
    out += blockIdx.x * width;
    float peak = -INFINITY, total = 0;
    for (int j = threadIdx.x; j < width; j += blockDim.x) peak = fmaxf(peak, in[j]);
    peak = across_block<true>(peak, shared);
    for (int j = threadIdx.x; j < width; j += blockDim.x) total += out[j] = expf(in[j] - peak);
    total = across_block<false>(total, shared);
    for (int j = threadIdx.x; j < width; j += blockDim.x) out[j] /= total;
}
