#include "textflag.h"

#define ROW(from, left, right) \
	VBROADCASTSS from, Y10       \
	VFMADD231PS  Y8, Y10, left   \
	VFMADD231PS  Y9, Y10, right

#define STORE(left, right) \
	VMOVUPS left, (DI)    \
	VMOVUPS right, 32(DI) \
	ADDQ    DX, DI

// Y0 to Y7 hold the 64 sums.
TEXT ·tile4x16(SB), NOSPLIT, $0-40
	MOVQ a+0(FP), AX
	MOVQ b+8(FP), BX
	MOVQ c+16(FP), DI
	MOVQ k+24(FP), CX
	MOVQ n+32(FP), DX
	SHLQ $2, DX
	LEAQ (CX*4), R8
	LEAQ (R8)(R8*2), R9
	VZEROALL

step:
	VMOVUPS (BX), Y8
	VMOVUPS 32(BX), Y9
	ROW((AX), Y0, Y1)
	ROW((AX)(R8*1), Y2, Y3)
	ROW((AX)(R8*2), Y4, Y5)
	ROW((AX)(R9*1), Y6, Y7)
	ADDQ $4, AX
	ADDQ DX, BX
	DECQ CX
	JNZ  step

	STORE(Y0, Y1)
	STORE(Y2, Y3)
	STORE(Y4, Y5)
	STORE(Y6, Y7)
	VZEROUPPER
	RET
