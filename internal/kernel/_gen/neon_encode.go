package main

import "fmt"

// encoding is a three-register floating-point instruction that Go's assembler does not know.
type encoding struct {
	mnemonic  string
	bits      uint32 // for float32, with every register 0
	byElement bool   // whether the last operand is lane 0 rather than a vector
}

var (
	fadd          = encoding{mnemonic: "FADD", bits: 0x4E20D400}
	fsub          = encoding{mnemonic: "FSUB", bits: 0x4EA0D400}
	fcmeq         = encoding{mnemonic: "FCMEQ", bits: 0x4E20E400}
	fmlaByElement = encoding{mnemonic: "FMLA", bits: 0x4F801000, byElement: true}
)

// encode returns the instruction on whole vectors of size-byte elements, and its Arm syntax.
func (e encoding) encode(size int, d, n, m vec) (word uint32, text string) {
	word = e.bits | uint32(m)<<16 | uint32(n)<<5 | uint32(d)
	lanes, lane := "4S", "S[0]"
	if size == 8 {
		word |= 1 << 22
		lanes, lane = "2D", "D[0]"
	}
	if !e.byElement {
		lane = lanes
	}
	return word, fmt.Sprintf("%s V%d.%s, V%d.%s, V%d.%s", e.mnemonic, d, lanes, n, lanes, m, lane)
}
