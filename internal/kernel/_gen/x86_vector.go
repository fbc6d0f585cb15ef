package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	op "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Predicates of VCMPPS and VCMPPD.
const (
	unordered op.U8 = 3
	ordered   op.U8 = 7
)

// fixupTable has a nibble for each class of VFIXUPIMM: both kinds of NaN keep the destination
// (0), a zero becomes +0 (8), and the rest take the source (1).
const fixupTable = 0x11111800

func (m *x86) is512() bool { return m.vectorBytes == 64 }

func (m *x86) view(v vec, bytes int) reg.Register {
	spec := map[int]reg.Spec{16: reg.S128, 32: reg.S256, 64: reg.S512}[bytes]
	return reg.Vector.Lookup(reg.Index(v), spec)
}

func (m *x86) full(v vec) reg.Register { return m.view(v, m.vectorBytes) }

func (m *x86) source(s source) op.Op {
	if v, ok := s.(vec); ok {
		return m.full(v)
	}
	return m.memory(s.(address))
}

// The back end's own registers. With AVX2, held is the mask of a part. With AVX-512 that is K1,
// held is fixupTable, and a third holds the NaN.
func (m *x86) held() vec    { return vec(m.vectors - 1) }
func (m *x86) scratch() vec { return vec(m.vectors - 2) }
func (m *x86) nan() vec     { return vec(m.vectors - 3) }

// constant returns a read-only vector whose lane i holds lane(i).
func (m *x86) constant(name string, lane func(i int) uint64) op.Mem {
	name = fmt.Sprint(name, 8*m.size)
	if _, ok := m.constants[name]; !ok {
		m.constants[name] = m.asm.StaticGlobal(name)
		m.asm.DataAttributes(attr.RODATA | attr.NOPTR)
		for i := range m.vectorBytes / m.size {
			m.asm.AppendDatum(byPrecision[op.Constant](m.frame, op.U32(lane(i)), op.U64(lane(i))))
		}
	}
	return m.constants[name]
}

func (m *x86) repeated(name string, value uint64) op.Mem {
	return m.constant(name, func(int) uint64 { return value })
}

func (m *x86) zero(dst vec) { m.asm.VXORPS(m.view(dst, 16), m.view(dst, 16), m.view(dst, 16)) }

func (m *x86) copy(dst, src vec) { m.asm.VMOVAPS(m.full(src), m.full(dst)) }

func (m *x86) setPart(count operand) {
	m.partCount = count
	own := x86GPs[0]
	m.move(0, count)
	if m.is512() {
		m.asm.BZHIL(own.As32(), m.repeated("ones", 1<<(8*m.size)-1), own.As32())
		m.asm.KMOVW(own.As32(), reg.K1)
		return
	}
	mask := m.full(m.held())
	m.asm.VMOVQ(own, m.view(m.held(), 16))
	byPrecision(m.frame, m.asm.VPBROADCASTD, m.asm.VPBROADCASTQ)(m.view(m.held(), 16), mask)
	laneNumbers := m.constant("lanes", func(i int) uint64 { return uint64(i) })
	byPrecision(m.frame, m.asm.VPCMPGTD, m.asm.VPCMPGTQ)(laneNumbers, mask, mask)
}

func (m *x86) load(dst vec, at address, e extent) {
	switch {
	case e == whole:
		m.asm.VMOVUPS(m.memory(at), m.full(dst))
	case e == single:
		byPrecision(m.frame, m.asm.VMOVSS, m.asm.VMOVSD)(m.memory(at), m.view(dst, 16))
	case m.is512():
		byPrecision(m.frame, m.asm.VMOVUPS_Z, m.asm.VMOVUPD_Z)(m.memory(at), reg.K1, m.full(dst))
	default:
		byPrecision(m.frame, m.asm.VMASKMOVPS, m.asm.VMASKMOVPD)(m.memory(at), m.full(m.held()), m.full(dst))
	}
}

func (m *x86) store(at address, src vec, e extent) {
	switch {
	case e == whole:
		m.asm.VMOVUPS(m.full(src), m.memory(at))
	case e == single:
		byPrecision(m.frame, m.asm.VMOVSS, m.asm.VMOVSD)(m.view(src, 16), m.memory(at))
	case m.is512():
		byPrecision(m.frame, m.asm.VMOVUPS, m.asm.VMOVUPD)(m.full(src), reg.K1, m.memory(at))
	default: // VMASKMOV stores are microcoded on AMD, so a part that is whole avoids them
		all, done := m.newLabel("all"), m.newLabel("stored")
		m.jumpIf(m.partCount, atLeast, imm(m.vectorBytes/m.size), all)
		byPrecision(m.frame, m.asm.VMASKMOVPS, m.asm.VMASKMOVPD)(m.full(src), m.full(m.held()), m.memory(at))
		m.jump(done)
		m.label(all)
		m.store(at, src, whole)
		m.label(done)
	}
}

