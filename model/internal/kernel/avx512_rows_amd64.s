#include "textflag.h"

#define SPLAT(bits, z) \
	MOVL $bits, AX; VPBROADCASTD AX, z

// The four ways to pair each lane with the one 1, 2, 4 or 8 away.
#define SWAP1(x, y) VPERMILPS $0xb1, x, y
#define SWAP2(x, y) VPERMILPS $0x4e, x, y
#define SWAP4(x, y) VSHUFF32X4 $0xb1, x, x, y
#define SWAP8(x, y) VSHUFF32X4 $0x4e, x, x, y

// ACROSS leaves OP over all of x's lanes in each of them.
#define ACROSS(OP, x) \
	SWAP8(x, Z31); OP Z31, x, x; SWAP4(x, Z31); OP Z31, x, x; \
	SWAP2(x, Z31); OP Z31, x, x; SWAP1(x, Z31); OP Z31, x, x

// SIGNS sets z to 1, and to −1 in the lanes of mask. Z30 is 1 and Z29 is −1.
#define SIGNS(mask, z) \
	MOVL $mask, AX; KMOVW AX, K1; VBLENDMPS Z29, Z30, K1, z

// WITHIN does the butterflies among one vector's lanes: x = ±x + partner.
#define WITHIN(at, x) \
	VMOVUPS at(SI), x; VSUBPS at(DX), x, x; VMULPS at(BX), x, x; \
	SWAP1(x, Z8); VFMADD213PS Z8, Z20, x; SWAP2(x, Z8); VFMADD213PS Z8, Z21, x; \
	SWAP4(x, Z8); VFMADD213PS Z8, Z22, x; SWAP8(x, Z8); VFMADD213PS Z8, Z23, x

#define BUTTERFLY(a, b, sum, difference) \
	VADDPS b, a, sum; VSUBPS b, a, difference

TEXT ·hadamardAVX512(SB), NOSPLIT, $0-40
	MOVQ    out+0(FP), DI
	MOVQ    in+8(FP), SI
	MOVQ    n+16(FP), CX
	MOVQ    centre+24(FP), DX
	MOVQ    factor+32(FP), BX
	SPLAT(0x3f800000, Z30)
	SPLAT(0xbf800000, Z29)
	SIGNS(0xaaaa, Z20)
	SIGNS(0xcccc, Z21)
	SIGNS(0xf0f0, Z22)
	SIGNS(0xff00, Z23)

run:
	WITHIN(0, Z0)
	WITHIN(64, Z1)
	WITHIN(128, Z2)
	WITHIN(192, Z3)
	BUTTERFLY(Z0, Z1, Z4, Z5)
	BUTTERFLY(Z2, Z3, Z6, Z7)
	BUTTERFLY(Z4, Z6, Z0, Z2)
	BUTTERFLY(Z5, Z7, Z1, Z3)
	VMOVUPS Z0, (DI)
	VMOVUPS Z1, 64(DI)
	VMOVUPS Z2, 128(DI)
	VMOVUPS Z3, 192(DI)
	ADDQ    $256, SI
	ADDQ    $256, DI
	ADDQ    $256, DX
	ADDQ    $256, BX
	SUBQ    $64, CX
	JNZ     run
	VZEROUPPER
	RET

TEXT ·roundBlockAVX512(SB), NOSPLIT, $0-36
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX
	SPLAT(0x7fffffff, Z2) // all but the sign
	VBROADCASTSS least+24(FP), Z0
	XORQ BX, BX

largest:
	// Sizes order as their bits do, and that way a NaN wins and reaches the scale.
	VPANDD  (SI)(BX*4), Z2, Z1
	VPMAXUD Z1, Z0, Z0
	ADDQ    $16, BX
	CMPQ    BX, CX
	JLT     largest
	ACROSS(VPMAXUD, Z0)
	SPLAT(0x42fe0000, Z3) // 127
	VDIVPS  Z0, Z3, Z4
	VDIVSS  X3, X0, X0
	VMOVSS  X0, ret+32(FP)
	SPLAT(128, Z5)
	XORQ    BX, BX

