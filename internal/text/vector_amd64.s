#include "go_asm.h"
#include "textflag.h"

// The methods of stretch, in vector.go, say what these routines do.

#define SPREAD(value, Y) MOVQ $value, AX; VMOVQ AX, X0; VPBROADCASTQ X0, Y

// NEXT_START stores the place after the lowest mark in DX, and clears that mark.
#define NEXT_START(offset) TZCNTQ DX, AX; LEAQ 1(BX)(AX*1), AX; MOVQ AX, offset(R9); BLSRQ DX, DX

// func findStarts(text *byte, size int, separator byte, starts *int, most int) (count int)
TEXT ·findStarts(SB), NOSPLIT, $0-48
	MOVQ    text+0(FP), SI
	MOVBLZX separator+16(FP), AX
	VMOVQ   AX, X0
	VPBROADCASTB X0, Y14
	SPREAD(0x0a0a0a0a0a0a0a0a, Y15)
	MOVQ    starts+24(FP), DI
	XORL    BX, BX
	XORL    CX, CX

block:
	VPCMPEQB  (SI)(BX*1), Y14, Y0
	VPCMPEQB  (SI)(BX*1), Y15, Y1
	VPCMPEQB  32(SI)(BX*1), Y14, Y2
	VPCMPEQB  32(SI)(BX*1), Y15, Y3
	VPOR      Y0, Y1, Y0
	VPOR      Y2, Y3, Y2
	VPMOVMSKB Y0, DX
	VPMOVMSKB Y2, AX
	SHLQ      $32, AX
	ORQ       AX, DX
	LEAQ      (DI)(CX*8), R9
	POPCNTQ   DX, AX
	ADDQ      AX, CX

four:
	// Storing too many costs less than a branch on how many there are.
	NEXT_START(0)
	NEXT_START(8)
	NEXT_START(16)
	NEXT_START(24)
	LEAQ 32(R9), R9
	JNE  four
	ADDQ $64, BX
	CMPQ CX, most+32(FP)
	JGE  done
	CMPQ BX, size+8(FP)
	JLT  block

done:
	MOVQ CX, count+40(FP)
	VZEROUPPER
	RET

// func addIndices(text *byte, at, rows, cols *int, n int, axis *vectorAxis) (good int)
TEXT ·addIndices(SB), NOSPLIT, $0-56
	MOVQ text+0(FP), SI
	MOVQ at+8(FP), DI
	MOVQ rows+16(FP), R8
	MOVQ cols+24(FP), R9
	MOVQ axis+40(FP), R10
	SPREAD(0x3030303030303030, Y15)
	SPREAD(0x7676767676767676, Y14)
	SPREAD(0x0101010101010101, Y13)
	SPREAD(0x010a010a010a010a, Y12)
	SPREAD(0x0001006400010064, Y11)
	SPREAD(0x0000000000012710, Y10)
	SPREAD(64, Y9)
	VPXOR    Y8, Y8, Y8
	VPCMPEQB Y7, Y7, Y7
	XORL     CX, CX

