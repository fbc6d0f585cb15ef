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
	// Symmetric makes a run RunLength terms of the cell instead. A cell of a Gram
	// matrix then has the same runs as its mirror image.
	Symmetric bool
	// Lower lets a symmetric product leave cells above the diagonal with any value.
	Lower bool
	// Cut lets it leave out cells that a Selection would drop.
	Cut Cut

	*finder[T]
	out *emitter[T]

	// Short rows whose terms rarely meet go through batch, and all others through
	// an accumulator. The bits are the same.
	batch termBatch[T]
	// terms and cells count those of the latest rows.
	terms, cells int

	// row is the one in the accumulator.
	row   int64
	inRun int
	long  bool

	// Between rows, chain and total are all zero and both sets are empty.
	chain []float64
	total []total
	// inCell counts the terms of each chain, if Symmetric. It wraps at RunLength.
	inCell           []uint8
	inChain, inTotal slotSet
	slots            []int32
	sieve            *sieve[T]

	chainBuf  memory.Buffer[float64]
	totalBuf  memory.Buffer[total]
	slotsBuf  memory.Buffer[int32]
	inCellBuf memory.Buffer[uint8]
}

const noRow = -1

// SparseSlotBytes is what a SparseProduct needs for each slot of TableWidth.
const SparseSlotBytes = 8 + 16 + 4 + 1 + 1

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
func (p *SparseProduct[T]) Start(w *Workspace[T], right *Table[T], emit func(*Sparse[T]) error) {
	if p.out == nil {
		p.out, p.finder = &emitter[T]{}, &finder[T]{}
		if p.Cut.Active {
			p.sieve = newSieve[T](p.Cut)
		}
	}
	p.kernels = w.kernels
	p.right, p.out.emit, p.row, p.inRun, p.long = right, emit, noRow, 0, false
	if right.sortsOnly {
		return
	}
	p.chain, p.total = p.chainBuf.Take(right.width), p.totalBuf.Take(right.width)
	if p.slots = p.slotsBuf.Take(right.width); p.Symmetric {
		p.inCell = p.inCellBuf.Take(right.width)
	}
	p.inChain.resize(right.width)
	p.inTotal.resize(right.width)
}

// Add multiplies the next entries of the left operand.
func (p *SparseProduct[T]) Add(a *Sparse[T]) (err error) {
	for r := 0; r < len(a.Row) && err == nil; {
		// The first row may have begun in the last call, and the last may go on in the next.
		end, whole := r, len(a.Row)-1
		if p.right.sortsOnly {
			whole++
		}
		for a.Row[r] != p.row && end < whole && a.Ptr[end+1]-a.Ptr[r] <= RunLength {
			end++
		}
		if end > r {
			err, r = p.addShortRows(a, r, end), end
		} else {
			err, r = p.addToRow(a, r), r+1
		}
	}
	return err
}

// addShortRows multiplies whole rows that together have at most RunLength entries.
func (p *SparseProduct[T]) addShortRows(a *Sparse[T], from, to int) error {
	err := p.endRow()
	all := p.find(a.Col[a.Ptr[from]:a.Ptr[to]])
	for r := from; r < to && err == nil; r++ {
		_, factors := a.Entries(r)
		at := int(a.Ptr[r] - a.Ptr[from])
		spans := all[at:][:len(factors)]
		p.prefetchUpTo(min(len(all), at+len(spans)+lookahead))
		switch terms := termsOf(spans); {
		case terms == 0:
		case p.right.sortsOnly:
			err = p.addToBatch(a.Row[r], factors, spans)
		case p.sieve != nil && p.sieve.suits(terms) && !p.isCrowded(terms):
			err = p.addSieved(a.Row[r], factors, spans)
		case terms <= min(sortedTerms, p.right.width) && p.termsRarelyMeet():
			err = p.addToBatch(a.Row[r], factors, spans)
		default:
			p.row = a.Row[r]
			p.accumulate(spans, factors, false)
			err = p.endRow()
		}
	}
	return err
}

// addToRow adds listed row r to the accumulator.
func (p *SparseProduct[T]) addToRow(a *Sparse[T], r int) error {
	if a.Row[r] != p.row {
		if err := p.endRow(); err != nil {
			return err
		}
		p.row = a.Row[r]
	}
	for col, val := a.Entries(r); len(col) > 0; {
		if p.inRun == RunLength {
			p.endRun()
		}
		n := min(len(col), RunLength-p.inRun)
		spans := p.find(col[:n])
		p.prefetchUpTo(n)
		p.accumulate(spans, val[:n], p.Symmetric)
		if col, val = col[n:], val[n:]; p.Symmetric {
			p.long = true
		} else {
			p.inRun += n
		}
	}
	return nil
}

// termsRarelyMeet reports whether the latest rows had nearly as many cells as terms.
func (p *SparseProduct[T]) termsRarelyMeet() bool {
	if p.terms > 4*sortedTerms {
		p.terms, p.cells = p.terms/4, p.cells/4
	}
	return p.cells >= p.terms/4*3
}

