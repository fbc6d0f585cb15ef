package main

import (
	"math/bits"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is AVX2 or AVX-512, through avo. This file has its integer unit.
type x86 struct {
	*frame
	cpu
	asm       *build.Context
	constants map[string]op.Mem
}

// x86GPs maps a gp to its register. The first is the back end's own. BP holds Go's frame
// pointer, and dynamic linking takes R15.
var x86GPs = []reg.GPPhysical{
	reg.RAX, reg.RBX, reg.RCX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14,
}

func newX86(c cpu, f *frame) assembler {
	return &x86{frame: f, cpu: c, asm: build.NewContext(), constants: map[string]op.Mem{}}
}

func (m *x86) text() (string, error) {
	file, err := m.asm.Result()
	if err != nil {
		return "", err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return "", err
	}
	text, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, afterHeader, _ := strings.Cut(string(text), "\n")
	return afterHeader, err
}

func (m *x86) begin(f function) {
	m.asm.Function(f.name)
	m.asm.Attributes(attr.NOSPLIT)
	m.asm.SignatureExpr("func(" + f.params + ")")
}

func (m *x86) end() {
	m.asm.VZEROUPPER()
	m.asm.RET()
}

func (m *x86) label(name string) { m.asm.Label(name) }

func (m *x86) comment(text string) { m.asm.Comment(text) }

func (m *x86) operand(o operand) op.Op {
	switch o := o.(type) {
	case gp:
		return x86GPs[o]
	case imm:
		return op.I32(o)
	case param:
		return op.NewParamAddr(o.name, o.offset)
	default:
		return m.memory(o.(address))
	}
}

func (m *x86) memory(a address) op.Mem {
	mem := op.Mem{Base: x86GPs[a.base], Disp: a.offset}
	if a.reg != 0 {
		mem.Index, mem.Scale = x86GPs[a.reg], uint8(a.scale)
	}
	return mem
}

func (m *x86) move(dst gp, src operand)     { m.asm.MOVQ(m.operand(src), x86GPs[dst]) }
func (m *x86) add(dst, src operand)         { m.asm.ADDQ(m.operand(src), m.operand(dst)) }
func (m *x86) subtract(dst gp, src operand) { m.asm.SUBQ(m.operand(src), x86GPs[dst]) }
func (m *x86) multiply(dst gp, src operand) { m.asm.IMULQ(m.operand(src), x86GPs[dst]) }

func (m *x86) clamp(dst, most gp) {
	m.asm.CMPQ(x86GPs[dst], x86GPs[most])
	m.asm.CMOVQGT(x86GPs[most], x86GPs[dst])
}

func (m *x86) toBytes(dst operand) {
	m.asm.SHLQ(op.U8(bits.TrailingZeros(uint(m.size))), m.operand(dst))
}

// multiples needs a register only for odd multiples: an address can scale by 2, 4 or 8.
func (m *x86) multiples(stride gp, n int) []index {
	terms := make([]index, n)
	for i := 1; i < n; i++ {
		switch {
		case i == 1:
			terms[i] = index{stride, 1}
		case i%2 == 0:
			terms[i] = index{terms[i/2].reg, 2 * terms[i/2].scale}
		default:
			terms[i] = index{m.newGP(), 1}
			m.asm.LEAQ(m.memory(stride.indexed(terms[i-1], 0)), x86GPs[terms[i].reg])
		}
	}
	return terms
}

func (m *x86) jump(target string) { m.asm.JMP(op.LabelRef(target)) }

func (m *x86) jumpIf(x operand, is relation, y operand, target string) {
	m.asm.CMPQ(m.operand(x), m.operand(y))
	jumps := [...]func(op.Op){equal: m.asm.JEQ, unequal: m.asm.JNE, less: m.asm.JLT, atLeast: m.asm.JGE}
	jumps[is](op.LabelRef(target))
}

func (m *x86) countDown(counter operand, target string) {
	m.asm.DECQ(m.operand(counter))
	m.asm.JNE(op.LabelRef(target))
}

func (m *x86) prefetch(at address, into cacheLevel) {
	[...]func(op.Op){level1: m.asm.PREFETCHT0, level2: m.asm.PREFETCHT1}[into](m.memory(at))
}