round:
	VMULPS    (SI)(BX*4), Z4, Z1
	VCVTPS2DQ Z1, Z1
	VPADDD    Z5, Z1, Z1
	VPMOVDB   Z1, X1
	VMOVDQU   X1, (DI)(BX*1)
	ADDQ      $16, BX
	CMPQ      BX, CX
	JLT       round
	VZEROUPPER
	RET

// POWER sets Z1 to 2^(Z4·(Z1 − Z0)): a whole power, times the Taylor series of
// the fraction f in [−½, ½] up to f⁶, which is good to 1.2e-7. The floor of 2⁻⁹⁶
// keeps later products clear of subnormal numbers, which are slow.
#define POWER \
	VSUBPS Z0, Z1, Z1; VMULPS Z4, Z1, Z1; VMAXPS Z1, Z5, Z1; \
	VRNDSCALEPS $8, Z1, Z2; VSUBPS Z2, Z1, Z3; VMOVAPS Z16, Z1; \
	VFMADD213PS Z17, Z3, Z1; VFMADD213PS Z18, Z3, Z1; VFMADD213PS Z19, Z3, Z1; \
	VFMADD213PS Z20, Z3, Z1; VFMADD213PS Z21, Z3, Z1; VFMADD213PS Z22, Z3, Z1; \
	VSCALEFPS Z2, Z1, Z1

TEXT ·exponentiateAVX512(SB), NOSPLIT, $0-28
	MOVQ         values+0(FP), SI
	MOVQ         n+8(FP), DX
	VBROADCASTSS factor+16(FP), Z4

	// DX becomes the values in whole vectors, and K1 the lanes of the rest.
	MOVQ  DX, CX
	ANDQ  $15, CX
	SUBQ  CX, DX
	MOVL  $1, AX
	SHLL  CX, AX
	DECL  AX
	KMOVW AX, K1

	VBROADCASTSS (SI), Z0
	VMAXPS       (SI)(DX*4), Z0, K1, Z0
	XORQ         BX, BX
	JMP          largestTest

largest:
	VMAXPS (SI)(BX*4), Z0, Z0
	ADDQ   $16, BX

largestTest:
	CMPQ BX, DX
	JLT  largest
	ACROSS(VMAXPS, Z0)

	SPLAT(0xc2c00000, Z5)  // −96
	SPLAT(0x39218489, Z16) // (ln 2)⁶/6!
	SPLAT(0x3aaec3ff, Z17)
	SPLAT(0x3c1d955b, Z18)
	SPLAT(0x3d635847, Z19)
	SPLAT(0x3e75fdf0, Z20)
	SPLAT(0x3f317218, Z21) // ln 2
	SPLAT(0x3f800000, Z22) // 1

	VMOVUPS.Z (SI)(DX*4), K1, Z1
	POWER
	VMOVUPS   Z1, K1, (SI)(DX*4)
	VMOVAPS.Z Z1, K1, Z6
	XORQ      BX, BX
	JMP       powerTest

power:
	VMOVUPS (SI)(BX*4), Z1
	POWER
	VMOVUPS Z1, (SI)(BX*4)
	VADDPS  Z1, Z6, Z6
	ADDQ    $16, BX

powerTest:
	CMPQ   BX, DX
	JLT    power
	ACROSS(VADDPS, Z6)
	VMOVSS X6, ret+24(FP)
	VZEROUPPER
	RET

TEXT ·scaleAVX512(SB), NOSPLIT, $0-28
	MOVQ         out+0(FP), DI
	MOVQ         in+8(FP), SI
	MOVQ         n+16(FP), CX
	VBROADCASTSS factor+24(FP), Z0

vector:
	VMULPS  -64(SI)(CX*4), Z0, Z1
	VMOVUPS Z1, -64(DI)(CX*4)
	SUBQ    $16, CX
	JNZ     vector
	VZEROUPPER
	RET

TEXT ·toBF16AVX512(SB), NOSPLIT, $0-24
	MOVQ out+0(FP), DI
	MOVQ in+8(FP), SI
	MOVQ n+16(FP), CX

vector:
	VMOVUPS (SI), Z0

	// VCVTNEPS2BF16 Z0, Y0, which the assembler lacks.
	LONG    $0x487ef262; WORD $0xc072
	VMOVUPS Y0, (DI)
	ADDQ    $64, SI
	ADDQ    $32, DI
	SUBQ    $16, CX
	JNZ     vector
	VZEROUPPER
	RET
