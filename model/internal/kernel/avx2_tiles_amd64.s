#include "go_asm.h"
#include "textflag.h"
#include "vnni.h"

// AVX2 has 16 registers of half the size, so a tile is done in four parts of 16
// columns, which R11 counts in bytes. A part's sums are Y0 to Y11, two to a row.
// Y12 and Y13 are the right operand. AX and R8 walk along rows 0 and 3 of the
// left one, whose rows are BX apart.

#define EACH_ROW(DO) \
	DO(Y0, Y1); DO(Y2, Y3); DO(Y4, Y5); DO(Y6, Y7); DO(Y8, Y9); DO(Y10, Y11)

// STEP multiplies the word at an offset in each row by Y12 and Y13.
#define STEP(ROW, at) \
	VBROADCASTSS at(AX), Y14; ROW(Y0, Y1); \
	VBROADCASTSS at(AX)(BX*1), Y14; ROW(Y2, Y3); \
	VBROADCASTSS at(AX)(BX*2), Y14; ROW(Y4, Y5); \
	VBROADCASTSS at(R8), Y14; ROW(Y6, Y7); \
	VBROADCASTSS at(R8)(BX*1), Y14; ROW(Y8, Y9); \
	VBROADCASTSS at(R8)(BX*2), Y14; ROW(Y10, Y11)

// NEXT_WORD moves on by size bytes in the rows, and by R12 in the columns.
#define NEXT_WORD(size) \
	PREFETCHT1 (R13); ADDQ R10, R13; \
	ADDQ $size, AX; ADDQ $size, R8; ADDQ R12, SI; DECQ CX

// STORE_ROW writes a row of the part at DI, and moves on by R10.
#define STORE_ROW(a, b) \
	VMOVUPS a, (DI)(R11*1); VMOVUPS b, 32(DI)(R11*1); ADDQ R10, DI

#define NEXT_PART \
	ADDQ $64, R11; CMPQ R11, $256

#define ZERO(a, b) \
	VPXOR a, a, a; VPXOR b, b, b

#define DOT_ROW(at, sums) \
	VBROADCASTSS at, Y14; DOT(12, sums); DOT(13, (sums+1))

#define START_AT_OFFSETS(a, b) \
	VMOVDQU (DI)(R11*1), a; VMOVDQU 32(DI)(R11*1), b

// SCALE turns sums into base + sum·column's scale·row's scale.
#define SCALE(sums, scales, at) \
	VCVTDQ2PS sums, sums; VMULPS scales, sums, sums; VFMADD213PS at(R9)(R11*1), Y14, sums

#define SCALE_ROW(a, b) \
	VBROADCASTSS (AX), Y14; ADDQ BX, AX; SCALE(a, Y12, 0); SCALE(b, Y13, 32); ADDQ R10, R9

// START_INTEGER_PART and END_INTEGER_PART go around a loop over a block's words,
// which follow its header. The header ends with the columns' scales.
#define START_INTEGER_PART(header) \
	MOVQ integerTile_rows(DX), AX; MOVQ integerTile_rowStride(DX), BX; \
	LEAQ (AX)(BX*2), R8; ADDQ BX, R8; \
	MOVQ integerTile_block(DX), DI; LEAQ header(DI)(R11*1), SI; MOVQ $256, R12; \
	MOVQ integerTile_words(DX), CX; MOVQ integerTile_aheadStride(DX), R10

#define END_INTEGER_PART(header) \
	VMOVUPS (header-256)(DI)(R11*1), Y12; VMOVUPS (header-224)(DI)(R11*1), Y13; \
	MOVQ integerTile_scales(DX), AX; MOVQ integerTile_scaleStride(DX), BX; \
	MOVQ integerTile_base(DX), R9; MOVQ integerTile_baseStride(DX), R10; \
	EACH_ROW(SCALE_ROW); \
	MOVQ integerTile_out(DX), DI; MOVQ integerTile_outStride(DX), R10; \
	EACH_ROW(STORE_ROW); NEXT_PART

