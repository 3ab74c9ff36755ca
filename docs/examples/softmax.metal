// A softmax with a threadgroup for each row. The call leaves out the threadgroup memory and the ids.
// tensortop: op softmax
// tensortop: shape 64x1000
// tensortop: tune THREADS = 128, 64, 256
// tensortop: grid rows
// tensortop: block THREADS
// tensortop: shared 4 * THREADS
// tensortop: call softmax(x, y, cols)
#include <metal_stdlib>
using namespace metal;

// combine gives every thread of the group the sum, or the largest, of all their values.
static float combine(threadgroup float *parts, uint lane, float v, bool sum) {
    parts[lane] = v;
    for (uint gap = THREADS / 2; gap > 0; gap /= 2) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (lane < gap) parts[lane] = sum ? parts[lane] + parts[lane + gap] : fmax(parts[lane], parts[lane + gap]);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);
    float result = parts[0];
    threadgroup_barrier(mem_flags::mem_threadgroup);
    return result;
}

kernel void softmax(device const float *x [[buffer(0)]], device float *y [[buffer(1)]], constant int &cols [[buffer(2)]],
                    threadgroup float *parts [[threadgroup(0)]],
                    uint row [[threadgroup_position_in_grid]], uint lane [[thread_position_in_threadgroup]]) {
    x += (long)row * cols;
    y += (long)row * cols;
    float peak = -INFINITY, total = 0;
    for (int j = lane; j < cols; j += THREADS) peak = fmax(peak, x[j]);
    peak = combine(parts, lane, peak, false);
    for (int j = lane; j < cols; j += THREADS) total += exp(x[j] - peak);
    total = combine(parts, lane, total, true);
    for (int j = lane; j < cols; j += THREADS) y[j] = exp(x[j] - peak) / total;
}
