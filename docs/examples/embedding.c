// An op with integer indices. Their range keeps them inside the table, at any size.
//
// tensortop: size tokens = 2048, vocabulary = 8192, width = 256
// tensortop: in table f32[vocabulary, width]
// tensortop: in ids i32[tokens] 0..vocabulary
// tensortop: out y f32[tokens, width]
// tensortop: reference lookup_plain(table, ids, y, tokens, width)
// tensortop: call lookup(table, ids, y, tokens, width)
#include <stdint.h>
#include <string.h>

void lookup_plain(const float *table, const int32_t *ids, float *y, int tokens, int width) {
    for (int t = 0; t < tokens; t++)
        for (int j = 0; j < width; j++) y[t * width + j] = table[ids[t] * width + j];
}

void lookup(const float *table, const int32_t *ids, float *y, size_t tokens, size_t width) {
    for (size_t t = 0; t < tokens; t++) {
        if (t + 1 < tokens) __builtin_prefetch(table + ids[t + 1] * width);
        memcpy(y + t * width, table + ids[t] * width, width * sizeof *y);
    }
}