func (m *x86) loadFactor(dst vec, at address) {
	byPrecision(m.frame, m.asm.VBROADCASTSS, m.asm.VBROADCASTSD)(m.memory(at), m.full(dst))
}

func (m *x86) fmaFactor(sum, factor vec, x source) { m.fma(sum, factor, x) }

func (m *x86) fma(sum, x vec, y source) {
	byPrecision(m.frame, m.asm.VFMADD231PS, m.asm.VFMADD231PD)(m.source(y), m.full(x), m.full(sum))
}

func (m *x86) addFloats(operands ...op.Op) {
	byPrecision(m.frame, m.asm.VADDPS, m.asm.VADDPD)(operands...)
}

func (m *x86) compare(operands ...op.Op) {
	byPrecision(m.frame, m.asm.VCMPPS, m.asm.VCMPPD)(operands...)
}

func (m *x86) plus(dst, x vec, y source) { m.addFloats(m.source(y), m.full(x), m.full(dst)) }

func (m *x86) minus(dst, x, y vec) {
	byPrecision(m.frame, m.asm.VSUBPS, m.asm.VSUBPD)(m.full(y), m.full(x), m.full(dst))
}

func (m *x86) sumLanes(v vec) {
	for half := m.vectorBytes / 2; half >= m.size; half /= 2 {
		low, high := m.view(v, max(half, 16)), m.view(m.scratch(), max(half, 16))
		switch {
		case half == 32:
			m.asm.VEXTRACTF64X4(op.U8(1), m.view(v, 64), high)
		case half == 16 && m.is512():
			m.asm.VEXTRACTF32X4(op.U8(1), m.view(v, 32), high)
		case half == 16:
			m.asm.VEXTRACTF128(op.U8(1), m.view(v, 32), high)
		case half == 8:
			m.asm.VUNPCKHPD(low, low, high)
		default:
			m.asm.VMOVSHDUP(low, high)
		}
		m.addFloats(high, low, low)
	}
}

func (m *x86) zeroUnlessFinite(v vec) {
	m.minus(m.scratch(), v, v)
	probe := m.full(m.scratch())
	if m.is512() {
		m.compare(ordered, probe, probe, reg.K2)
		byPrecision(m.frame, m.asm.VMOVUPS_Z, m.asm.VMOVUPD_Z)(m.full(v), reg.K2, m.full(v))
		return
	}
	m.compare(ordered, probe, probe, probe)
	m.asm.VANDPS(probe, m.full(v), m.full(v))
}

func (m *x86) interleave(bytes int, low, high, x, y vec) {
	first, second := m.full(x), m.full(y)
	switch {
	case bytes == 4:
		m.asm.VUNPCKLPS(second, first, m.full(low))
		m.asm.VUNPCKHPS(second, first, m.full(high))
	case bytes == 8:
		m.asm.VUNPCKLPD(second, first, m.full(low))
		m.asm.VUNPCKHPD(second, first, m.full(high))
	case m.is512(): // the even and the odd quarters, which serves for both remaining stages
		m.asm.VSHUFF64X2(op.U8(0x88), second, first, m.full(low))
		m.asm.VSHUFF64X2(op.U8(0xDD), second, first, m.full(high))
	default:
		m.asm.VPERM2F128(op.U8(0x20), second, first, m.full(low))
		m.asm.VPERM2F128(op.U8(0x31), second, first, m.full(high))
	}
}

// prepareCanonical has nothing to do with AVX2, which has no registers to spare for constants.
func (m *x86) prepareCanonical() {
	if m.is512() {
		m.asm.VMOVUPS(m.repeated("fixup", fixupTable), m.full(m.held()))
		m.asm.VMOVUPS(m.repeated("nan", m.canonicalNaN()), m.full(m.nan()))
	}
}

func (m *x86) canonical(v vec) vec {
	value, scratch := m.full(v), m.full(m.scratch())
	if m.is512() {
		m.copy(m.scratch(), m.nan())
		byPrecision(m.frame, m.asm.VFIXUPIMMPS, m.asm.VFIXUPIMMPD)(op.U8(0), m.full(m.held()), value, scratch)
		return m.scratch()
	}
	m.compare(unordered, value, value, scratch)
	m.addFloats(m.repeated("zero", 0), value, value)
	byPrecision(m.frame, m.asm.VBLENDVPS, m.asm.VBLENDVPD)(scratch, m.repeated("nan", m.canonicalNaN()), value, value)
	return v
}
