#include "go_asm.h"
#include "textflag.h"

// The int16 product for AVX2, by Winograd's inner product (1968). For two words a₁, a₂ of
// a row and w₁, w₂ of a column,
//
//	a₁·w₁ + a₂·w₂ = (a₁ + w₂)·(a₂ + w₁) − a₁·a₂ − w₁·w₂
//
// The last two are the row's and the column's terms, which are summed once. So half of the
// multiplications become additions, for which a core has more units. The sums may wrap on
// the way, and end exact.
//
// A block is done 32 columns at a time, which stay in the first-level cache for all the
// rows. A tile's sums are Y0 to Y7. AX and R8 walk along its two rows and SI along the
// weights, half of which go through Y8 to Y11. R11 counts the columns in bytes.

#define START(at, sums) VPADDD at(CX)(R11*1), Y12, sums

#define START_ROW(term, a, b, c, d) \
	VPBROADCASTD term, Y12; START(0, a); START(32, b); START(64, c); START(96, d)

// PRODUCT adds (Y12 + w₂)·(Y13 + w₁) to sums.
#define PRODUCT(w1, w2, sums) \
	VPADDW w2, Y12, Y14; VPADDW w1, Y13, Y15; VPMADDWD Y14, Y15, Y14; VPADDD Y14, sums, sums

#define ROW(k, row, a, b, c, d) \
	VPBROADCASTD (4*k)(row), Y12; VPBROADCASTD (4*k+4)(row), Y13; \
	PRODUCT(Y8, Y9, a); PRODUCT(Y10, Y11, b); \
	PRODUCT((128*k+64)(SI), (128*k+192)(SI), c); PRODUCT((128*k+96)(SI), (128*k+224)(SI), d)

#define TWO_WORDS(k) \
	VMOVDQU (128*k)(SI), Y8; VMOVDQU (128*k+128)(SI), Y9; \
	VMOVDQU (128*k+32)(SI), Y10; VMOVDQU (128*k+160)(SI), Y11; \
	ROW(k, AX, Y0, Y1, Y2, Y3); ROW(k, R8, Y4, Y5, Y6, Y7)

// SCALE writes base + sum·column's scale·row's scale.
#define SCALE(at, sums) \
	VCVTDQ2PS sums, sums; VMULPS (256+at)(CX)(R11*1), sums, sums; \
	VFMADD213PS at(R9), Y12, sums; VMOVUPS sums, at(DI)

#define END_ROW(a, b, c, d) \
	VBROADCASTSS (AX)(R12*1), Y12; SCALE(0, a); SCALE(32, b); SCALE(64, c); SCALE(96, d); \
	ADDQ integerTile_scaleStride(DX), R12; ADDQ integerTile_baseStride(DX), R9; ADDQ $256, DI

TEXT ·multiplyWinogradAVX2(SB), NOSPLIT, $0-24
	MOVQ t+0(FP), DX
	MOVQ integerTile_ahead(DX), R13
	MOVQ integerTile_aheadStride(DX), R10
	XORQ R11, R11

columns:
	MOVQ integerTile_rows(DX), R15
	MOVQ integerTile_base(DX), R9
	ADDQ R11, R9
	MOVQ integerTile_out(DX), DI
	ADDQ R11, DI
	MOVQ count+16(FP), R14
	XORQ R12, R12 // the tile's place among the rows' scales and terms

tile:
	MOVQ  integerTile_block(DX), CX
	MOVQ  terms+8(FP), AX
	START_ROW((AX)(R12*1), Y0, Y1, Y2, Y3)
	ADDQ  integerTile_scaleStride(DX), AX
	START_ROW((AX)(R12*1), Y4, Y5, Y6, Y7)
	MOVQ  integerTile_words(DX), SI
	IMULQ R11, SI
	LEAQ  const_blockHeader(CX)(SI*1), SI
	MOVQ  integerTile_words(DX), CX
	MOVQ  integerTile_rowStride(DX), BX
	MOVQ  R15, AX
	LEAQ  (AX)(BX*1), R8
	ADDQ  BX, BX
	ADDQ  BX, R15

	PCALIGN $64
words:
	TWO_WORDS(0); PREFETCHT0 (AX)(BX*1)
	TWO_WORDS(2); PREFETCHT0 (R8)(BX*1)
	TWO_WORDS(4); PREFETCHT1 (R13)
	TWO_WORDS(6)
	ADDQ R10, R13
	ADDQ $32, AX
	ADDQ $32, R8
	ADDQ $1024, SI
	SUBQ $8, CX
	JNZ  words

	MOVQ integerTile_block(DX), CX
	MOVQ integerTile_scales(DX), AX
	END_ROW(Y0, Y1, Y2, Y3)
	END_ROW(Y4, Y5, Y6, Y7)
	SUBQ $const_winogradRows, R14
	JGT  tile

	ADDQ $128, R11
	CMPQ R11, $256
	JLT  columns
	VZEROUPPER
	RET
