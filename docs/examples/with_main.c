// A whole program, with its own main and its own plain version beside the kernel.
// It still builds by itself: cc -O3 with_main.c -lm
//
// tensortop: size n = 100000, taps = 31
// tensortop: in signal f32[n + taps - 1]
// tensortop: in filter f32[taps]
// tensortop: out result f32[n]
// tensortop: flops 2 * n * taps
// tensortop: reference convolve_plain(signal, n, filter, taps, result)
// tensortop: call convolve(signal, n, filter, taps, result)
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void convolve_plain(const float *signal, size_t n, const float *filter, size_t taps, float *result) {
    for (size_t i = 0; i < n; i++) {
        float sum = 0;
        for (size_t t = 0; t < taps; t++) sum += signal[i + t] * filter[t];
        result[i] = sum;
    }
}

// With the taps outside, the inner loop is over neighbours, and is vectorised.
static void convolve(const float *restrict signal, size_t n, const float *filter, size_t taps, float *restrict result) {
    enum { BLOCK = 1024 };
    for (size_t start = 0; start < n; start += BLOCK) {
        size_t end = start + BLOCK < n ? start + BLOCK : n;
        for (size_t i = start; i < end; i++) result[i] = 0;
        for (size_t t = 0; t < taps; t++)
            for (size_t i = start; i < end; i++) result[i] += signal[i + t] * filter[t];
    }
}

int main(void) {
    enum { LENGTH = 5000, TAPS = 7 };
    static float signal[LENGTH + TAPS - 1], filter[TAPS], want[LENGTH], got[LENGTH];
    for (int i = 0; i < LENGTH + TAPS - 1; i++) signal[i] = (float)rand() / (float)RAND_MAX;
    for (int t = 0; t < TAPS; t++) filter[t] = 1.0f / TAPS;
    convolve_plain(signal, LENGTH, filter, TAPS, want);
    convolve(signal, LENGTH, filter, TAPS, got);
    for (int i = 0; i < LENGTH; i++) {
        if (fabsf(got[i] - want[i]) > 1e-5f) {
            printf("wrong at %d\n", i);
            return 1;
        }
    }
    puts("right");
    return 0;
}
