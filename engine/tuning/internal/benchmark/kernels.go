package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// The kernel computes 50 rows in about 0.2 ms. rows is a C expression for how many
// it computes in a call. The build number is in the library but never read: tensortop
// calls two builds of the very same code the same, which would make this too easy.
const kernel = `// tensortop: op matmul
// tensortop: shape 50x64x80
__attribute__((used, visibility("default"))) const int build = %d;
static volatile int calls;

void run(const float *a, const float *b, float *c, int m, int k, int n) {
    volatile int rows = %s;
    for (int row = 0; row < rows; row++) {
        int i = row %% m;
        for (int j = 0; j < n; j++) {
            float sum = 0;
            for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
            c[i * n + j] = sum;
        }
    }
}
`

const (
	plainRows   = "m"
	moreRows    = "m + m / 50"
	stutterRows = "++calls % 20 ? m : 4 * m"
)

// tunable takes about 1 ms at its best, and has 64 combinations.
const tunable = `// tensortop: op matmul
// tensortop: shape 256
// tensortop: tune TI = 16, 32, 64, 128
// tensortop: tune TK = 16, 32, 64, 128
// tensortop: tune TJ = 32, 64, 128, 256

void run(const float *restrict a, const float *restrict b, float *restrict c, int m, int k, int n) {
    for (int i = 0; i < m * n; i++) c[i] = 0;
    for (int i0 = 0; i0 < m; i0 += TI)
        for (int p0 = 0; p0 < k; p0 += TK)
            for (int j0 = 0; j0 < n; j0 += TJ)
                for (int i = i0; i < i0 + TI; i++)
                    for (int p = p0; p < p0 + TK; p++)
                        for (int j = 0; j < TJ; j++) c[i * n + j0 + j] += a[i * k + p] * b[p * n + j0 + j];
}
`

// write saves a new build of the kernel, and returns its path.
func (b *bench) write(name, rows string) (string, error) {
	b.builds++
	path := filepath.Join(b.folder, name)
	return path, os.WriteFile(path, fmt.Appendf(nil, kernel, b.builds, rows), 0o600)
}
