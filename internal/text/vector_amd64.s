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
	VPBROADCASTQ 0(R10), Y6
	VPSUBQ       Y6, Y2, Y2

	// The sign of Y0 says that the byte after it is right, and that it has digits and is in range.
	VPSRLVQ      Y4, Y0, Y0
	VPSLLVQ      Y5, Y1, Y1
	VPOR         Y1, Y0, Y0
	VPBROADCASTQ 32(R10), Y6
	VPAND        Y6, Y0, Y0
	VPBROADCASTQ 40(R10), Y6
	VPCMPEQQ     Y6, Y0, Y1
	VPBROADCASTQ 48(R10), Y6
	VPCMPEQQ     Y6, Y0, Y0
	VPOR         Y1, Y0, Y0
	VPSUBQ       Y3, Y8, Y3
	VPAND        Y3, Y0, Y0
	VPANDN       Y0, Y2, Y0
	VPBROADCASTQ 8(R10), Y6
	VPSUBQ       Y6, Y2, Y6
	VPAND        Y6, Y0, Y0

	VPBROADCASTQ 16(R10), Y6
	VPMULUDQ     Y6, Y2, Y6
	VPADDQ       (R8)(CX*8), Y6, Y6
	VMOVDQU      Y6, (R8)(CX*8)
	VPBROADCASTQ 24(R10), Y6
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

// EXPONENT_DIGIT adds the digit at AX to BX, or ends the exponent.
#define EXPONENT_DIGIT \
	MOVBLZX (SI)(AX*1), R12; \
	SUBL    $'0', R12; \
	CMPL    R12, $9; \
	JHI     scale; \
	LEAL    (BX)(BX*4), BX; \
	LEAL    (R12)(BX*2), BX; \
	INCQ    AX

// func cutDecimals(text *byte, at *int, n int, point byte, tables *vectorTables, parts *decimalParts, signs *float64)
TEXT ·cutDecimals(SB), NOSPLIT, $0-56
	MOVQ    text+0(FP), SI
	MOVQ    at+8(FP), R8
	MOVQ    n+16(FP), R13
	MOVBLZX point+24(FP), AX
	VMOVQ   AX, X0
	VPBROADCASTB X0, Y11
	MOVQ    tables+32(FP), R14
	MOVQ    parts+40(FP), DI
	MOVQ    signs+48(FP), R9
	SPREAD(0x3030303030303030, Y15)
	SPREAD(0x7676767676767676, Y14)
	SPREAD(0x010a010a010a010a, Y13)
	SPREAD(0x0001006400010064, Y12)
	XORL    CX, CX

	// Two short loops overlap more numbers than one long one. The first leaves in
	// parts the count of digits, and how many follow the point.
measure:
	MOVQ (R8)(CX*8), AX
	CMPB (SI)(AX*1), $' '
	JEQ  space

sign:
	VMOVDQU   (SI)(AX*1), Y0
	VPCMPEQB  Y0, Y11, Y1
	VPXOR     Y0, Y15, Y0
	VPADDUSB  Y14, Y0, Y0
	VPMOVMSKB Y0, DX
	VPMOVMSKB Y1, R11
	XORL      BX, BX
	CMPB      (SI)(AX*1), $'-'
	SETEQ     BX
	XORL      BX, DX
	TZCNTL    DX, R10
	BLSIL     DX, R12
	ANDL      R12, R11
	XORL      R11, DX
	TZCNTL    DX, DX
	ADDQ      DX, AX
	MOVQ      AX, (R8)(CX*8)
	NEGL      R11
	SBBL      R10, DX
	SUBL      BX, R10
	ADDL      DX, R10
	MOVL      R10, (DI)
	MOVL      DX, 4(DI)
	MOVL      R11, 8(DI)
	SHLQ      $63, BX
	MOVQ      BX, (R9)(CX*8)
	ADDQ      $48, DI
	INCQ      CX
	CMPQ      CX, R13
	JLT       measure

	MOVQ parts+40(FP), DI
	XORL CX, CX

number:
	MOVQ (R8)(CX*8), AX
	MOVL (DI), R12
	MOVL 4(DI), R11
	LEAL -1(R12), BX
	CMPL BX, $23
	JCC  decline

	// Two loads, one byte apart, close the gap that the point leaves.
	MOVLQSX    8(DI), DX
	SARQ       $63, DX
	ADDQ       AX, DX
	VMOVDQU    -32(SI)(DX*1), Y0
	VMOVDQU    (R14)(R11*1), Y1
	VPBLENDVB  Y1, -32(SI)(AX*1), Y0, Y0
	VPSUBUSB   64(R14)(R12*1), Y0, Y0
	VPMADDUBSW Y13, Y0, Y0
	VPMADDWD   Y12, Y0, Y0
	VMOVDQU    Y0, (DI)

	MOVBLZX (SI)(AX*1), BX
	ORL     $0x21, BX
	CMPL    BX, $'e'
	JEQ     exponent
	MOVL    $128, BX

power:
	SUBL    R11, BX
	CMPL    BX, $256
	JCC     decline
	ADDL    BX, BX
	VMOVDQU 128(R14)(BX*8), X0
	VMOVDQU X0, 32(DI)

next:
	ADDQ $48, DI
	INCQ CX
	CMPQ CX, R13
	JLT  number
	VZEROUPPER
	RET

exponent:
	// A comma lies between the two signs, so DX is 1 or -1 if there is one.
	MOVBLZX 1(SI)(AX*1), BX
	ADDQ    $2, AX
	MOVL    $',', DX
	SUBL    BX, DX
	LEAL    1(DX), BX
	TESTL   $-3, BX
	JNE     unsigned

digits:
	MOVBLZX (SI)(AX*1), BX
	SUBL    $'0', BX
	CMPL    BX, $9
	JHI     decline
	INCQ    AX
	EXPONENT_DIGIT
	EXPONENT_DIGIT

scale:
	MOVQ  AX, (R8)(CX*8)
	IMULL DX, BX
	ADDL  $128, BX
	JMP   power

unsigned:
	DECQ AX
	MOVL $1, DX
	JMP  digits

space:
	INCQ AX
	JMP  sign

decline:
	MOVQ $-1, (R9)(CX*8)
	JMP  next

// func roundDecimals(parts *decimalParts, n int, values *float64)
TEXT ·roundDecimals(SB), NOSPLIT, $0-24
	MOVQ parts+0(FP), SI
	MOVQ n+8(FP), CX
	MOVQ values+16(FP), DI
	SPREAD(0x0001271000012710, Y15)
	SPREAD(0x4197d78400000000, Y14) // 1e8
	SPREAD(0x39f0000000000000, Y13) // 2^-96

four:
	// Y0, Y1 and Y2 get eight digits each, the first ones in Y0.
	VMOVDQU      (SI), Y0
	VMOVDQU      96(SI), Y1
	VPACKUSDW    48(SI), Y0, Y0
	VPACKUSDW    144(SI), Y1, Y1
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
	VMOVUPD     32(SI), X1
	VMOVUPD     80(SI), X2
	VINSERTF128 $1, 128(SI), Y1, Y1
	VINSERTF128 $1, 176(SI), Y2, Y2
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
	VORPD        (DI), Y2, Y2
	VMOVUPD      Y2, (DI)

	ADDQ $192, SI
	ADDQ $32, DI
	SUBQ $4, CX
	JGT  four
	VZEROUPPER
	RET
