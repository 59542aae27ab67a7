#include "textflag.h"

// A row of a tile is 16 columns of C, in four registers. V16 to V19 hold a row of B, and V20 an element of A.

#define LOAD(r0, r1, r2, r3) VLD1 (R7), [r0.S4, r1.S4, r2.S4, r3.S4]; ADD R6, R7

#define STORE(r0, r1, r2, r3) VST1 [r0.S4, r1.S4, r2.S4, r3.S4], (R2); ADD R6, R2

#define STEP(r0, r1, r2, r3) \
	VLD1R (R7), [V20.S4]         \
	ADD   R8, R7                 \
	VFMLA V16.S4, V20.S4, r0.S4  \
	VFMLA V17.S4, V20.S4, r1.S4  \
	VFMLA V18.S4, V20.S4, r2.S4  \
	VFMLA V19.S4, V20.S4, r3.S4

// func addTile(a, b, c *float32, k, aRow, aCol, row int, four bool)
TEXT ·addTile(SB), NOSPLIT, $0-57
	MOVD  a+0(FP), R0
	MOVD  b+8(FP), R1
	MOVD  c+16(FP), R2
	MOVD  k+24(FP), R3
	MOVD  aRow+32(FP), R8
	MOVD  aCol+40(FP), R4
	MOVD  row+48(FP), R6
	MOVBU four+56(FP), R5
	MOVD  R2, R7
	LOAD(V0, V1, V2, V3)
	CBZ   R5, step
	LOAD(V4, V5, V6, V7)
	LOAD(V8, V9, V10, V11)
	LOAD(V12, V13, V14, V15)

step:
	VLD1 (R1), [V16.S4, V17.S4, V18.S4, V19.S4]
	ADD  R6, R1
	MOVD R0, R7
	STEP(V0, V1, V2, V3)
	CBZ  R5, next
	STEP(V4, V5, V6, V7)
	STEP(V8, V9, V10, V11)
	STEP(V12, V13, V14, V15)

next:
	ADD  R4, R0
	SUB  $1, R3
	CBNZ R3, step

	STORE(V0, V1, V2, V3)
	CBZ R5, done
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)

done:
	RET
