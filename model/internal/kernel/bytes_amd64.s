#include "go_asm.h"
#include "textflag.h"

// The byte product, for processors without VNNI. VPMADDUBSW gives sums of two
// products in 16 bits, and four of those are added before they are widened. That
// sum may wrap, because adding the offset of the unsigned activations wraps it
// back: only the true sum must fit, which package quant's bounds ensure.
//
// A row's 64 sums stay in registers, and the weights are operands from the
// first-level cache. SI walks along the weights, DI the offsets and AX the row.

#define START \
	MOVQ s+0(FP), DX; MOVQ byteStrip_block(DX), R12; REWIND

#define REWIND \
	LEAQ const_blockHeader(R12), SI; MOVQ byteStrip_offsets(DX), DI; MOVQ byteStrip_groups(DX), CX

#define NEXT_GROUP \
	ADDQ $1024, SI; ADDQ $256, DI; DECQ CX

// PAIRS adds up a group's products with x0 to x3 for one vector of columns.
#define PAIRS(at, x0, x1, x2, x3, t, u) \
	VPMADDUBSW at(SI), x0, t; VPMADDUBSW (256+at)(SI), x1, u; VPADDW u, t, t; \
	VPMADDUBSW (512+at)(SI), x2, u; VPADDW u, t, t; VPMADDUBSW (768+at)(SI), x3, u; VPADDW u, t, t

#define OFFSET(at, x, t, u) \
	PAIRS(at, x, x, x, x, t, u); VMOVUPS t, at(DI)

#define GROUP(at, x0, x1, x2, x3, t, u, ones, sums) \
	PAIRS(at, x0, x1, x2, x3, t, u); VPSUBW at(DI), t, t; VPMADDWD ones, t, t; VPADDD t, sums, sums

// R8 is the row, R9 its scale, R11 its sums and R14 the rows left.
#define START_ROWS \
	MOVQ byteStrip_rows(DX), R8; MOVQ byteStrip_rowStride(DX), BX; MOVQ byteStrip_scales(DX), R9; \
	MOVQ byteStrip_sums(DX), R11; MOVQ byteStrip_count(DX), R14; \
	MOVQ byteStrip_ahead(DX), R13; MOVQ byteStrip_aheadStride(DX), R10

#define READ_GROUP(x0, x1, x2, x3) \
	VPBROADCASTD (AX), x0; VPBROADCASTD 4(AX), x1; VPBROADCASTD 8(AX), x2; VPBROADCASTD 12(AX), x3; \
	PREFETCHT0 (AX)(BX*1); ADDQ $16, AX; PREFETCHT1 (R13); ADDQ R10, R13

#define ADD_SCALED(at, sums, scale) \
	VCVTDQ2PS sums, sums; VMULPS (256+at)(R12), sums, sums; VFMADD213PS at(R11), scale, sums; VMOVUPS sums, at(R11)

#define NEXT_ROW \
	ADDQ BX, R8; ADDQ byteStrip_scaleStride(DX), R9; ADDQ $256, R11; DECQ R14

#define SPLAT(bits, x) \
	MOVL $bits, AX; VMOVD AX, X15; VPBROADCASTD X15, x

#define GROUP512(at, sums) GROUP(at, Z8, Z9, Z10, Z11, Z12, Z13, Z14, sums)

TEXT ·multiplyBytesAVX512(SB), NOSPLIT, $0-8
	START
	SPLAT(0x80808080, Z8)
	SPLAT(0x00010001, Z14)

offsets:
	OFFSET(0, Z8, Z12, Z13); OFFSET(64, Z8, Z12, Z13); OFFSET(128, Z8, Z12, Z13); OFFSET(192, Z8, Z12, Z13)
	NEXT_GROUP
	JNZ offsets
	START_ROWS

row:
	REWIND
	MOVQ R8, AX
	VPXOR X0, X0, X0; VPXOR X1, X1, X1; VPXOR X2, X2, X2; VPXOR X3, X3, X3

	PCALIGN $64
group:
	READ_GROUP(Z8, Z9, Z10, Z11)
	GROUP512(0, Z0); GROUP512(64, Z1); GROUP512(128, Z2); GROUP512(192, Z3)
	NEXT_GROUP
	JNZ group

	VBROADCASTSS (R9), Z8
	ADD_SCALED(0, Z0, Z8); ADD_SCALED(64, Z1, Z8); ADD_SCALED(128, Z2, Z8); ADD_SCALED(192, Z3, Z8)
	NEXT_ROW
	JNZ row
	VZEROUPPER
	RET

#define EACH_VECTOR(DO) \
	DO(0, Y0); DO(32, Y1); DO(64, Y2); DO(96, Y3); DO(128, Y4); DO(160, Y5); DO(192, Y6); DO(224, Y7)

#define OFFSET256(at, sums) OFFSET(at, Y8, Y12, Y13)
#define ZERO256(at, sums) VPXOR sums, sums, sums
#define GROUP256(at, sums) GROUP(at, Y8, Y9, Y10, Y11, Y12, Y13, Y14, sums)
#define ADD_SCALED256(at, sums) ADD_SCALED(at, sums, Y8)

TEXT ·multiplyBytesAVX2(SB), NOSPLIT, $0-8
	START
	SPLAT(0x80808080, Y8)
	SPLAT(0x00010001, Y14)

offsets:
	EACH_VECTOR(OFFSET256)
	NEXT_GROUP
	JNZ offsets
	START_ROWS

row:
	REWIND
	MOVQ R8, AX
	EACH_VECTOR(ZERO256)

	PCALIGN $64
group:
	READ_GROUP(Y8, Y9, Y10, Y11)
	EACH_VECTOR(GROUP256)
	NEXT_GROUP
	JNZ group

	VBROADCASTSS (R9), Y8
	EACH_VECTOR(ADD_SCALED256)
	NEXT_ROW
	JNZ row
	VZEROUPPER
	RET
