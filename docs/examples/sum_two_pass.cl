// A sum in two passes of one kernel: each group leaves a partial sum, and one group adds those.
// The __local parameter takes its size from the shared line.
//
// tensortop: op reduce-sum-full
// tensortop: shape 1e6
// tensortop: tune GROUPS = 64, 16, 256
// tensortop: tune THREADS = 64, 128, 256
// tensortop: scratch partial f32[GROUPS]
// tensortop: block THREADS
// tensortop: shared THREADS * sizeof(float)
// tensortop: grid GROUPS
// tensortop: call reduce(x, partial, len)
// tensortop: grid 1
// tensortop: call reduce(partial, y, GROUPS)

__kernel void reduce(__global const float *in, __global float *out, uint count, __local float *sums) {
    const uint thread = get_local_id(0);
    float sum = 0;
    for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) sum += in[i];
    sums[thread] = sum;
    for (uint active = get_local_size(0) / 2; active > 0; active /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (thread < active) sums[thread] += sums[thread + active];
    }
    if (thread == 0) out[get_group_id(0)] = sums[0];
}
