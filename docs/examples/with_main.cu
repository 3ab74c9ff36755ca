// A whole CUDA program. The kernel is built without the host code, and the plain function without the kernel.
//
// tensortop: size rows = 512, cols = 768
// tensortop: in x f32[rows, cols]
// tensortop: out y f32[cols, rows]
// tensortop: reference transpose_cpu(y, x, rows, cols)
// tensortop: grid ceil(cols / TILE), ceil(rows / TILE)
// tensortop: block TILE, TILE
// tensortop: call transpose(y, x, rows, cols)
#include <cuda_runtime.h>

#include <iostream>
#include <vector>

using namespace std;

const int TILE = 16;

void transpose_cpu(float *out, const float *in, int rows, int cols) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < cols; j++) out[j * rows + i] = in[i * cols + j];
}

__global__ void transpose(float *out, const float *in, int rows, int cols) {
    __shared__ float tile[TILE][TILE + 1];
    int row = blockIdx.y * TILE, col = blockIdx.x * TILE;
    if (row + threadIdx.y < rows && col + threadIdx.x < cols) tile[threadIdx.y][threadIdx.x] = in[(row + threadIdx.y) * cols + col + threadIdx.x];
    __syncthreads();
    if (col + threadIdx.y < cols && row + threadIdx.x < rows) out[(col + threadIdx.y) * rows + row + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

int main() {
    const int rows = 100, cols = 70, bytes = rows * cols * sizeof(float);
    vector<float> in(rows * cols), want(in.size()), got(in.size());
    for (size_t i = 0; i < in.size(); i++) in[i] = i;
    float *device_in, *device_out;
    cudaMalloc(&device_in, bytes);
    cudaMalloc(&device_out, bytes);
    cudaMemcpy(device_in, in.data(), bytes, cudaMemcpyHostToDevice);
    transpose<<<dim3((cols + TILE - 1) / TILE, (rows + TILE - 1) / TILE), dim3(TILE, TILE)>>>(device_out, device_in, rows, cols);
    cudaMemcpy(got.data(), device_out, bytes, cudaMemcpyDeviceToHost);
    transpose_cpu(want.data(), in.data(), rows, cols);
    cout << (got == want ? "right" : "wrong") << endl;
    return got != want;
}
