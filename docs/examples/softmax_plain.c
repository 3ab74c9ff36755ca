// The reference of softmax.cl and softmax.cu. It takes the buffers as they declare them, then the sizes.
#include <math.h>

void softmax_plain(const float *x, float *y, int rows, int cols) {
    for (int row = 0; row < rows; row++, x += cols, y += cols) {
        float peak = -INFINITY;
        double total = 0;
        for (int j = 0; j < cols; j++) peak = fmaxf(peak, x[j]);
        for (int j = 0; j < cols; j++) total += exp(x[j] - peak);
        for (int j = 0; j < cols; j++) y[j] = (float)(exp(x[j] - peak) / total);
    }
}
