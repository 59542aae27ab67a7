package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// each writes body for every whole vector of the named slices, and once more under a mask for the rest.
func (s isa) each(slices []string, body func(memory access, at ...Mem)) {
	offset, left := GP64(), Load(Param(slices[0]).Len(), GP64())
	var at []Mem
	for _, name := range slices {
		at = append(at, Mem{Base: Load(Param(name).Base(), GP64()), Index: offset, Scale: 1})
	}
	XORQ(offset, offset)
	Label("whole")
	CMPQ(left, U8(s.lanes))
	JLT(LabelRef("rest"))
	body(access{s, false}, at...)
	ADDQ(U8(s.bytes()), offset)
	SUBQ(U8(s.lanes), left)
	JMP(LabelRef("whole"))
	Label("rest")
	TESTQ(left, left)
	JZ(LabelRef("done"))
	s.setMask(left)
	body(access{s, true}, at...)
	Label("done")
}

func (s isa) sum() {
	s.function("sum", "func(out, x, y []float32, scale float32)")
	scale, x, y := s.vectors[0], s.vectors[1], s.vectors[2]
	VBROADCASTSS(address(Param("scale")), scale)
	s.each([]string{"out", "x", "y"}, func(memory access, at ...Mem) {
		memory.load(at[1], x)
		memory.load(at[2], y)
		VFMADD231PS(y, scale, x)
		memory.store(x, at[0])
	})
	finish()
}

func (s isa) times() {
	s.function("times", "func(out, x, y []float32)")
	x, y := s.vectors[0], s.vectors[1]
	s.each([]string{"out", "x", "y"}, func(memory access, at ...Mem) {
		memory.load(at[1], x)
		memory.load(at[2], y)
		VMULPS(x, y, x)
		memory.store(x, at[0])
	})
	finish()
}

func (s isa) addProduct() {
	s.function("addProduct", "func(sum, x, y []float32)")
	s.each([]string{"sum", "x", "y"}, func(memory access, at ...Mem) {
		for i := range at {
			memory.load(at[i], s.vectors[i])
		}
		VFMADD231PS(s.vectors[2], s.vectors[1], s.vectors[0])
		memory.store(s.vectors[0], at[0])
	})
	finish()
}

func (s isa) gelu() {
	s.function("gelu", "func(out, slope, x []float32, curve *[8]float32)")
	curve, k := Load(Param("curve"), GP64()), s.vectors[7:15]
	for i := range k {
		VBROADCASTSS(Mem{Base: curve, Disp: 4 * i}, k[i])
	}
	a, b, c, half, one, b3, c5, bound := k[0], k[1], k[2], k[3], k[4], k[5], k[6], k[7]
	x, bounded, square, u, r, slope := s.vectors[0], s.vectors[1], s.vectors[2], s.vectors[3], s.vectors[4], s.vectors[5]
	s.each([]string{"out", "slope", "x"}, func(memory access, at ...Mem) {
		memory.load(at[2], x)
		s.zero(bounded)
		VSUBPS(bound, bounded, bounded)
		VMAXPS(x, bounded, bounded)
		VMINPS(bounded, bound, bounded)
		VMULPS(bounded, bounded, square)
		polynomial := func(to, c2, c1 reg.VecPhysical) { // bounded · (a + c1 x² + c2 x⁴)
			VMOVAPS(c2, to)
			VFMADD213PS(c1, square, to)
			VFMADD213PS(a, square, to)
			VMULPS(bounded, to, to)
		}
		polynomial(u, c, b)
		polynomial(slope, c5, b3)
		VMOVAPS(one, r)
		VFMADD231PS(u, u, r)
		VSQRTPS(r, r)
		VDIVPS(r, one, r)

		VMULPS(r, u, u)
		VFMADD213PS(half, half, u) // Φ
		VMULPS(u, x, x)
		memory.store(x, at[0])
		for range 3 {
			VMULPS(r, slope, slope)
		}
		VFMADD213PS(u, half, slope)
		memory.store(slope, at[1])
	})
	finish()
}

func (s isa) relu() {
	const notLessOrEqual = U8(6) // true for a NaN, which then passes
	s.function("relu", "func(out, x, gate []float32)")
	zero, x, gate := s.vectors[0], s.vectors[1], s.vectors[2]
	s.zero(zero)
	s.each([]string{"out", "x", "gate"}, func(memory access, at ...Mem) {
		memory.load(at[1], x)
		memory.load(at[2], gate)
		if s.wide() {
			VCMPPS(notLessOrEqual, zero, gate, reg.K2)
			VMOVUPS_Z(x, reg.K2, x)
		} else {
			VCMPPS(notLessOrEqual, zero, gate, gate)
			VANDPS(gate, x, x)
		}
		memory.store(x, at[0])
	})
	finish()
}

func (s isa) adam() {
	s.function("adam", "func(weights, gradient, mean, square []float32, step *AdamStep)")
	step, constants := Dereference(Param("step")), map[string]reg.VecPhysical{}
	for i, name := range []string{"GradientScale", "Nudge", "Beta1", "Rest1", "Beta2", "Rest2", "Epsilon", "Rate", "WeightRetained"} {
		constants[name] = s.vectors[4+i]
		VBROADCASTSS(address(step.Field(name)), constants[name])
	}
	weight, gradient, mean, square := s.vectors[0], s.vectors[1], s.vectors[2], s.vectors[3]
	s.each([]string{"weights", "gradient", "mean", "square"}, func(memory access, at ...Mem) {
		for i, v := range []reg.VecPhysical{weight, gradient, mean, square} {
			memory.load(at[i], v)
		}
		VFMADD213PS(constants["Nudge"], constants["GradientScale"], gradient)
		VMULPS(constants["Beta1"], mean, mean)
		VFMADD231PS(constants["Rest1"], gradient, mean)
		VMULPS(gradient, gradient, gradient)
		VMULPS(constants["Beta2"], square, square)
		VFMADD231PS(constants["Rest2"], gradient, square)
		memory.store(mean, at[2])
		memory.store(square, at[3])

		VSQRTPS(square, square)
		VADDPS(constants["Epsilon"], square, square)
		VDIVPS(square, mean, mean)
		VMULPS(constants["WeightRetained"], weight, weight)
		VFNMADD231PS(constants["Rate"], mean, weight)
		memory.store(weight, at[0])
	})
	finish()
}

// transposeSquare turns an 8 x 8 square in three rounds of shuffles. AVX-512 uses it too.
func transposeSquare() {
	TEXT("transposeSquare", NOSPLIT, "func(out, x *float32, outRow, xRow int)")
	Pragma("noescape")
	out, x := Load(Param("out"), GP64()), Load(Param("x"), GP64())
	outRow, xRow := Load(Param("outRow"), GP64()), Load(Param("xRow"), GP64())
	a, b := avx2.vectors[:8], avx2.vectors[8:]
	for i := range 8 {
		VMOVUPS(Mem{Base: x}, a[i])
		ADDQ(xRow, x)
	}
	for i := 0; i < 8; i += 2 {
		VUNPCKLPS(a[i+1], a[i], b[i])
		VUNPCKHPS(a[i+1], a[i], b[i+1])
	}
	for i := range 8 {
		pair := i/4*4 + i%4/2
		VSHUFPS([]U8{0x44, 0xee}[i%2], b[pair+2], b[pair], a[i])
	}
	for i := range 8 {
		VPERM2F128([]U8{0x20, 0x31}[i/4], a[i%4+4], a[i%4], b[i])
		VMOVUPS(b[i], Mem{Base: out})
		ADDQ(outRow, out)
	}
	finish()
}
