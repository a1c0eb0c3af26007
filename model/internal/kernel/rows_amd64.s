#include "textflag.h"

// The kernels of rows.go, which every Set shares. BX counts values, eight at a time.

#define VECTOR(at, bits) \
	DATA constants<>+at(SB)/8, $(bits*0x100000001); DATA constants<>+(at+8)(SB)/8, $(bits*0x100000001); \
	DATA constants<>+(at+16)(SB)/8, $(bits*0x100000001); DATA constants<>+(at+24)(SB)/8, $(bits*0x100000001)

VECTOR(0, 0x7fffffff) // all but the sign
VECTOR(32, 0x3f800000) // 1
VECTOR(64, 0x4b400000) // adding it leaves a whole number in the lowest bits
VECTOR(96, 0x3f317218) // (ln 2)^1/1!
VECTOR(128, 0x3e75fdf0) // (ln 2)^2/2!
VECTOR(160, 0x3d635847) // (ln 2)^3/3!
VECTOR(192, 0x3c1d955b) // (ln 2)^4/4!
VECTOR(224, 0x3aaec3ff) // (ln 2)^5/5!
VECTOR(256, 0x39218489) // (ln 2)^6/6!
VECTOR(288, 0x42700000) // 60
VECTOR(320, 0xbfb8aa3b) // −log₂ e
VECTOR(352, 0x42f00000) // 120
VECTOR(384, 0xbf38aa3b) // −½ log₂ e
VECTOR(416, 0x3e6d3389) // the formula's p
VECTOR(448, 0x3e027906) // its b1, over √2π
VECTOR(480, 0xbe11a98e) // its b2, over √2π
VECTOR(512, 0x3f35f0e3) // its b3, over √2π
VECTOR(544, 0xbf3a00e3) // its b4, over √2π
VECTOR(576, 0x3f07dc22) // its b5, over √2π
GLOBL constants<>(SB), RODATA|NOPTR, $608

#define SIZE constants<>+0(SB)
#define ONE constants<>+32(SB)
#define ROUNDER constants<>+64(SB)
#define C1 constants<>+96(SB)
#define C2 constants<>+128(SB)
#define C3 constants<>+160(SB)
#define C4 constants<>+192(SB)
#define C5 constants<>+224(SB)
#define C6 constants<>+256(SB)
#define SIGMOID_MOST constants<>+288(SB)
#define SIGMOID_RATE constants<>+320(SB)
#define GELU_MOST constants<>+352(SB)
#define GELU_RATE constants<>+384(SB)
#define P constants<>+416(SB)
#define B1 constants<>+448(SB)
#define B2 constants<>+480(SB)
#define B3 constants<>+512(SB)
#define B4 constants<>+544(SB)
#define B5 constants<>+576(SB)

#define NEXT \
	ADDQ $8, BX; CMPQ BX, CX; JLT vector; VZEROUPPER; RET

#define STORE(x) VMOVUPS x, (DI)(BX*4)

TEXT ·addAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ y+16(FP), DX
	MOVQ n+24(FP), CX
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VADDPS (DX)(BX*4), Y0, Y0
	STORE(Y0)
	NEXT

TEXT ·mulAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ y+16(FP), DX
	MOVQ n+24(FP), CX
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VMULPS (DX)(BX*4), Y0, Y0
	STORE(Y0)
	NEXT

TEXT ·addProductAVX2(SB), NOSPLIT, $0-32
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ y+16(FP), DX
	MOVQ n+24(FP), CX
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VMOVUPS (DI)(BX*4), Y1
	VFMADD231PS (DX)(BX*4), Y0, Y1
	STORE(Y1)
	NEXT

// Of VMAXPS and VMINPS, the operand written first wins if either is NaN.
TEXT ·reluAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ n+16(FP), CX
	VXORPS Y1, Y1, Y1
	XORQ BX, BX

vector:
	VMAXPS (SI)(BX*4), Y1, Y0
	STORE(Y0)
	NEXT

// DECAY sets Y2 to 2^(rate·min(Y2, most)): a whole power, times the Taylor series
// of the fraction.
#define DECAY(most, rate) \
	VMOVUPS most, Y3; VMINPS Y2, Y3, Y2; VMULPS rate, Y2, Y2; \
	VADDPS ROUNDER, Y2, Y3; VSUBPS ROUNDER, Y3, Y4; VSUBPS Y4, Y2, Y4; VMOVUPS C6, Y2; \
	VFMADD213PS C5, Y4, Y2; VFMADD213PS C4, Y4, Y2; VFMADD213PS C3, Y4, Y2; \
	VFMADD213PS C2, Y4, Y2; VFMADD213PS C1, Y4, Y2; VFMADD213PS ONE, Y4, Y2; \
	VPSLLD $23, Y3, Y3; VPADDD Y3, Y2, Y2

TEXT ·sigmoidAVX2(SB), NOSPLIT, $0-25
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ n+16(FP), CX
	MOVBQZX timesX+24(FP), AX
	VMOVUPS ONE, Y14
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VANDPS SIZE, Y0, Y2
	DECAY(SIGMOID_MOST, SIGMOID_RATE)
	VBLENDVPS Y0, Y2, Y14, Y1
	VADDPS Y14, Y2, Y2
	TESTQ AX, AX
	JZ divide
	VMULPS Y0, Y1, Y1

