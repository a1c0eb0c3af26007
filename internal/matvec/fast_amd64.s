#include "textflag.h"

TEXT ·dotFour(SB), NOSPLIT, $0-40
	MOVQ   rows+8(FP), AX
	MOVQ   stride+16(FP), BX
	MOVQ   vector+24(FP), SI
	MOVQ   count+32(FP), CX
	SHLQ   $2, BX
	LEAQ   (BX)(BX*2), DX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1
	VXORPS Y2, Y2, Y2
	VXORPS Y3, Y3, Y3

columns:
	VMOVUPS     (SI), Y4
	VFMADD231PS (AX), Y4, Y0
	VFMADD231PS (AX)(BX*1), Y4, Y1
	VFMADD231PS (AX)(BX*2), Y4, Y2
	VFMADD231PS (AX)(DX*1), Y4, Y3
	ADDQ        $32, SI
	ADDQ        $32, AX
	SUBQ        $8, CX
	JNZ         columns

	// Each half of Y0 gets a part of all four sums.
	VHADDPS      Y1, Y0, Y0
	VHADDPS      Y3, Y2, Y2
	VHADDPS      Y2, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	MOVQ         out+0(FP), DI
	VMOVUPS      X0, (DI)
	VZEROUPPER
	RET