four:
	// Y0 gets the first eight bytes of each field, and Y1 the next eight.
	MOVQ        (DI)(CX*8), AX
	MOVQ        8(DI)(CX*8), BX
	MOVQ        16(DI)(CX*8), DX
	MOVQ        24(DI)(CX*8), R11
	VMOVDQU     (SI)(AX*1), X2
	VMOVDQU     (SI)(BX*1), X3
	VINSERTI128 $1, (SI)(DX*1), Y2, Y2
	VINSERTI128 $1, (SI)(R11*1), Y3, Y3
	VPUNPCKLQDQ Y3, Y2, Y0
	VPUNPCKHQDQ Y3, Y2, Y1

	// Y3 is the count of digits, Y4 their bits and Y5 the other bits of a word.
	VPXOR    Y15, Y0, Y2
	VPADDUSB Y14, Y2, Y3
	VPCMPGTB Y3, Y8, Y3
	VPADDQ   Y7, Y3, Y4
	VPANDN   Y4, Y3, Y3
	VPAND    Y13, Y3, Y3
	VPSADBW  Y8, Y3, Y3
	VPSLLQ   $3, Y3, Y4
	VPSUBQ   Y4, Y9, Y5
	VPADDQ   (DI)(CX*8), Y3, Y6
	VPSUBQ   Y7, Y6, Y6
	VMOVDQU  Y6, (DI)(CX*8)

	// Y2 is the index.
	VPSLLVQ      Y5, Y2, Y2
	VPMADDUBSW   Y12, Y2, Y2
	VPMADDWD     Y11, Y2, Y2
	VPSHUFLW     $0x08, Y2, Y2
	VPSHUFHW     $0x08, Y2, Y2
	VPMADDWD     Y10, Y2, Y2
	VPBROADCASTQ vectorAxis_base(R10), Y6
	VPSUBQ       Y6, Y2, Y2

	// The sign of Y0 says that the byte after it is right, and that it has digits and is in range.
	VPSRLVQ      Y4, Y0, Y0
	VPSLLVQ      Y5, Y1, Y1
	VPOR         Y1, Y0, Y0
	VPBROADCASTQ vectorAxis_mask(R10), Y6
	VPAND        Y6, Y0, Y0
	VPBROADCASTQ vectorAxis_after(R10), Y6
	VPCMPEQQ     Y6, Y0, Y1
	VPBROADCASTQ vectorAxis_after+8(R10), Y6
	VPCMPEQQ     Y6, Y0, Y0
	VPOR         Y1, Y0, Y0
	VPSUBQ       Y3, Y8, Y3
	VPAND        Y3, Y0, Y0
	VPANDN       Y0, Y2, Y0
	VPBROADCASTQ vectorAxis_size(R10), Y6
	VPSUBQ       Y6, Y2, Y6
	VPAND        Y6, Y0, Y0

	VPBROADCASTQ vectorAxis_rowStep(R10), Y6
	VPMULUDQ     Y6, Y2, Y6
	VPADDQ       (R8)(CX*8), Y6, Y6
	VMOVDQU      Y6, (R8)(CX*8)
	VPBROADCASTQ vectorAxis_colStep(R10), Y6
	VPMULUDQ     Y6, Y2, Y6
	VPADDQ       (R9)(CX*8), Y6, Y6
	VMOVDQU      Y6, (R9)(CX*8)

	VMOVMSKPD Y0, AX
	XORL      $15, AX
	JNE       declined
	ADDQ      $4, CX
	CMPQ      CX, n+32(FP)
	JLT       four
	JMP       done

declined:
	TZCNTL AX, AX
	ADDQ   AX, CX

done:
	MOVQ CX, good+48(FP)
	VZEROUPPER
	RET

// LOWEST_BIT keeps only the lowest bit of each lane, and BIT_NUMBER gives 127 plus its number.
#define LOWEST_BIT(from, to) VPSUBD from, Y8, to; VPAND from, to, to
#define BIT_NUMBER(Y) VCVTDQ2PS Y, Y; VPSRLD $23, Y, Y

// func measureDecimals(text *byte, s *stretch, n int, point byte)
TEXT ·measureDecimals(SB), NOSPLIT, $0-25
	MOVQ    text+0(FP), SI
	MOVQ    s+8(FP), DI
	MOVQ    n+16(FP), DX
	MOVBLZX point+24(FP), AX
	VMOVQ   AX, X0
	VPBROADCASTB X0, Y13
	SPREAD(0x3030303030303030, Y15)
	SPREAD(0x7676767676767676, Y14)
	XORL    CX, CX

	// For now, digits has a bit for each byte that is none, and unmoved for each point.
one:
	MOVQ      stretch_at(DI)(CX*8), AX
	VMOVDQU   (SI)(AX*1), Y0
	VMOVD     X0, stretch_signs(DI)(CX*4)
	VPCMPEQB  Y0, Y13, Y1
	VPXOR     Y0, Y15, Y0
	VPADDUSB  Y14, Y0, Y0
	VPMOVMSKB Y0, AX
	VPMOVMSKB Y1, BX
	MOVL      AX, stretch_digits(DI)(CX*4)
	MOVL      BX, stretch_unmoved(DI)(CX*4)
	INCQ      CX
	CMPQ      CX, DX
	JLT       one

	SPREAD(0x000000ff000000ff, Y15)
	SPREAD(0x0000002d0000002d, Y14) // '-'
	SPREAD(0x0000007f0000007f, Y13)
	SPREAD(0x0000001800000018, Y12) // One digit too many.
	SPREAD(0x0000008000000080, Y11) // Where the table has 10^0.
	VPXOR Y8, Y8, Y8
	XORL  CX, CX

