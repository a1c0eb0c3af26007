// DOT is VPDPBUSD Yb, Y14, Ysum by the registers' numbers, with b from 8 up. The
// assembler has only the encoding that needs AVX-512, so this is the VEX one.
#define DOT(b, sum) \
	BYTE $0xc4; BYTE $(0xc2^((sum&8)<<4)); BYTE $0x0d; BYTE $0x50; BYTE $(0xc0|((sum&7)<<3)|(b&7))
