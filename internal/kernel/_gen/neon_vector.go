package main

import "fmt"

// The back end's own vector registers.
const (
	neonZero vec = 29 + iota
	neonNaN
	neonScratch
)

func (m *neon) word(instruction encoding, d, n, k vec) {
	word, text := instruction.encode(m.size, d, n, k)
	m.emit("WORD $0x%08x // %s", word, text)
}

// register returns s as a register, loading it if it is in memory.
func (m *neon) register(s source) vec {
	if v, ok := s.(vec); ok {
		return v
	}
	m.load(neonScratch, s.(address), whole)
	return neonScratch
}

func (m *neon) zero(dst vec) { m.emit("VMOVI $0, V%d.B16", dst) }

func (m *neon) copy(dst, src vec) { m.emit("VMOV V%d.B16, V%d.B16", src, dst) }

func (m *neon) setPart(count operand) { m.emit("MOVD %s, %s", m.spell(count), neonPart) }

func (m *neon) load(dst vec, at address, e extent) {
	m.transfer(at, dst, e, "VLD1", func(opcode, memory, register string) { m.emit("%s %s, %s", opcode, memory, register) })
}

func (m *neon) store(at address, src vec, e extent) {
	m.transfer(at, src, e, "VST1", func(opcode, memory, register string) { m.emit("%s %s, %s", opcode, register, memory) })
}

// transfer loads or stores. There are no masks, so a part branches on its length.
func (m *neon) transfer(at address, v vec, e extent, laneOpcode string, move func(opcode, memory, register string)) {
	register, scalar := fmt.Sprint("F", int(v)), byPrecision(m.frame, "FMOVS", "FMOVD")
	switch e {
	case whole:
		move("FMOVQ", m.memory(at), register)
	case single:
		move(scalar, m.element(at), register)
	case part:
		memory, all, done := m.memory(at), m.newLabel("all"), m.newLabel("moved")
		m.emit("CMP $%d, %s", 16/m.size, neonPart)
		m.emit("BGE %s", all)
		move(scalar, memory, register)
		if m.size == 4 {
			m.emit("TBZ $1, %s, %s", neonPart, done)
			move("FMOVD", memory, register)
			m.emit("TBZ $0, %s, %s", neonPart, done)
			m.emit("MOVD $%s, %s", memory, neonTemp)
			m.emit("ADD $8, %s", neonTemp)
			move(laneOpcode, "("+neonTemp+")", fmt.Sprintf("V%d.S[2]", v))
		}
		m.jump(done)
		m.label(all)
		move("FMOVQ", memory, register)
		m.label(done)
	}
}

func (m *neon) loadFactor(dst vec, at address) { m.load(dst, at, single) }
func (m *neon) fmaFactor(sum, factor vec, x source) {
	m.word(fmlaByElement, sum, m.register(x), factor)
}
func (m *neon) plus(dst, x vec, y source) { m.word(fadd, dst, x, m.register(y)) }
func (m *neon) minus(dst, x, y vec)       { m.word(fsub, dst, x, y) }

func (m *neon) fma(sum, x vec, y source) {
	m.emit("VFMLA V%d.%[4]s, V%[2]d.%[4]s, V%[3]d.%[4]s", m.register(y), x, sum, byPrecision(m.frame, "S4", "D2"))
}

func (m *neon) sumLanes(v vec) {
	for half := 8; half >= m.size; half /= 2 {
		m.emit("VEXT $%d, V%d.B16, V%[2]d.B16, V%d.B16", half, v, neonScratch)
		m.plus(v, v, neonScratch)
	}
}

func (m *neon) zeroUnlessFinite(v vec) {
	m.minus(neonScratch, v, v)
	m.word(fcmeq, neonScratch, neonScratch, neonScratch)
	m.emit("VAND V%d.B16, V%d.B16, V%[2]d.B16", neonScratch, v)
}

func (m *neon) interleave(bytes int, low, high, x, y vec) {
	lanes := map[int]string{4: "S4", 8: "D2"}[bytes]
	m.emit("VZIP1 V%d.%[4]s, V%[2]d.%[4]s, V%[3]d.%[4]s", y, x, low, lanes)
	m.emit("VZIP2 V%d.%[4]s, V%[2]d.%[4]s, V%[3]d.%[4]s", y, x, high, lanes)
}

func (m *neon) prepareCanonical() {
	m.zero(neonZero)
	m.emit("MOVD $%#x, %s", m.canonicalNaN(), neonTemp)
	m.emit("VDUP %s, V%d.%s", neonTemp, neonNaN, byPrecision(m.frame, "S4", "D2"))
}

func (m *neon) canonical(v vec) vec {
	m.word(fcmeq, neonScratch, v, v)
	m.plus(v, v, neonZero)
	m.emit("VBIF V%d.B16, V%d.B16, V%d.B16", neonScratch, neonNaN, v)
	return v
}
