#include "sgemm.h"

void pack_panel(int height, int depth, const float *A, int lda, float *panel) {
    for (int p = 0; p < depth; p++)
        for (int i = 0; i < MR; i++) panel[p * MR + i] = i < height ? A[p * lda + i] : 0;
}
