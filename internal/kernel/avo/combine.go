package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// combine sums weighted rows of a table, a panel of columns at a time, in registers.
func (s isa) combine() {
	s.function("combine", "func(out, init, table []float32, entries []Entry)")
	out, init, table := Load(Param("out").Base(), GP64()), Load(Param("init").Base(), GP64()), Load(Param("table").Base(), GP64())
	columns, rowBytes := Load(Param("out").Len(), GP64()), GP64()
	LEAQ(Mem{Base: columns, Index: columns, Scale: 1}, rowBytes)
	ADDQ(rowBytes, rowBytes)

	panels := func(name string, vectors int, memory access) {
		sums, value, loaded := s.vectors[:vectors], s.vectors[vectors], s.vectors[vectors+1]
		needed := vectors * s.lanes
		if memory.masked {
			needed = 1
		}
		Label(name)
		CMPQ(columns, U32(needed))
		JLT(LabelRef(name + "Done"))
		if memory.masked {
			s.setMask(columns)
		}
		for v, sum := range sums {
			memory.load(Mem{Base: init, Disp: v * s.bytes()}, sum)
		}
		entry, left, row := Load(Param("entries").Base(), GP64()), Load(Param("entries").Len(), GP64()), GP64()
		Label(name + "Entry")
		DECQ(left)
		JS(LabelRef(name + "Store"))
		MOVLQSX(Mem{Base: entry}, row)
		IMULQ(rowBytes, row)
		ADDQ(table, row)
		VBROADCASTSS(Mem{Base: entry, Disp: 4}, value)
		for v, sum := range sums {
			memory.load(Mem{Base: row, Disp: v * s.bytes()}, loaded)
			VFMADD231PS(loaded, value, sum)
		}
		ADDQ(U8(8), entry)
		JMP(LabelRef(name + "Entry"))
		Label(name + "Store")
		for v, sum := range sums {
			memory.store(sum, Mem{Base: out, Disp: v * s.bytes()})
		}
		for _, pointer := range []Op{out, init, table} {
			ADDQ(U32(vectors*s.bytes()), pointer)
		}
		SUBQ(U32(vectors*s.lanes), columns)
		JMP(LabelRef(name))
		Label(name + "Done")
	}
	panels("wide", rowVectors, access{s, false})
	panels("half", rowVectors/2, access{s, false})
	panels("masked", 1, access{s, true})
	finish()
}
