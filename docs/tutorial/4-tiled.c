// tensortop: op matmul
// tensortop: shape 256
// tensortop: require m % ROWS == 0 && n % (VECTORS * LANES) == 0

#define ROWS 4
#define VECTORS 1
#define LANES 8

// GCC and Clang turn this type into AVX on x86, and into NEON on Arm.
typedef float vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));

// The sums of a tile stay in registers until they are complete.
static void tile(const float *a, const float *b, float *c, int k, int n) {
    vector sums[ROWS][VECTORS] = {0};
    for (int p = 0; p < k; p++) {
        const vector *row = (const vector *)(b + p * n);
        for (int i = 0; i < ROWS; i++)
            for (int j = 0; j < VECTORS; j++) sums[i][j] += a[i * k + p] * row[j];
    }
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < VECTORS; j++) ((vector *)(c + i * n))[j] = sums[i][j];
}

void run(const float *a, const float *b, float *c, int m, int k, int n) {
    for (int i = 0; i < m; i += ROWS)
        for (int j = 0; j < n; j += VECTORS * LANES) tile(a + i * k, b + j, c + i * n + j, k, n);
}
