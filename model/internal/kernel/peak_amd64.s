#include "textflag.h"
#include "vnni.h"

#define EACH_Y(DO) DO(Y0); DO(Y1); DO(Y2); DO(Y3); DO(Y4); DO(Y5); DO(Y6); DO(Y7); DO(Y8); DO(Y9); DO(Y10); DO(Y11)
#define EACH_Z(DO) DO(Z0); DO(Z1); DO(Z2); DO(Z3); DO(Z4); DO(Z5); DO(Z6); DO(Z7); DO(Z8); DO(Z9); DO(Z10); DO(Z11)
#define EACH_NUMBER(DO) DO(0); DO(1); DO(2); DO(3); DO(4); DO(5); DO(6); DO(7); DO(8); DO(9); DO(10); DO(11)

#define FLOAT_Y(sums) VFMADD231PS Y12, Y14, sums
#define FLOAT_Z(sums) VFMADD231PS Z12, Z14, sums
#define DOT_Y(sums) DOT(12, sums)
#define DOT_Z(sums) VPDPBUSD Z12, Z14, sums

#define BYTES(x, w, t, u, sums) \
	VPMADDUBSW w, x, t; VPMADDUBSW w, x, u; VPADDW u, t, t; VPMADDUBSW w, x, u; VPADDW u, t, t; \
	VPMADDUBSW w, x, u; VPADDW u, t, t; VPSUBW w, t, t; VPMADDWD w, t, t; VPADDD t, sums, sums

#define NEXT_ROUND \
	DECQ CX; JNZ round; VZEROUPPER; RET

TEXT ·peakAVX2(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	EACH_Y(FLOAT_Y)
	NEXT_ROUND

TEXT ·peakAVX512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	EACH_Z(FLOAT_Z)
	NEXT_ROUND

TEXT ·peakDotsAVXVNNI(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	EACH_NUMBER(DOT_Y)
	NEXT_ROUND

TEXT ·peakDotsAVX512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	EACH_Z(DOT_Z)
	NEXT_ROUND

TEXT ·peakBytesAVX2(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	BYTES(Y14, Y12, Y8, Y9, Y0)
	BYTES(Y14, Y12, Y8, Y9, Y1)
	BYTES(Y14, Y12, Y8, Y9, Y2)
	NEXT_ROUND

TEXT ·peakBytesAVX512(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

round:
	BYTES(Z14, Z12, Z8, Z9, Z0)
	BYTES(Z14, Z12, Z8, Z9, Z1)
	BYTES(Z14, Z12, Z8, Z9, Z2)
	NEXT_ROUND
