/* An in-place op in a header. Its buffer is restored before each call, outside the clock.
 *
 * tensortop: size rows = 256, cols = 4096
 * tensortop: inout x f32[rows, cols]
 * tensortop: flops rows * cols
 * tensortop: reference prefix_sum_plain(x, rows, cols)
 * tensortop: call prefix_sum(x, rows, cols)
 */
#ifndef PREFIX_SUM_H
#define PREFIX_SUM_H

static inline void prefix_sum_plain(float *x, int rows, int cols) {
    for (int row = 0; row < rows; row++)
        for (int j = 1; j < cols; j++) x[row * cols + j] += x[row * cols + j - 1];
}

/* Four elements are summed among themselves first, so the running total waits on one addition in four. */
static inline void prefix_sum(float *x, int rows, int cols) {
    for (int row = 0; row < rows; row++, x += cols) {
        float total = 0;
        int j = 0;
        for (; j + 4 <= cols; j += 4) {
            float first = x[j], second = first + x[j + 1], third = second + x[j + 2], fourth = third + x[j + 3];
            x[j] = total + first;
            x[j + 1] = total + second;
            x[j + 2] = total + third;
            x[j + 3] = total += fourth;
        }
        for (; j < cols; j++) x[j] = total += x[j];
    }
}

#endif
