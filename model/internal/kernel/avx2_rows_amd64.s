#include "textflag.h"

// These follow avx512_rows_amd64.s, which explains the arithmetic.

#define SPLAT(bits, y) \
	MOVL $bits, AX; VMOVD AX, X15; VPBROADCASTD X15, y

#define SWAP1(x, y) VPERMILPS $0xb1, x, y
#define SWAP2(x, y) VPERMILPS $0x4e, x, y
#define SWAP4(x, y) VPERM2F128 $1, x, x, y

#define ACROSS(OP, x) \
	SWAP4(x, Y15); OP Y15, x, x; SWAP2(x, Y15); OP Y15, x, x; SWAP1(x, Y15); OP Y15, x, x

#define WITHIN(at, x) \
	VMOVUPS at(SI), x; VSUBPS at(DX), x, x; VMULPS at(BX), x, x; \
	SWAP1(x, Y8); VFMADD213PS Y8, Y9, x; SWAP2(x, Y8); VFMADD213PS Y8, Y10, x; SWAP4(x, Y8); VFMADD213PS Y8, Y11, x

#define BUTTERFLY(a, b) \
	VSUBPS b, a, Y8; VADDPS b, a, a; VMOVAPS Y8, b

#define LAST_BUTTERFLY(a, b, at) \
	BUTTERFLY(a, b); VMOVUPS a, at(DI); VMOVUPS b, (128+at)(DI)

TEXT ·hadamardAVX2(SB), NOSPLIT, $0-40
	MOVQ     out+0(FP), DI
	MOVQ     in+8(FP), SI
	MOVQ     n+16(FP), CX
	MOVQ     centre+24(FP), DX
	MOVQ     factor+32(FP), BX
	SPLAT(0x3f800000, Y12)
	SPLAT(0xbf800000, Y13)
	VBLENDPS $0xaa, Y13, Y12, Y9
	VBLENDPS $0xcc, Y13, Y12, Y10
	VBLENDPS $0xf0, Y13, Y12, Y11

run:
	WITHIN(0, Y0); WITHIN(32, Y1); WITHIN(64, Y2); WITHIN(96, Y3)
	WITHIN(128, Y4); WITHIN(160, Y5); WITHIN(192, Y6); WITHIN(224, Y7)
	BUTTERFLY(Y0, Y1); BUTTERFLY(Y2, Y3); BUTTERFLY(Y4, Y5); BUTTERFLY(Y6, Y7)
	BUTTERFLY(Y0, Y2); BUTTERFLY(Y1, Y3); BUTTERFLY(Y4, Y6); BUTTERFLY(Y5, Y7)
	LAST_BUTTERFLY(Y0, Y4, 0); LAST_BUTTERFLY(Y1, Y5, 32); LAST_BUTTERFLY(Y2, Y6, 64); LAST_BUTTERFLY(Y3, Y7, 96)
	ADDQ $256, SI
	ADDQ $256, DI
	ADDQ $256, DX
	ADDQ $256, BX
	SUBQ $64, CX
	JNZ  run
	VZEROUPPER
	RET

// PACK narrows the 16 values in Y1 and Y2 to 16 bits in Y1, in their order.
#define PACK(OP) \
	OP Y2, Y1, Y1; VPERMQ $0xd8, Y1, Y1

TEXT ·roundBlockAVX2(SB), NOSPLIT, $0-36
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX
	SPLAT(0x7fffffff, Y2)
	VBROADCASTSS least+24(FP), Y0
	XORQ BX, BX

largest:
	VPAND   (SI)(BX*4), Y2, Y1
	VPMAXUD Y1, Y0, Y0
	ADDQ    $8, BX
	CMPQ    BX, CX
	JLT     largest
	ACROSS(VPMAXUD, Y0)
	SPLAT(0x42fe0000, Y3)
	VDIVPS  Y0, Y3, Y4
	VDIVSS  X3, X0, X0
	VMOVSS  X0, ret+32(FP)
	SPLAT(0x80808080, Y5)
	XORQ    BX, BX

