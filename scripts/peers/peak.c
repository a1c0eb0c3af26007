// Prints, for each number format that this x86 CPU multiplies natively, the operations a second of one core
// on independent multiply-adds in registers. A multiply and an add count as two.
#include <immintrin.h>
#include <stdio.h>
#include <time.h>

// More chains than the units' latency times their number.
enum { CHAINS = 12, ROUNDS = 10000000, TRIES = 15 };

static double now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec + t.tv_nsec / 1e9;
}

// In assembly, so that the compiler can neither merge the chains nor drop them.
#define MEASURE(name, Vector, bytes, step)                                                   \
	do {                                                                                     \
		double best = 0;                                                                     \
		for (int try = 0; try < TRIES; try++) {                                              \
			Vector sums[CHAINS] = {0};                                                       \
			Vector a = {0}, b = {0};                                                         \
			double began = now();                                                            \
			for (int round = 0; round < ROUNDS; round++) {                                   \
				_Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++) {                  \
					Vector sum = sums[i];                                                    \
					__asm__ volatile(step " %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));       \
					sums[i] = sum;                                                           \
				}                                                                            \
			}                                                                                \
			double rate = 2.0 * sizeof(Vector) / bytes * CHAINS * ROUNDS / (now() - began);  \
			best = rate > best ? rate : best;                                                \
		}                                                                                    \
		printf("%s %.0f\n", name, best);                                                     \
	} while (0)

int main(void) {
#if defined(__AVX512F__)
	MEASURE("fp32", __m512, 4, "vfmadd231ps");
#elif defined(__FMA__)
	MEASURE("fp32", __m256, 4, "vfmadd231ps");
#endif
#if defined(__AVX512BF16__)
	MEASURE("bf16", __m512, 2, "vdpbf16ps");
#endif
#if defined(__AVX512VNNI__)
	MEASURE("int8", __m512, 1, "vpdpbusd");
#elif defined(__AVX512BW__)
	// Without VNNI the widest exact product is of 16 bits. Its sums take a second instruction, which is not counted.
	MEASURE("int8", __m512, 2, "vpmaddwd");
#elif defined(__AVX2__)
	MEASURE("int8", __m256, 2, "vpmaddwd");
#endif
	return 0;
}
