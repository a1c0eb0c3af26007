#include "go_asm.h"
#include "textflag.h"

// A tile's sums are Z0 to Z23, four to a row. Z24 to Z27 are 64 columns of the
// right operand. AX and R8 walk along rows 0 and 3 of the left one, whose rows
// are BX apart.

#define EACH_ROW(DO) \
	DO(Z0, Z1, Z2, Z3); DO(Z4, Z5, Z6, Z7); DO(Z8, Z9, Z10, Z11); \
	DO(Z12, Z13, Z14, Z15); DO(Z16, Z17, Z18, Z19); DO(Z20, Z21, Z22, Z23)

#define LOAD(from, a, b, c, d) \
	VMOVUPS (from), a; VMOVUPS 64(from), b; VMOVUPS 128(from), c; VMOVUPS 192(from), d

// STORE_ROW writes a row of the tile at DI, and moves on by R11.
#define STORE_ROW(a, b, c, d) \
	VMOVUPS a, (DI); VMOVUPS b, 64(DI); VMOVUPS c, 128(DI); VMOVUPS d, 192(DI); ADDQ R11, DI

#define ROW(OP, at, x, a, b, c, d) \
	VPBROADCASTD at, x; OP(Z24, x, a); OP(Z25, x, b); OP(Z26, x, c); OP(Z27, x, d)

// Each of these adds a product to sums.
#define ADD_FP32(columns, x, sums) VFMADD231PS columns, x, sums
#define ADD_INT8(columns, x, sums) VPDPBUSD columns, x, sums
#define ADD_INT16(columns, x, sums) VPDPWSSD columns, x, sums
#define ADD_INT16_WITHOUT_VNNI(columns, x, sums) VPMADDWD columns, x, Z31; VPADDD Z31, sums, sums

// WORD_AT multiplies four bytes of each row by Z24 to Z27.
#define WORD_AT(OP, at) \
	ROW(OP, at(AX), Z28, Z0, Z1, Z2, Z3); \
	ROW(OP, at(AX)(BX*1), Z29, Z4, Z5, Z6, Z7); \
	ROW(OP, at(AX)(BX*2), Z30, Z8, Z9, Z10, Z11); \
	ROW(OP, at(R8), Z28, Z12, Z13, Z14, Z15); \
	ROW(OP, at(R8)(BX*1), Z29, Z16, Z17, Z18, Z19); \
	ROW(OP, at(R8)(BX*2), Z30, Z20, Z21, Z22, Z23)

#define STEP(OP) WORD_AT(OP, 0); ADDQ $4, AX; ADDQ $4, R8

// SHIFTED reads the columns at SI, shifted by k bits.
#define SHIFTED(OP, k) \
	OP k, (SI), Z24; OP k, 64(SI), Z25; OP k, 128(SI), Z26; OP k, 192(SI), Z27

#define ZERO(a, b, c, d) \
	VPXORD a, a, a; VPXORD b, b, b; VPXORD c, c, c; VPXORD d, d, d

#define START_AT_OFFSETS(a, b, c, d) \
	VMOVAPS Z24, a; VMOVAPS Z25, b; VMOVAPS Z26, c; VMOVAPS Z27, d

// SCALE turns sums into base + sum·column's scale·row's scale.
#define SCALE(sums, scales, at) \
	VCVTDQ2PS sums, sums; VMULPS scales, sums, sums; VFMADD213PS at(R9), Z28, sums

#define SCALE_ROW(a, b, c, d) \
	VBROADCASTSS (AX), Z28; ADDQ BX, AX; \
	SCALE(a, Z24, 0); SCALE(b, Z25, 64); SCALE(c, Z26, 128); SCALE(d, Z27, 192); \
	ADDQ R10, R9

// START_INTEGER_TILE and END_INTEGER_TILE go around a loop over the block at R12, which
// FOUR_WORDS steps. The block's header ends with its scales.
#define START_INTEGER_TILE(header) \
	MOVQ integerTile_rows(DX), AX; MOVQ integerTile_rowStride(DX), BX; \
	LEAQ (AX)(BX*2), R8; ADDQ BX, R8; \
	MOVQ integerTile_block(DX), R12; LEAQ header(R12), SI; \
	MOVQ integerTile_ahead(DX), R13; MOVQ integerTile_aheadStride(DX), R10; \
	MOVQ integerTile_words(DX), CX

