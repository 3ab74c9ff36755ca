package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// The kernel computes 50 rows in about 0.2 ms. Its versions differ only in data:
// an edit to the code would move its loops, which alone changes the time by up
// to 5%. The build number is never read. Without it tensortop would see that two
// builds are the very same, and call them so whatever it measured.
const kernel = `// tensortop: op matmul
// tensortop: shape 50x64x80
__attribute__((used, visibility("default"))) const int build = %d;
static volatile int usual = %d, twentieth = %d, calls;

void run(const float *a, const float *b, float *c, int m, int k, int n) {
    int rows = ++calls %% 20 ? usual : twentieth;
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

// work is the rows that a call computes: usually, and once in twenty calls.
type work struct{ usual, twentieth int }

var plainRows, moreRows, stutterRows = work{50, 50}, work{51, 51}, work{50, 200}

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
func (b *bench) write(name string, rows work) (string, error) {
	b.builds++
	path := filepath.Join(b.folder, name)
	return path, os.WriteFile(path, fmt.Appendf(nil, kernel, b.builds, rows.usual, rows.twentieth), 0o600)
}
