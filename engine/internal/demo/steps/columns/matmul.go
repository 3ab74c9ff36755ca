// tensortop: op matmul

package kernel

func Run(a, b, c []float32, m, k, n int) {
	clear(c)
	for j := range n {
		for p := range k {
			scale := b[p*n+j]
			for i := range m {
				c[i*n+j] += scale * a[i*k+p]
			}
		}
	}
}