#define DOT_WORD(OP, k) \
	VMOVUPS (256*k)(SI), Z24; VMOVUPS (256*k+64)(SI), Z25; VMOVUPS (256*k+128)(SI), Z26; VMOVUPS (256*k+192)(SI), Z27; \
	WORD_AT(OP, (4*k))

// Fewer instructions count when another thread shares the core.
#define FOUR_WORDS(OP) \
	DOT_WORD(OP, 0); PREFETCHT1 (R13); DOT_WORD(OP, 1); PREFETCHT1 (R13)(R10*1); LEAQ (R13)(R10*2), R13; \
	DOT_WORD(OP, 2); PREFETCHT1 (R13); DOT_WORD(OP, 3); PREFETCHT1 (R13)(R10*1); LEAQ (R13)(R10*2), R13; \
	ADDQ $16, AX; ADDQ $16, R8; ADDQ $1024, SI; SUBQ $4, CX

#define END_INTEGER_TILE(header) \
	ADDQ $(header-256), R12; LOAD(R12, Z24, Z25, Z26, Z27); \
	MOVQ integerTile_scales(DX), AX; MOVQ integerTile_scaleStride(DX), BX; \
	MOVQ integerTile_base(DX), R9; MOVQ integerTile_baseStride(DX), R10; \
	EACH_ROW(SCALE_ROW); \
	MOVQ integerTile_out(DX), DI; MOVQ integerTile_outStride(DX), R11; \
	EACH_ROW(STORE_ROW); VZEROUPPER