divide:
	VDIVPS Y2, Y1, Y1
	VCMPPS $3, Y0, Y0, Y0 // all ones for a NaN
	VORPS Y0, Y1, Y1
	STORE(Y1)
	NEXT

// GELU is max(x, 0) − |x|·Φ(−|x|), with Φ by Abramowitz and Stegun's formula 26.2.17.
TEXT ·geluAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ n+16(FP), CX
	VXORPS Y13, Y13, Y13
	VMOVUPS ONE, Y14
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VMULPS Y0, Y0, Y2
	DECAY(GELU_MOST, GELU_RATE)
	VANDPS SIZE, Y0, Y1
	VMOVUPS P, Y3
	VFMADD213PS Y14, Y1, Y3
	VDIVPS Y3, Y14, Y3
	VMOVUPS B5, Y4
	VFMADD213PS B4, Y3, Y4
	VFMADD213PS B3, Y3, Y4
	VFMADD213PS B2, Y3, Y4
	VFMADD213PS B1, Y3, Y4
	VMULPS Y3, Y4, Y4
	VMULPS Y2, Y4, Y4
	VMAXPS Y0, Y13, Y0
	VFNMADD231PS Y4, Y1, Y0
	STORE(Y0)
	NEXT

TEXT ·normalizeAVX2(SB), NOSPLIT, $0-48
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ gain+16(FP), DX
	MOVQ bias+24(FP), R8
	MOVQ n+32(FP), CX
	VBROADCASTSS mean+40(FP), Y2
	VBROADCASTSS factor+44(FP), Y3
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VSUBPS Y2, Y0, Y0
	VMULPS Y3, Y0, Y0
	VMULPS (DX)(BX*4), Y0, Y0
	VADDPS (R8)(BX*4), Y0, Y0
	STORE(Y0)
	NEXT

TEXT ·rotateAVX2(SB), NOSPLIT, $0-40
	MOVQ out+0(FP), DI
	MOVQ x+8(FP), SI
	MOVQ cos+16(FP), DX
	MOVQ sin+24(FP), R8
	MOVQ half+32(FP), CX
	LEAQ (SI)(CX*4), R9
	LEAQ (DI)(CX*4), R10
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VMOVUPS (R9)(BX*4), Y1
	VMULPS (DX)(BX*4), Y0, Y2
	VMULPS (DX)(BX*4), Y1, Y3
	VFNMADD231PS (R8)(BX*4), Y1, Y2
	VFMADD231PS (R8)(BX*4), Y0, Y3
	STORE(Y2)
	VMOVUPS Y3, (R10)(BX*4)
	NEXT

TEXT ·toHalvesAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ BX, BX

vector:
	VMOVUPS (SI)(BX*4), Y0
	VCVTPS2PH $0, Y0, (DI)(BX*2)
	NEXT

TEXT ·fromHalvesAVX2(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ BX, BX

vector:
	VCVTPH2PS (SI)(BX*2), Y0
	STORE(Y0)
	NEXT

TEXT ·correctAVX2(SB), NOSPLIT, $0-24
	MOVQ update+0(FP), DI
	MOVQ recalled+8(FP), SI
	VBROADCASTSS forget+16(FP), Y2
	VBROADCASTSS learn+20(FP), Y3
	MOVQ $64, CX
	XORQ BX, BX

vector:
	VMOVUPS (DI)(BX*4), Y0
	VFMADD231PS (SI)(BX*4), Y2, Y0
	VMULPS Y3, Y0, Y0
	STORE(Y0)
	NEXT

// TOTAL adds the lanes of two vectors into the first of x, which is even's lower half.
#define TOTAL(even, odd, x) \
	VADDPS odd, even, even; VEXTRACTF128 $1, even, X6; VADDPS X6, x, x; VHADDPS x, x, x; VHADDPS x, x, x

// Each sum is kept in two parts, since a loop that has only one waits on it.
TEXT ·sumsAVX2(SB), NOSPLIT, $0-32
	MOVQ x+0(FP), SI
	MOVQ n+8(FP), CX
	VBROADCASTSS mean+16(FP), Y6
	VXORPS Y0, Y0, Y0; VXORPS Y1, Y1, Y1; VXORPS Y2, Y2, Y2; VXORPS Y3, Y3, Y3

pair:
	VSUBPS (SI), Y6, Y4
	VSUBPS 32(SI), Y6, Y5
	VSUBPS Y4, Y0, Y0
	VSUBPS Y5, Y1, Y1
	VFMADD231PS Y4, Y4, Y2
	VFMADD231PS Y5, Y5, Y3
	ADDQ $64, SI
	SUBQ $16, CX
	JNZ pair
	TOTAL(Y0, Y1, X0)
	TOTAL(Y2, Y3, X2)
	VMOVSS X0, sum+24(FP)
	VMOVSS X2, squares+28(FP)
	VZEROUPPER
	RET