round:
	VMULPS       (SI)(BX*4), Y4, Y1
	VMULPS       32(SI)(BX*4), Y4, Y2
	VCVTPS2DQ    Y1, Y1
	VCVTPS2DQ    Y2, Y2
	PACK(VPACKSSDW)
	VEXTRACTI128 $1, Y1, X2
	VPACKSSWB    X2, X1, X1
	VPADDB       X5, X1, X1
	VMOVDQU      X1, (DI)(BX*1)
	ADDQ         $16, BX
	CMPQ         BX, CX
	JLT          round
	VZEROUPPER
	RET

TEXT ·longestGroupAVX2(SB), NOSPLIT, $0-20
	MOVQ   in+0(FP), SI
	MOVQ   n+8(FP), CX
	VXORPS Y0, Y0, Y0

group:
	VMOVUPS     -64(SI)(CX*4), Y1
	VMOVUPS     -32(SI)(CX*4), Y2
	VMULPS      Y1, Y1, Y1
	VFMADD231PS Y2, Y2, Y1
	SWAP4(Y1, Y2)
	VADDPS      Y2, Y1, Y1
	SWAP1(Y1, Y2)
	VADDPS      Y2, Y1, Y1
	VMAXPS      Y0, Y1, Y0
	SUBQ        $16, CX
	JNZ         group
	ACROSS(VMAXPS, Y0)
	VMOVSS      X0, ret+16(FP)
	VZEROUPPER
	RET

// Eight lanes of ones, then eight of zeros.
DATA  lanes<>+0(SB)/8, $-1
DATA  lanes<>+8(SB)/8, $-1
DATA  lanes<>+16(SB)/8, $-1
DATA  lanes<>+24(SB)/8, $-1
GLOBL lanes<>(SB), RODATA|NOPTR, $64

#define POWER \
	VSUBPS Y0, Y1, Y1; VMULPS Y4, Y1, Y1; VMAXPS Y1, Y5, Y1; \
	VROUNDPS $8, Y1, Y2; VSUBPS Y2, Y1, Y3; VMOVAPS Y8, Y1; \
	VFMADD213PS Y9, Y3, Y1; VFMADD213PS Y10, Y3, Y1; VFMADD213PS Y11, Y3, Y1; \
	VFMADD213PS Y12, Y3, Y1; VFMADD213PS Y13, Y3, Y1; VFMADD213PS Y14, Y3, Y1; \
	VCVTPS2DQ Y2, Y2; VPSLLD $23, Y2, Y2; VPADDD Y2, Y1, Y1

TEXT ·exponentiateAVX2(SB), NOSPLIT, $0-28
	MOVQ         values+0(FP), SI
	MOVQ         n+8(FP), DX
	VBROADCASTSS factor+16(FP), Y4

	// DX becomes the values in whole vectors, and Y7 the lanes of the rest.
	MOVQ    DX, CX
	ANDQ    $7, CX
	SUBQ    CX, DX
	NEGQ    CX
	LEAQ    lanes<>(SB), AX
	VMOVUPS 32(AX)(CX*4), Y7

	VBROADCASTSS (SI), Y0
	VMASKMOVPS   (SI)(DX*4), Y7, Y1
	VBLENDVPS    Y7, Y1, Y0, Y0
	XORQ         BX, BX
	JMP          largestTest

largest:
	VMAXPS (SI)(BX*4), Y0, Y0
	ADDQ   $8, BX

largestTest:
	CMPQ BX, DX
	JLT  largest
	ACROSS(VMAXPS, Y0)

	SPLAT(0xc2c00000, Y5)
	SPLAT(0x39218489, Y8)
	SPLAT(0x3aaec3ff, Y9)
	SPLAT(0x3c1d955b, Y10)
	SPLAT(0x3d635847, Y11)
	SPLAT(0x3e75fdf0, Y12)
	SPLAT(0x3f317218, Y13)
	SPLAT(0x3f800000, Y14)

	VMASKMOVPS (SI)(DX*4), Y7, Y1
	POWER
	VMASKMOVPS Y1, Y7, (SI)(DX*4)
	VANDPS     Y7, Y1, Y6
	XORQ       BX, BX
	JMP        powerTest

