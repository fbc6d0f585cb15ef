package main

import (
	"fmt"
	"math/bits"
	"strings"
)

// neon is arm64 Advanced SIMD, printed directly. This file has its integer unit.
type neon struct {
	*frame
	out strings.Builder
}

// The back end's own registers. A gp is the register of its number, up to R17.
const (
	neonTemp    = "R0"
	neonOperand = "R19"
	neonAddress = "R20"
	neonPart    = "R21"
)

func newNEON(_ cpu, f *frame) assembler { return &neon{frame: f} }

func (m *neon) text() (string, error) { return "\n#include \"textflag.h\"\n" + m.out.String(), nil }

func (m *neon) emit(format string, args ...any) { fmt.Fprintf(&m.out, "\t"+format+"\n", args...) }

func (m *neon) begin(f function) {
	fmt.Fprintf(&m.out, "\n// func %s(%s)\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", f.name, f.params, 8*len(f.paramNames()))
}

func (m *neon) end() { m.emit("RET") }

func (m *neon) label(name string) { fmt.Fprintf(&m.out, "%s:\n", name) }

func (m *neon) comment(text string) { m.emit("// %s", text) }

func (r gp) neon() string {
	if r > 17 {
		panic("out of general registers")
	}
	return fmt.Sprint("R", int(r))
}

func log2(n int) int { return bits.TrailingZeros(uint(n)) }

// memory returns a as an offset from a register, adding up its index first if it has one.
func (m *neon) memory(a address) string {
	if a.reg == 0 {
		return fmt.Sprintf("%d(%s)", a.offset, a.base.neon())
	}
	m.emit("ADD %s<<%d, %s, %s", a.reg.neon(), log2(a.scale), a.base.neon(), neonAddress)
	return fmt.Sprintf("%d(%s)", a.offset, neonAddress)
}

// element is memory for a scalar load or store, which can take an index itself.
func (m *neon) element(a address) string {
	switch {
	case a.reg == 0 || a.offset != 0:
		return m.memory(a)
	case a.scale == 1:
		return fmt.Sprintf("(%s)(%s)", a.base.neon(), a.reg.neon())
	default:
		return fmt.Sprintf("(%s)(%s<<%d)", a.base.neon(), a.reg.neon(), log2(a.scale))
	}
}

func (m *neon) spell(o operand) string {
	switch o := o.(type) {
	case gp:
		return o.neon()
	case imm:
		return fmt.Sprint("$", int(o))
	case param:
		return fmt.Sprintf("%s+%d(FP)", o.name, o.offset)
	default:
		return m.element(o.(address))
	}
}

// value returns o as a register or a constant, loading it into spare if it is in memory.
func (m *neon) value(o operand, spare string) string {
	switch o.(type) {
	case gp, imm:
		return m.spell(o)
	}
	m.emit("MOVD %s, %s", m.spell(o), spare)
	return spare
}

// update applies an instruction to dst, through a register if dst is in memory.
func (m *neon) update(opcode string, dst, src operand) {
	from, to := m.value(src, neonOperand), m.value(dst, neonTemp)
	m.emit("%s %s, %s", opcode, from, to)
	if to == neonTemp {
		m.emit("MOVD %s, %s", to, m.spell(dst))
	}
}

func (m *neon) move(dst gp, src operand)     { m.emit("MOVD %s, %s", m.spell(src), dst.neon()) }
func (m *neon) add(dst, src operand)         { m.update("ADD", dst, src) }
func (m *neon) subtract(dst gp, src operand) { m.update("SUB", dst, src) }
func (m *neon) multiply(dst gp, src operand) { m.update("MUL", dst, src) }
func (m *neon) toBytes(dst operand)          { m.update("LSL", dst, imm(log2(m.size))) }

func (m *neon) clamp(dst, most gp) {
	m.emit("CMP %s, %s", most.neon(), dst.neon())
	m.emit("CSEL GT, %s, %s, %[2]s", most.neon(), dst.neon())
}

func (m *neon) multiples(stride gp, n int) []index {
	terms := make([]index, n)
	for i := 1; i < n; i++ {
		terms[i] = index{stride, 1}
		if i > 1 {
			terms[i].reg = m.newGP()
			m.emit("ADD %s, %s, %s", stride.neon(), terms[i-1].reg.neon(), terms[i].reg.neon())
		}
	}
	return terms
}

func (m *neon) jump(target string) { m.emit("B %s", target) }

func (m *neon) jumpIf(x operand, is relation, y operand, target string) {
	m.emit("CMP %s, %s", m.value(y, neonOperand), m.value(x, neonTemp))
	m.emit("%s %s", [...]string{equal: "BEQ", unequal: "BNE", less: "BLT", atLeast: "BGE"}[is], target)
}

func (m *neon) countDown(counter operand, target string) {
	m.update("SUBS", counter, imm(1))
	m.emit("BNE %s", target)
}

func (m *neon) prefetch(at address, into cacheLevel) {
	at.offset &^= 7 // all that the encoding can hold
	m.emit("PRFM %s, %s", m.memory(at), [...]string{level1: "PLDL1KEEP", level2: "PLDL2KEEP"}[into])
}