TEXT ·dotInt8AVX512(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	START_INTEGER_TILE(const_blockHeader)
	LOAD(R12, Z24, Z25, Z26, Z27)
	EACH_ROW(START_AT_OFFSETS)

	PCALIGN $64
words:
	FOUR_WORDS(ADD_INT8)
	JNZ words

	END_INTEGER_TILE(const_blockHeader)
	RET

TEXT ·dotInt16AVX512(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	START_INTEGER_TILE(256)
	EACH_ROW(ZERO)

	PCALIGN $64
words:
	FOUR_WORDS(ADD_INT16)
	JNZ words

	END_INTEGER_TILE(256)
	RET

TEXT ·multiplyInt16AVX512(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	START_INTEGER_TILE(256)
	EACH_ROW(ZERO)

	PCALIGN $64
words:
	FOUR_WORDS(ADD_INT16_WITHOUT_VNNI)
	JNZ words

	END_INTEGER_TILE(256)
	RET

#define START_AT_BASE(a, b, c, d) \
	LOAD(R9, a, b, c, d); ADDQ R10, R9

// START_FLOAT_TILE and END_FLOAT_TILE go around a loop over the depth, which NEXT_WORD steps.
#define START_FLOAT_TILE \
	MOVQ floatTile_rows(DX), AX; MOVQ floatTile_rowStride(DX), BX; \
	LEAQ (AX)(BX*2), R8; ADDQ BX, R8; \
	MOVQ floatTile_base(DX), R9; MOVQ floatTile_baseStride(DX), R10; \
	EACH_ROW(START_AT_BASE); \
	MOVQ floatTile_columns(DX), SI; MOVQ floatTile_columnStride(DX), R12; \
	MOVQ floatTile_ahead(DX), R13; MOVQ floatTile_aheadStride(DX), R10; \
	MOVQ floatTile_depth(DX), CX

#define NEXT_WORD \
	PREFETCHT1 (R13); ADDQ R10, R13; ADDQ R12, SI; DECQ CX

#define END_FLOAT_TILE \
	MOVQ floatTile_out(DX), DI; MOVQ floatTile_outStride(DX), R11; \
	EACH_ROW(STORE_ROW); VZEROUPPER

TEXT ·multiplyFloatAVX512(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	START_FLOAT_TILE

	PCALIGN $64
step:
	LOAD(SI, Z24, Z25, Z26, Z27)
	STEP(ADD_FP32)
	NEXT_WORD
	JNZ step

	END_FLOAT_TILE
	RET

// The rows are fp32. A word of the columns becomes two fp32 values by a shift and a mask.
TEXT ·multiplyBF16AVX512(SB), NOSPLIT, $0-8
	MOVQ         t+0(FP), DX
	MOVL         $0xffff0000, AX
	VPBROADCASTD AX, Z31
	START_FLOAT_TILE

	PCALIGN $64
step:
	SHIFTED(VPSLLD, $16)
	STEP(ADD_FP32)
	VPANDD (SI), Z31, Z24
	VPANDD 64(SI), Z31, Z25
	VPANDD 128(SI), Z31, Z26
	VPANDD 192(SI), Z31, Z27
	STEP(ADD_FP32)
	NEXT_WORD
	JNZ step

	END_FLOAT_TILE
	RET

// DOT_BF16 is VDPBF16PS Zb, Za, Zsum by the registers' numbers. The assembler
// lacks it, so this is its EVEX encoding, with a and b from 24 up.
#define DOT_BF16(b, a, sum) \
	BYTE $0x62; BYTE $(0x92^((sum&8)<<4)^(sum&16)); BYTE $(0x7e^((a&15)<<3)); BYTE $0x40; \
	BYTE $0x52; BYTE $(0xc0|((sum&7)<<3)|(b&7))

#define ROW_BF16(at, x, n, sums) \
	VPBROADCASTD at, x; \
	DOT_BF16(24, n, sums); DOT_BF16(25, n, (sums+1)); DOT_BF16(26, n, (sums+2)); DOT_BF16(27, n, (sums+3))

TEXT ·dotBF16AVX512(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	START_FLOAT_TILE

	PCALIGN $64
step:
	LOAD(SI, Z24, Z25, Z26, Z27)
	ROW_BF16((AX), Z28, 28, 0)
	ROW_BF16((AX)(BX*1), Z29, 29, 4)
	ROW_BF16((AX)(BX*2), Z30, 30, 8)
	ROW_BF16((R8), Z28, 28, 12)
	ROW_BF16((R8)(BX*1), Z29, 29, 16)
	ROW_BF16((R8)(BX*2), Z30, 30, 20)
	ADDQ $4, AX
	ADDQ $4, R8
	NEXT_WORD
	JNZ  step

	END_FLOAT_TILE
	RET

// COLUMNS updates 16 values of a row of the state, and adds them to both readings.
#define COLUMNS(at, update, s, out, recalled) \
	VMULPS at(SI), Z23, s; VFMADD231PS update, Z29, s; VMOVUPS s, at(SI); \
	VFMADD231PS s, Z28, out; VFMADD231PS s, Z30, recalled

TEXT ·stepDeltaAVX512(SB), NOSPLIT, $0-8
	MOVQ         s+0(FP), DX
	MOVQ         deltaStep_update(DX), AX
	LOAD(AX, Z24, Z25, Z26, Z27)
	VBROADCASTSS deltaStep_decay(DX), Z23
	MOVQ         deltaStep_state(DX), SI
	MOVQ         deltaStep_query(DX), R8
	MOVQ         deltaStep_key(DX), R9
	MOVQ         deltaStep_nextKey(DX), R10
	ZERO(Z0, Z1, Z2, Z3)
	ZERO(Z4, Z5, Z6, Z7)
	XORQ         CX, CX

row:
	VBROADCASTSS (R8)(CX*4), Z28
	VBROADCASTSS (R9)(CX*4), Z29
	VBROADCASTSS (R10)(CX*4), Z30
	COLUMNS(0, Z24, Z8, Z0, Z4)
	COLUMNS(64, Z25, Z9, Z1, Z5)
	COLUMNS(128, Z26, Z10, Z2, Z6)
	COLUMNS(192, Z27, Z11, Z3, Z7)
	ADDQ         $256, SI
	INCQ         CX
	CMPQ         CX, deltaStep_keySize(DX)
	JLT          row

	VBROADCASTSS deltaStep_outScale(DX), Z23
	VMULPS       Z23, Z0, Z0
	VMULPS       Z23, Z1, Z1
	VMULPS       Z23, Z2, Z2
	VMULPS       Z23, Z3, Z3
	MOVQ         deltaStep_out(DX), DI
	STORE_ROW(Z0, Z1, Z2, Z3)
	MOVQ         deltaStep_recalled(DX), DI
	STORE_ROW(Z4, Z5, Z6, Z7)
	VZEROUPPER
	RET
