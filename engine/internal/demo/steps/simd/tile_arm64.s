#include "textflag.h"

#define ZERO(w, x, y, z) \
	VMOVI $0, w.B16 \
	VMOVI $0, x.B16 \
	VMOVI $0, y.B16 \
	VMOVI $0, z.B16

#define ROW(from, w, x, y, z) \
	VLD1R.P 4(from), [V20.S4]    \
	VFMLA   V16.S4, V20.S4, w.S4 \
	VFMLA   V17.S4, V20.S4, x.S4 \
	VFMLA   V18.S4, V20.S4, y.S4 \
	VFMLA   V19.S4, V20.S4, z.S4

// V0 to V15 hold the 64 sums.
TEXT ·tile4x16(SB), NOSPLIT, $0-40
	MOVD a+0(FP), R0
	MOVD b+8(FP), R4
	MOVD c+16(FP), R5
	MOVD k+24(FP), R6
	MOVD n+32(FP), R7
	LSL  $2, R7
	ADD  R6<<2, R0, R1
	ADD  R6<<2, R1, R2
	ADD  R6<<2, R2, R3
	ZERO(V0, V1, V2, V3)
	ZERO(V4, V5, V6, V7)
	ZERO(V8, V9, V10, V11)
	ZERO(V12, V13, V14, V15)

step:
	VLD1.P (R4)(R7), [V16.S4, V17.S4, V18.S4, V19.S4]
	ROW(R0, V0, V1, V2, V3)
	ROW(R1, V4, V5, V6, V7)
	ROW(R2, V8, V9, V10, V11)
	ROW(R3, V12, V13, V14, V15)
	SUBS $1, R6
	BNE  step

	VST1.P [V0.S4, V1.S4, V2.S4, V3.S4], (R5)(R7)
	VST1.P [V4.S4, V5.S4, V6.S4, V7.S4], (R5)(R7)
	VST1.P [V8.S4, V9.S4, V10.S4, V11.S4], (R5)(R7)
	VST1   [V12.S4, V13.S4, V14.S4, V15.S4], (R5)
	RET
