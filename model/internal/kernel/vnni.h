// DOT_BY multiplies Yb by Y14 and adds to Ysum, by the registers' numbers, with b from 8 up.
// The assembler has only the encodings that need AVX-512, so these are the VEX ones.
#define DOT_BY(opcode, b, sum) \
	BYTE $0xc4; BYTE $(0xc2^((sum&8)<<4)); BYTE $0x0d; BYTE $opcode; BYTE $(0xc0|((sum&7)<<3)|(b&7))

// DOT is VPDPBUSD, and DOT_INT16 is VPDPWSSD.
#define DOT(b, sum) DOT_BY(0x50, b, sum)
#define DOT_INT16(b, sum) DOT_BY(0x52, b, sum)
