#include "textflag.h"

// vector.go says what these routines do. Each takes a positive multiple of four records.

// func vectorBounds(records *narrow, n int, least, greatest *narrow)
TEXT ·vectorBounds(SB), NOSPLIT, $0-32
	MOVQ    records+0(FP), SI
	MOVQ    n+8(FP), CX
	VMOVDQU (SI), Y0
	VMOVDQU Y0, Y1

four:
	VMOVDQU (SI), Y2
	VPMAXUD 32(SI), Y2, Y3
	VPMINUD 32(SI), Y2, Y2
	VPMINUD Y2, Y0, Y0
	VPMAXUD Y3, Y1, Y1
	ADDQ    $64, SI
	SUBQ    $4, CX
	JNE     four

	VEXTRACTI128 $1, Y0, X2
	VEXTRACTI128 $1, Y1, X3
	VPMINUD      X2, X0, X0
	VPMAXUD      X3, X1, X1
	MOVQ         least+16(FP), AX
	MOVQ         greatest+24(FP), BX
	VMOVQ        X0, (AX)
	VMOVQ        X1, (BX)
	VZEROUPPER
	RET

// func vectorRise(records *narrow, n int, slack, zero int64) (risen int)
TEXT ·vectorRise(SB), NOSPLIT, $0-40
	MOVQ         records+0(FP), SI
	MOVQ         n+8(FP), DX
	VPBROADCASTQ slack+16(FP), Y15
	VPBROADCASTQ zero+24(FP), Y14
	VPCMPEQB     Y13, Y13, Y13
	VPSLLQ       $63, Y13, Y13
	VPADDQ       Y13, Y15, Y15
	XORL         CX, CX

four:
	// A key is one number with the row on top. Its sign is flipped, as comparisons have signs.
	VMOVDQU     (SI), Y0
	VMOVDQU     16(SI), Y1
	VPUNPCKHQDQ 48(SI), Y1, Y2
	VPUNPCKLQDQ 48(SI), Y1, Y1
	VPUNPCKLQDQ 32(SI), Y0, Y0
	VPSHUFD     $0xb1, Y0, Y0
	VPSHUFD     $0xb1, Y1, Y1
	VPADDQ      Y13, Y0, Y0
	VPADDQ      Y15, Y1, Y1
	VPCMPGTQ    Y0, Y1, Y0
	VPANDN      Y2, Y13, Y2
	VPCMPGTQ    Y14, Y2, Y2
	VPAND       Y2, Y0, Y0
	VMOVMSKPD   Y0, AX
	CMPL        AX, $15
	JNE         done
	ADDQ        $64, SI
	ADDQ        $4, CX
	CMPQ        CX, DX
	JLT         four

done:
	MOVQ CX, risen+32(FP)
	VZEROUPPER
	RET

// func vectorHalves(halves *uint32, records *narrow, n int, terms *prefixTerms)
TEXT ·vectorHalves(SB), NOSPLIT, $0-32
	MOVQ         halves+0(FP), DI
	MOVQ         records+8(FP), SI
	MOVQ         n+16(FP), CX
	MOVQ         terms+24(FP), AX
	VPBROADCASTQ (AX), Y15
	VPBROADCASTQ 8(AX), Y14
	VPBROADCASTQ 16(AX), Y13
	VPBROADCASTD 24(AX), X12
	VPBROADCASTD 28(AX), X11

four:
	VMOVDQU      (SI), Y0
	VPUNPCKLQDQ  32(SI), Y0, Y0
	VPERMQ       $0xd8, Y0, Y0
	VPSUBD       Y15, Y0, Y0
	VPSRLVD      Y14, Y0, Y0
	VPSLLVD      Y13, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VSHUFPS      $0x88, X1, X0, X2
	VSHUFPS      $0xdd, X1, X0, X0
	VPOR         X2, X0, X0
	VPANDN       X0, X12, X1
	VPAND        X0, X12, X0
	VPSLLVD      X11, X0, X0
	VPOR         X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         $64, SI
	ADDQ         $16, DI
	SUBQ         $4, CX
	JNE          four
	VZEROUPPER
	RET
