// tensortop: op matmul
// tensortop: shape 256

void run(const float *a, const float *b, float *c, int m, int k, int n) {
    for (int i = 0; i < m; i++) {
        for (int p = 0; p < k; p++) {
            float scale = a[i * k + p];
            for (int j = 0; j < n; j++) c[i * n + j] += scale * b[p * n + j];
        }
    }
}