TEXT ·dotInt8AVXVNNI(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	XORQ R11, R11

part:
	START_INTEGER_PART(const_blockHeader)
	MOVQ integerTile_ahead(DX), R13
	EACH_ROW(START_AT_OFFSETS)

	PCALIGN $64
quad:
	VMOVDQU (SI), Y12
	VMOVDQU 32(SI), Y13
	DOT_ROW((AX), 0)
	DOT_ROW((AX)(BX*1), 2)
	DOT_ROW((AX)(BX*2), 4)
	DOT_ROW((R8), 6)
	DOT_ROW((R8)(BX*1), 8)
	DOT_ROW((R8)(BX*2), 10)
	NEXT_WORD(4)
	JNZ     quad

	END_INTEGER_PART(const_blockHeader)
	JLT part
	VZEROUPPER
	RET

#define DOT_INT16_ROW(at, sums) \
	VBROADCASTSS at, Y14; DOT_INT16(12, sums); DOT_INT16(13, (sums+1))

TEXT ·dotInt16AVXVNNI(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	MOVQ integerTile_ahead(DX), R13
	XORQ R11, R11

part:
	START_INTEGER_PART(256)
	EACH_ROW(ZERO)

	PCALIGN $64
pair:
	VMOVDQU (SI), Y12
	VMOVDQU 32(SI), Y13
	DOT_INT16_ROW((AX), 0)
	DOT_INT16_ROW((AX)(BX*1), 2)
	DOT_INT16_ROW((AX)(BX*2), 4)
	DOT_INT16_ROW((R8), 6)
	DOT_INT16_ROW((R8)(BX*1), 8)
	DOT_INT16_ROW((R8)(BX*2), 10)
	NEXT_WORD(4)
	JNZ     pair

	END_INTEGER_PART(256)
	JLT part
	VZEROUPPER
	RET

#define FLOAT_ROW(a, b) \
	VFMADD231PS Y12, Y14, a; VFMADD231PS Y13, Y14, b

#define START_AT_BASE(a, b) \
	VMOVUPS (R9)(R11*1), a; VMOVUPS 32(R9)(R11*1), b; ADDQ R10, R9

// START_FLOAT_PART and END_FLOAT_PART go around a loop over the depth.
#define START_FLOAT_PART \
	MOVQ floatTile_rows(DX), AX; MOVQ floatTile_rowStride(DX), BX; \
	LEAQ (AX)(BX*2), R8; ADDQ BX, R8; \
	MOVQ floatTile_base(DX), R9; MOVQ floatTile_baseStride(DX), R10; \
	EACH_ROW(START_AT_BASE); \
	MOVQ floatTile_columns(DX), SI; ADDQ R11, SI; MOVQ floatTile_columnStride(DX), R12; \
	MOVQ floatTile_ahead(DX), R13; MOVQ floatTile_aheadStride(DX), R10; \
	MOVQ floatTile_depth(DX), CX

#define END_FLOAT_PART \
	MOVQ floatTile_out(DX), DI; MOVQ floatTile_outStride(DX), R10; \
	EACH_ROW(STORE_ROW); NEXT_PART

TEXT ·multiplyFloatAVX2(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), DX
	XORQ R11, R11

part:
	START_FLOAT_PART

	PCALIGN $64
step:
	VMOVUPS (SI), Y12
	VMOVUPS 32(SI), Y13
	STEP(FLOAT_ROW, 0)
	NEXT_WORD(4)
	JNZ     step

	END_FLOAT_PART
	JLT part
	VZEROUPPER
	RET

// The rows are fp32. A word of the columns becomes two fp32 values by a shift and a mask.
TEXT ·multiplyBF16AVX2(SB), NOSPLIT, $0-8
	MOVQ     t+0(FP), DX
	VPCMPEQD Y15, Y15, Y15
	VPSLLD   $16, Y15, Y15
	XORQ     R11, R11

part:
	START_FLOAT_PART

	PCALIGN $64
step:
	VMOVUPS (SI), Y12
	VMOVUPS 32(SI), Y13
	VPSLLD  $16, Y12, Y12
	VPSLLD  $16, Y13, Y13
	STEP(FLOAT_ROW, 0)
	VPAND   (SI), Y15, Y12
	VPAND   32(SI), Y15, Y13
	STEP(FLOAT_ROW, 4)
	NEXT_WORD(8)
	JNZ     step

	END_FLOAT_PART
	JLT part
	VZEROUPPER
	RET

// COLUMNS updates 8 values of a row of the state, and adds them to both readings.
#define COLUMNS(at, update, s, out, recalled) \
	VMULPS at(SI), Y11, s; VFMADD231PS update, Y13, s; VMOVUPS s, at(SI); \
	VFMADD231PS s, Y12, out; VFMADD231PS s, Y14, recalled

TEXT ·stepDeltaAVX2(SB), NOSPLIT, $0-8
	MOVQ         s+0(FP), DX
	VBROADCASTSS deltaStep_outScale(DX), Y10
	VBROADCASTSS deltaStep_decay(DX), Y11
	MOVQ         deltaStep_query(DX), R8
	MOVQ         deltaStep_key(DX), R9
	MOVQ         deltaStep_nextKey(DX), R12
	XORQ         R11, R11

part:
	MOVQ    deltaStep_update(DX), AX
	VMOVUPS (AX)(R11*1), Y4
	VMOVUPS 32(AX)(R11*1), Y5
	MOVQ    deltaStep_state(DX), SI
	ADDQ    R11, SI
	ZERO(Y0, Y1)
	ZERO(Y2, Y3)
	XORQ    CX, CX

row:
	VBROADCASTSS (R8)(CX*4), Y12
	VBROADCASTSS (R9)(CX*4), Y13
	VBROADCASTSS (R12)(CX*4), Y14
	COLUMNS(0, Y4, Y6, Y0, Y2)
	COLUMNS(32, Y5, Y7, Y1, Y3)
	ADDQ         $256, SI
	INCQ         CX
	CMPQ         CX, deltaStep_keySize(DX)
	JLT          row

	VMULPS Y10, Y0, Y0
	VMULPS Y10, Y1, Y1
	MOVQ   deltaStep_out(DX), DI
	STORE_ROW(Y0, Y1)
	MOVQ   deltaStep_recalled(DX), DI
	STORE_ROW(Y2, Y3)
	NEXT_PART
	JLT    part
	VZEROUPPER
	RET
