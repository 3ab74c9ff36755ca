// The softmax of softmax.cu in OpenCL, where the call may name the dynamic shared memory as an argument.
//
// tensortop: size rows = 256, cols = 1024
// tensortop: in x f32[rows, cols] -5..5
// tensortop: out y f32[rows, cols]
// tensortop: reference softmax_plain.c
// tensortop: flops 5 * rows * cols
// tensortop: tune THREADS = 64, 128, 256
// tensortop: grid rows
// tensortop: block THREADS
// tensortop: shared 2 * THREADS * sizeof(float)
// tensortop: call softmax(y, x, shared, cols)

__kernel void softmax(__global float *out, __global const float *in, __local float *work, int width) {
    const int thread = get_local_id(0);
    __local float *peaks = work, *totals = work + THREADS;
    const size_t start = get_group_id(0) * width;

    float peak = -INFINITY, total = 0;
    for (int j = thread; j < width; j += THREADS) peak = fmax(peak, in[start + j]);
    peaks[thread] = peak;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int t = 0; t < THREADS; t++) peak = fmax(peak, peaks[t]);

    for (int j = thread; j < width; j += THREADS) total += out[start + j] = exp(in[start + j] - peak);
    totals[thread] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    total = 0;
    for (int t = 0; t < THREADS; t++) total += totals[t];
    for (int j = thread; j < width; j += THREADS) out[start + j] /= total;
}
