#include "textflag.h"

// The assembler lacks PREFETCHW. Both are no-ops on a CPU that lacks them.
#define PREFETCHW_AX BYTE $0x0f; BYTE $0x0d; BYTE $0x08
#define CLDEMOTE_AX BYTE $0x0f; BYTE $0x1c; BYTE $0x00

// func Claim(start *byte, lines int)
TEXT ·Claim(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ lines+8(FP), CX

next:
	PREFETCHW_AX
	ADDQ $64, AX
	DECQ CX
	JG   next
	RET

// func Release(start *byte, lines int)
TEXT ·Release(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), AX
	MOVQ lines+8(FP), CX

next:
	CLDEMOTE_AX
	ADDQ $64, AX
	DECQ CX
	JG   next
	RET

// func Swap(release, claim *byte)
TEXT ·Swap(SB), NOSPLIT, $0-16
	MOVQ release+0(FP), AX
	CLDEMOTE_AX
	MOVQ claim+8(FP), AX
	PREFETCHW_AX
	RET

// func Fetch(line *byte)
TEXT ·Fetch(SB), NOSPLIT, $0-8
	MOVQ line+0(FP), AX
	PREFETCHT0 (AX)
	RET

// func extendedFeatures() uint32
TEXT ·extendedFeatures(SB), NOSPLIT, $0-4
	MOVL $7, AX
	XORL CX, CX
	CPUID
	MOVL CX, ret+0(FP)
	RET
