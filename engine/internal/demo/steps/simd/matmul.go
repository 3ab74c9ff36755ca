// tensortop: op matmul

package kernel

func Run(a, b, c []float32, m, k, n int) {
	for j := 0; j+16 <= n; j += 16 {
		for i := 0; i+4 <= m; i += 4 {
			tile4x16(&a[i*k], &b[j], &c[i*n+j], k, n)
		}
	}
}

//go:noescape
func tile4x16(a, b, c *float32, k, n int)

// tensortop: require m % 4 == 0, n % 16 == 0