eight:
	// Y0 is -1 after a minus, Y2 is the bit of the first other byte, and Y3 is -1 if that is a point.
	VPAND    stretch_signs(DI)(CX*4), Y15, Y0
	VPCMPEQD Y14, Y0, Y0
	VPADDD   stretch_digits(DI)(CX*4), Y0, Y1
	LOWEST_BIT(Y1, Y2)
	VPAND    stretch_unmoved(DI)(CX*4), Y2, Y3
	VPXOR    Y3, Y1, Y1
	VPCMPEQD Y2, Y3, Y3
	LOWEST_BIT(Y1, Y4)
	BIT_NUMBER(Y2)
	BIT_NUMBER(Y4)

	// Y4 is the length, Y5 the count of digits, and Y2 of those after the point.
	VPSUBD Y2, Y4, Y2
	VPADDD Y3, Y2, Y2
	VPSUBD Y13, Y4, Y4
	VPADDD Y3, Y4, Y5
	VPADDD Y0, Y5, Y5

	// All counts are 0 for a number that is declined.
	VPCMPGTD  Y8, Y5, Y6
	VPCMPGTD  Y5, Y12, Y7
	VPAND     Y7, Y6, Y6
	VPAND     Y6, Y2, Y2
	VPAND     Y6, Y4, Y4
	VPAND     Y6, Y5, Y5
	VPBLENDVB Y3, Y2, Y5, Y3
	VPSUBD    Y2, Y11, Y2
	VPCMPEQD  Y8, Y6, Y6
	VPSLLD    $31, Y0, Y0
	VPOR      Y6, Y0, Y0
	VMOVDQU   Y0, stretch_signs(DI)(CX*4)
	VMOVDQU   Y2, stretch_powers(DI)(CX*4)
	VMOVDQU   Y3, stretch_unmoved(DI)(CX*4)
	VMOVDQU   Y4, stretch_lengths(DI)(CX*4)
	VMOVDQU   Y5, stretch_digits(DI)(CX*4)
	ADDQ      $8, CX
	CMPQ      CX, DX
	JLT       eight
	VZEROUPPER
	RET

// func cutDecimals(text *byte, s *stretch, n int, tables *vectorTables)
TEXT ·cutDecimals(SB), NOSPLIT, $0-32
	MOVQ text+0(FP), SI
	MOVQ s+8(FP), DI
	MOVQ n+16(FP), R13
	MOVQ tables+24(FP), R8
	LEAQ stretch_groups(DI), R9
	SPREAD(0x010a010a010a010a, Y15)
	SPREAD(0x0001006400010064, Y14)
	XORL CX, CX

number:
	// Two loads, one byte apart, close the gap that the point leaves.
	MOVL       stretch_lengths(DI)(CX*4), AX
	ADDQ       stretch_at(DI)(CX*8), AX
	MOVL       stretch_unmoved(DI)(CX*4), BX
	MOVL       stretch_digits(DI)(CX*4), DX
	VMOVDQU    -33(SI)(AX*1), Y0
	VMOVDQU    vectorTables_last(R8)(BX*1), Y1
	VPBLENDVB  Y1, -32(SI)(AX*1), Y0, Y0
	VPSUBUSB   vectorTables_digits(R8)(DX*1), Y0, Y0
	VPMADDUBSW Y15, Y0, Y0
	VPMADDWD   Y14, Y0, Y0
	VMOVDQU    Y0, (R9)
	MOVBLZX    (SI)(AX*1), BX
	CMPL       BX, $'D'
	JCC        letter

next:
	MOVB BX, stretch_after(DI)(CX*1)
	MOVQ AX, stretch_at(DI)(CX*8)
	ADDQ $32, R9
	INCQ CX
	CMPQ CX, R13
	JLT  number
	VZEROUPPER
	RET

letter:
	MOVL BX, DX
	ORL  $0x21, DX
	CMPL DX, $'e'
	JNE  next

	// A comma lies between the two signs, so DX is 1 or -1 if there is one.
	MOVBLZX 1(SI)(AX*1), BX
	ADDQ    $3, AX
	MOVL    $',', DX
	SUBL    BX, DX
	LEAL    1(DX), BX
	TESTL   $-3, BX
	JNE     unsigned

first:
	MOVBLZX -1(SI)(AX*1), R10
	SUBL    $'0', R10
	CMPL    R10, $9
	JHI     decline

#define EXPONENT_DIGIT \
	MOVBLZX (SI)(AX*1), BX; \
	LEAL    -48(BX), R11; \
	CMPL    R11, $9; \
	JHI     scale; \
	LEAL    (R10)(R10*4), R10; \
	LEAL    (R11)(R10*2), R10; \
	INCQ    AX

	// After a third digit BX is still that digit, which ends no field.
	EXPONENT_DIGIT
	EXPONENT_DIGIT

