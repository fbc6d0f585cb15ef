package blocks

import (
	"math"

	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
)

// SparseProduct is sparse × sparse in progress, row by row (Gustavson's
// algorithm). It is fed the left operand's entries in row-major order, and
// emits the result's in the same order. It must be freed.
//
// A cell is a chain of multiply-adds in float64, whatever T is. The chain is
// added with compensation to the cell's total after every RunLength stored
// entries of the left operand's row.
type SparseProduct[T Float] struct {
	right *Table[T]
	out   *emitter[T]

	row   int64
	inRun int
	long  bool

	// Between rows, chain and total are all zero and both sets are empty.
	chain            []float64
	total            []total
	inChain, inTotal slotSet
	slots            []int32
	spans            [RunLength]span
	// touched keeps the compiler from dropping the loads of Table.touch.
	touched T

	chainBuf memory.Buffer[float64]
	totalBuf memory.Buffer[total]
	slotsBuf memory.Buffer[int32]
}

// SparseSlotBytes is what a SparseProduct needs for each slot of TableWidth.
const SparseSlotBytes = 8 + 16 + 4 + 1

// total is a compensated sum.
type total struct{ sum, correction float64 }

func (t *total) add(x float64) {
	var err float64
	t.sum, err = kernel.TwoSum(t.sum, x)
	t.correction += err
}

func (t total) value() float64 { return kernel.Resolved(t.sum, t.correction) }

// Start begins a product with a sealed table. It will call emit with pieces of
// the result, each valid until emit returns. A product that failed must be freed.
func (p *SparseProduct[T]) Start(right *Table[T], emit func(*Sparse[T]) error) {
	if p.out == nil {
		p.out = &emitter[T]{}
	}
	p.right, p.out.emit, p.row, p.inRun, p.long = right, emit, -1, 0, false
	p.chain, p.total = p.chainBuf.Take(right.width), p.totalBuf.Take(right.width)
	p.slots = p.slotsBuf.Take(right.width)
	p.inChain.resize(right.width)
	p.inTotal.resize(right.width)
}

// Add multiplies the next entries of the left operand.
func (p *SparseProduct[T]) Add(a *Sparse[T]) error {
	for r, row := range a.Row {
		if row != p.row {
			if err := p.endRow(); err != nil {
				return err
			}
			p.row = row
		}
		for col, val := a.Entries(r); len(col) > 0; {
			if p.inRun == RunLength {
				p.endRun()
			}
			n := min(len(col), RunLength-p.inRun)
			p.accumulate(col[:n], val[:n])
			col, val, p.inRun = col[n:], val[n:], p.inRun+n
		}
	}
	return nil
}

func (p *SparseProduct[T]) accumulate(inner []int64, factors []T) {
	// Finding all rows first lets their cache misses overlap.
	spans := p.spans[:len(inner)]
	p.right.find(spans, inner)
	p.touched += p.right.touch(spans)
	for i, s := range spans {
		slots := p.right.slot[s.from:s.to]
		p.inChain.addAll(slots)
		addScaled(p.chain, float64(factors[i]), slots, p.right.val[s.from:s.to])
	}
}

func addScaled[T Float](chain []float64, factor float64, slots []int32, val []T) {
	val = val[:len(slots)]
	for e, slot := range slots {
		chain[slot] = math.FMA(factor, float64(val[e]), chain[slot])
	}
}

func (p *SparseProduct[T]) endRun() {
	slots := p.inChain.drain(p.slots)
	p.inTotal.addAll(slots)
	for _, slot := range slots {
		p.total[slot].add(p.chain[slot])
		p.chain[slot] = 0
	}
	p.inRun, p.long = 0, true
}

func (p *SparseProduct[T]) endRow() error {
	var slots []int32
	if p.long {
		p.endRun()
		slots = p.inTotal.drain(p.slots)
		for _, slot := range slots {
			p.chain[slot], p.total[slot] = p.total[slot].value(), total{}
		}
	} else {
		slots = p.inChain.drain(p.slots)
	}
	p.inRun, p.long = 0, false
	for len(slots) > 0 {
		col, val := p.out.room(len(slots))
		for e, slot := range slots[:len(col)] {
			col[e], val[e] = int64(slot), T(p.chain[slot])
			p.chain[slot] = 0
		}
		if numbered := p.right.col; numbered != nil {
			for e, slot := range col {
				col[e] = numbered[slot]
			}
		}
		if err := p.out.keep(p.row, len(col)); err != nil {
			return err
		}
		slots = slots[len(col):]
	}
	return nil
}

// Finish emits the rest of the result.
func (p *SparseProduct[T]) Finish() error {
	if err := p.endRow(); err != nil {
		return err
	}
	return p.out.flush()
}

// Free gives the product's storage back.
func (p *SparseProduct[T]) Free() {
	p.chainBuf.Free()
	p.totalBuf.Free()
	p.slotsBuf.Free()
	p.inChain.buffer.Free()
	p.inTotal.buffer.Free()
	*p = SparseProduct[T]{}
}
