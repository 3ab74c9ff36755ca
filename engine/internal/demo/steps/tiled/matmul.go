// tensortop: op matmul

package kernel

func Run(a, b, c []float32, m, k, n int) {
	strip := make([][4]float32, k)
	for j := 0; j+4 <= n; j += 4 {
		for p := range strip {
			strip[p] = [4]float32(b[p*n+j:])
		}
		for i := 0; i+2 <= m; i += 2 {
			upper, lower := a[i*k:][:k], a[(i+1)*k:][:k]
			var s0, s1, s2, s3, t0, t1, t2, t3 float32
			for p, x := range upper {
				y, v := lower[p], &strip[p]
				s0, s1, s2, s3 = s0+x*v[0], s1+x*v[1], s2+x*v[2], s3+x*v[3]
				t0, t1, t2, t3 = t0+y*v[0], t1+y*v[1], t2+y*v[2], t3+y*v[3]
			}
			copy(c[i*n+j:], []float32{s0, s1, s2, s3})
			copy(c[(i+1)*n+j:], []float32{t0, t1, t2, t3})
		}
	}
}

// tensortop: require m % 2 == 0, n % 4 == 0
