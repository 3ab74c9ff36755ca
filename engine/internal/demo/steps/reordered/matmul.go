// tensortop: op matmul

package kernel

func Run(a, b, c []float32, m, k, n int) {
	clear(c)
	for i := range m {
		row := c[i*n:][:n]
		for p := range k {
			scale := a[i*k+p]
			for j, v := range b[p*n:][:n] {
				row[j] += scale * v
			}
		}
	}
}
