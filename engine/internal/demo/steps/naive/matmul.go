// tensortop: op matmul

package kernel

func Run(a, b, c []float32, m, k, n int) {
	clear(c)
	for i := range m {
		for j := range n {
			for p := range k {
				c[i*n+j] += a[i*k+p] * b[p*n+j]
			}
		}
	}
}