power:
	VMOVUPS (SI)(BX*4), Y1
	POWER
	VMOVUPS Y1, (SI)(BX*4)
	VADDPS  Y1, Y6, Y6
	ADDQ    $8, BX

powerTest:
	CMPQ   BX, DX
	JLT    power
	ACROSS(VADDPS, Y6)
	VMOVSS X6, ret+24(FP)
	VZEROUPPER
	RET

TEXT ·scaleAVX2(SB), NOSPLIT, $0-28
	MOVQ         out+0(FP), DI
	MOVQ         in+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS factor+24(FP), Y0

vector:
	VMULPS  -32(SI)(CX*4), Y0, Y1
	VMOVUPS Y1, -32(DI)(CX*4)
	SUBQ    $8, CX
	JNZ     vector
	VZEROUPPER
	RET

TEXT ·normsAVX2(SB), NOSPLIT, $0-24
	MOVQ in+0(FP), SI
	MOVQ n+8(FP), CX
	SPLAT(0x7fffffff, Y5)
	VPXOR Y0, Y0, Y0; VPXOR Y1, Y1, Y1; VPXOR Y2, Y2, Y2

pair:
	VPAND       (SI), Y5, Y3
	VPAND       32(SI), Y5, Y4
	VFMADD231PS Y3, Y3, Y0
	VFMADD231PS Y4, Y4, Y1
	VPMAXUD     Y3, Y2, Y2
	VPMAXUD     Y4, Y2, Y2
	ADDQ        $64, SI
	SUBQ        $16, CX
	JNZ         pair
	VADDPS      Y1, Y0, Y0
	ACROSS(VADDPS, Y0)
	ACROSS(VPMAXUD, Y2)
	VMOVSS      X0, squares+16(FP)
	VMOVSS      X2, largest+20(FP)
	VZEROUPPER
	RET

TEXT ·toInt16AVX2(SB), NOSPLIT, $0-36
	MOVQ         out+0(FP), DI
	MOVQ         in+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS factor+24(FP), Y0
	VPXOR        Y3, Y3, Y3

vector:
	VMULPS    -64(SI)(CX*4), Y0, Y1
	VMULPS    -32(SI)(CX*4), Y0, Y2
	VCVTPS2DQ Y1, Y1
	VCVTPS2DQ Y2, Y2
	VPACKSSDW Y2, Y1, Y1
	VPERMQ    $0xd8, Y1, Y1
	VMOVDQU   Y1, -32(DI)(CX*2)
	VPSRLQ    $32, Y1, Y2 // each second word beside the first, and zeros beside itself
	VPMADDWD  Y2, Y1, Y1
	VPSUBD    Y1, Y3, Y3
	SUBQ      $16, CX
	JNZ       vector
	ACROSS(VPADDD, Y3)
	VMOVSS    X3, ret+32(FP)
	VZEROUPPER
	RET

// TO_BF16 leaves the nearest bf16, ties to even, in the low half of each lane.
// Y4 is 1 and Y5 is 0x7fff. A NaN becomes all ones, since the sum could end it.
#define TO_BF16(at, x) \
	VMOVUPS at(SI), x; VCMPPS $3, x, x, Y6; \
	VPSRLD $16, x, Y3; VPAND Y4, Y3, Y3; VPADDD Y5, x, x; VPADDD Y3, x, x; \
	VPOR Y6, x, x; VPSRLD $16, x, x

TEXT ·toBF16AVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX
	SPLAT(1, Y4)
	SPLAT(0x7fff, Y5)

vector:
	TO_BF16(0, Y1)
	TO_BF16(32, Y2)
	PACK(VPACKUSDW)
	VMOVUPS Y1, (DI)
	ADDQ    $64, SI
	ADDQ    $32, DI
	SUBQ    $16, CX
	JNZ     vector
	VZEROUPPER
	RET

TEXT ·coarsenAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX
	SPLAT(1, Y4)
	SPLAT(0x7fff, Y5)

vector:
	TO_BF16(0, Y1)
	VPSLLD  $16, Y1, Y1
	VMOVUPS Y1, (DI)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $8, CX
	JNZ     vector
	VZEROUPPER
	RET