func (p *SparseProduct[T]) addToBatch(row int64, factors []T, spans []span) error {
	p.batch.begin(p.right)
	for i, s := range spans {
		if long, found := longAfter(spans, i); found {
			p.prefetchLong(long)
		}
		p.batch.list(factors[i], p.right.slot[s.from:s.to], p.right.val[s.from:s.to])
	}
	if p.batch.end(row); p.batch.isFull() {
		return p.flushBatch()
	}
	return nil
}

func (p *SparseProduct[T]) addSieved(row int64, factors []T, spans []span) error {
	for i, s := range spans {
		if long, found := longAfter(spans, i); found {
			p.prefetchLong(long)
		}
		addScaled(p.chain, float64(factors[i]), p.right.slot[s.from:s.to], p.right.val[s.from:s.to])
	}
	p.sieve.pass(p.chain, p.right.slot, spans, &p.inChain)
	p.row = row
	return p.endRow()
}

func (p *SparseProduct[T]) flushBatch() error {
	p.terms += p.batch.terms
	cells, err := p.batch.flush(p.right, p.out)
	p.cells += cells
	return err
}

// isCrowded reports whether it is quicker to go through all slots than through those of some terms.
func (p *SparseProduct[T]) isCrowded(terms int) bool { return terms > 2*p.right.width }

func (p *SparseProduct[T]) accumulate(spans []span, factors []T, counting bool) {
	terms := termsOf(spans)
	p.terms += terms
	crowded := p.isCrowded(terms)
	if crowded {
		p.inChain.fill(p.right.width)
	}
	for i, s := range spans {
		if long, found := longAfter(spans, i); found {
			if p.Lower {
				// About so much of it will be used.
				const margin = 8
				n := float64(long.to-long.from) * float64(p.row) / float64(p.right.width)
				long.to = int32(min(float64(long.to), float64(long.from)+n+margin))
			}
			p.prefetchLong(long)
		}
		slots, val := p.right.slot[s.from:s.to], p.right.val[s.from:s.to]
		if !crowded {
			p.inChain.addAll(slots)
		}
		if factor := float64(factors[i]); counting {
			p.addCounting(factor, slots, val)
		} else {
			addScaled(p.chain, factor, slots, val)
		}
	}
}

// addCounting is addScaled that ends a cell's run at its RunLength-th term.
func (p *SparseProduct[T]) addCounting(factor float64, slots []int32, val []T) {
	chain, inCell := p.chain, p.inCell[:len(p.chain)]
	// No slot is above its column, so those after the row's number are above the diagonal.
	last := int32(math.MaxInt32)
	if p.Lower {
		last = int32(min(p.row, math.MaxInt32))
	}
	for e, v := range val[:len(slots)] {
		slot := slots[e]
		if slot > last {
			break
		}
		chain[slot] = math.FMA(factor, float64(v), chain[slot])
		if inCell[slot]++; inCell[slot] == 0 {
			p.total[slot].add(chain[slot])
			chain[slot] = 0
		}
	}
}

func termsOf(spans []span) (terms int) {
	for _, s := range spans {
		terms += int(s.to - s.from)
	}
	return terms
}

// The loop is slower where it has to share its registers.
//
//go:noinline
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
		if p.chain[slot] = 0; p.Symmetric {
			p.inCell[slot] = 0
		}
	}
	p.inRun, p.long = 0, true
}

// endRow emits the row that is in the accumulator, if any, after those before it.
func (p *SparseProduct[T]) endRow() error {
	if p.row == noRow {
		return nil
	}
	if err := p.flushBatch(); err != nil {
		return err
	}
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
	p.cells += len(slots)
	for len(slots) > 0 {
		col, val, err := p.out.room(min(len(slots), PieceEntries))
		if err != nil {
			return err
		}
		for e, slot := range slots[:len(col)] {
			col[e], val[e] = int64(slot), T(p.chain[slot])
			p.chain[slot] = 0
		}
		p.right.number(col)
		p.out.keep(p.row, len(col))
		slots = slots[len(col):]
	}
	p.row, p.inRun, p.long = noRow, 0, false
	return nil
}

// Finish emits the rest of the result.
func (p *SparseProduct[T]) Finish() error {
	if err := p.endRow(); err != nil {
		return err
	}
	if err := p.flushBatch(); err != nil {
		return err
	}
	return p.out.flush()
}

// Free gives the product's storage back.
func (p *SparseProduct[T]) Free() {
	p.batch.buffer.Free()
	p.chainBuf.Free()
	p.totalBuf.Free()
	p.slotsBuf.Free()
	p.inCellBuf.Free()
	p.inChain.buffer.Free()
	p.inTotal.buffer.Free()
	*p = SparseProduct[T]{Symmetric: p.Symmetric, Lower: p.Lower, Cut: p.Cut}
}
