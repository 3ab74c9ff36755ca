// A sum with atomics. It adds into its output, so clear zeroes that before each call.
//
// tensortop: op reduce-sum-full
// tensortop: shape 1e6
// tensortop: clear
// tensortop: grid ceil(len / (64 * PER_THREAD))
// tensortop: block 64
// tensortop: call sum(x, len, y)

#define PER_THREAD 256

// OpenCL 1.2 has no atomic addition of floats.
void add_atomically(volatile __global float *total, float value) {
    uint seen, found = 0;
    do {
        seen = found;
        found = atomic_cmpxchg((volatile __global uint *)total, seen, as_uint(as_float(seen) + value));
    } while (found != seen);
}

__kernel void sum(__global const float *in, int count, __global float *total) {
    float part = 0;
    size_t i = get_group_id(0) * 64 * PER_THREAD + get_local_id(0);
    for (int step = 0; step < PER_THREAD && i < count; step++, i += 64) part += in[i];
    add_atomically(total, part);
}
