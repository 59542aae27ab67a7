package kernel

func best() instructionSet { return neon }

// addTile adds a product to 16 columns of one row of c, or of four. Strides are in bytes, and b's is c's.
//
//go:noescape
func addTile(a, b, c *float32, k, aRow, aCol, row int, four bool)

// addColumns adds the product to as many of C's columns as make whole tiles, and returns their number.
func addColumns(p *Product) int {
	const width = 16
	if active != neon || p.K == 0 {
		return 0
	}
	p.checkBounds()
	for col := 0; col+width <= p.N; col += width {
		for i := 0; i < p.M; i++ {
			four := i+4 <= p.M
			if addTile(&p.A[i*p.ARow], &p.B[col], &p.C[i*p.N+col], p.K, 4*p.ARow, 4*p.ACol, 4*p.N, four); four {
				i += 3
			}
		}
	}
	return p.N / width * width
}