scale:
	IMULL DX, R10
	ADDL  stretch_powers(DI)(CX*4), R10
	MOVB  R10, stretch_powers(DI)(CX*4)
	CMPL  R10, $256
	JCS   next

decline:
	MOVL $-1, stretch_signs(DI)(CX*4)
	JMP  next

unsigned:
	DECQ AX
	MOVL $1, DX
	JMP  first

// func roundDecimals(s *stretch, n int, tables *vectorTables)
TEXT ·roundDecimals(SB), NOSPLIT, $0-24
	MOVQ s+0(FP), DI
	MOVQ n+8(FP), R13
	MOVQ tables+16(FP), R8
	LEAQ stretch_groups(DI), SI
	SPREAD(0x0001271000012710, Y15)
	SPREAD(0x4197d78400000000, Y14) // 1e8
	SPREAD(0x39f0000000000000, Y13) // 2^-96
	XORL CX, CX

four:
	// Y0, Y1 and Y2 get eight digits each, the first ones in Y0.
	VMOVDQU      (SI), Y0
	VMOVDQU      64(SI), Y1
	VPACKUSDW    32(SI), Y0, Y0
	VPACKUSDW    96(SI), Y1, Y1
	VPMADDWD     Y15, Y0, Y0
	VPMADDWD     Y15, Y1, Y1
	VSHUFPS      $0x88, Y1, Y0, Y3
	VSHUFPS      $0xdd, Y1, Y0, Y0
	VEXTRACTI128 $1, Y3, X1
	VEXTRACTI128 $1, Y0, X2
	VCVTDQ2PD    X0, Y0
	VCVTDQ2PD    X1, Y1
	VCVTDQ2PD    X2, Y2

	// The digits are exactly Y3 + Y0, and the power is nearly Y4 + Y5.
	VFMADD213PD Y1, Y14, Y0
	VMOVAPD     Y2, Y3
	VFMADD231PD Y14, Y0, Y3
	VFMSUB213PD Y3, Y14, Y0
	VADDPD      Y2, Y0, Y0
	MOVL        stretch_powers(DI)(CX*4), AX
	MOVL        stretch_powers+4(DI)(CX*4), BX
	MOVL        stretch_powers+8(DI)(CX*4), DX
	MOVL        stretch_powers+12(DI)(CX*4), R9
	ADDL        AX, AX
	ADDL        BX, BX
	ADDL        DX, DX
	ADDL        R9, R9
	VMOVUPD     vectorTables_powers(R8)(AX*8), X1
	VMOVUPD     vectorTables_powers(R8)(BX*8), X2
	VINSERTF128 $1, vectorTables_powers(R8)(DX*8), Y1, Y1
	VINSERTF128 $1, vectorTables_powers(R8)(R9*8), Y2, Y2
	VUNPCKLPD   Y2, Y1, Y4
	VUNPCKHPD   Y2, Y1, Y5

	// Their product is nearly Y1 + Y2.
	VMULPD      Y4, Y3, Y1
	VMOVAPD     Y1, Y2
	VFMSUB231PD Y4, Y3, Y2
	VFMADD231PD Y5, Y3, Y2
	VFMADD231PD Y4, Y0, Y2

	// It is settled if both ends of its margin round alike, and else all bits are set.
	VMOVAPD      Y2, Y3
	VFMADD231PD  Y13, Y1, Y2
	VFNMADD231PD Y13, Y1, Y3
	VADDPD       Y1, Y2, Y2
	VADDPD       Y1, Y3, Y3
	VCMPPD       $4, Y2, Y3, Y3
	VORPD        Y3, Y2, Y2
	VPMOVZXDQ    stretch_signs(DI)(CX*4), Y3
	VPSLLQ       $32, Y3, Y3
	VORPD        Y3, Y2, Y2
	VMOVUPD      Y2, stretch_values(DI)(CX*8)
	VCMPPD       $3, Y2, Y2, Y2

	// Each NaN's bit becomes a byte, which clears the one after its value.
	VMOVMSKPD Y2, AX
	IMUL3L    $0x204081, AX, AX
	ANDL      $0x01010101, AX
	IMUL3L    $255, AX, AX
	ANDNL     stretch_after(DI)(CX*1), AX, AX
	MOVL      AX, stretch_after(DI)(CX*1)

	ADDQ $128, SI
	ADDQ $4, CX
	CMPQ CX, R13
	JLT  four
	VZEROUPPER
	RET
