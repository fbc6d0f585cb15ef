package blocks

import "math/bits"

// MixedProduct is a tile of sparse × dense in progress; dense × sparse is its
// transpose. It is fed the inner dimension in ascending steps, each inside one leaf.
//
// A cell is a chain of multiply-adds over its row's stored entries. After every
// RunLength entries the chain is added, with compensation, to the row's total
// and starts again, so short rows pay nothing for stability.
type MixedProduct[T Float] struct {
	product[T]
	firstRow int64
	// inRun counts each row's entries in its current run.
	inRun []uint16
	// long lists the rows that have a total, and isLong marks them.
	long   []int
	isLong []bool
	totals node[T]
	// loose is where AddColumns lists entries.
	loose *looseEntries[T]
}

const looseLen = 1 << 10

// looseEntries is entries in any order of rows, with indices into a tile and a piece.
type looseEntries[T Float] struct {
	row, col [looseLen]int64
	val      [looseLen]T
}

// MixedRowBytes is what a MixedProduct needs for each row, besides MixedTiles.
const MixedRowBytes = 2 + 8 + 1

// MixedTiles is how many tiles of storage a MixedProduct borrows for long rows.
const MixedTiles = 2

// Start begins a product whose result is the row-major dst, from firstRow on.
func (p *MixedProduct[T]) Start(w *Workspace[T], dst Dense[T], firstRow int64, inner Inner) {
	p.start(w, dst, inner)
	p.firstRow, p.long, p.totals = firstRow, p.long[:0], node[T]{}
	p.inRun = append(p.inRun[:0], make([]uint16, dst.Rows)...)
	p.isLong = append(p.isLong[:0], make([]bool, dst.Rows)...)
}

// Add multiplies entries of a by the row-major b, whose rows are the inner
// indices from k on. The entries lie in the tile's rows and in b's.
func (p *MixedProduct[T]) Add(a *Sparse[T], k int64, b Dense[T]) {
	tile := p.openCleared()
	multiply := func(rows, ptr []int64) {
		if len(rows) > 0 {
			p.kernels.SparseRows(tile.matrix(), rows, p.firstRow, ptr, a.Col, k, a.Val, b.matrix())
		}
	}
	for r := 0; r < len(a.Row); r++ {
		short := extendRuns(p.inRun, a.Row[r:], a.Ptr[r:], p.firstRow)
		multiply(a.Row[r:r+short], a.Ptr[r:r+short+1])
		if r += short; r == len(a.Row) {
			return
		}
		i := int(a.Row[r] - p.firstRow)
		for from, to := a.Ptr[r], a.Ptr[r+1]; from < to; {
			if p.inRun[i] == RunLength {
				p.endRun(tile, i)
			}
			n := min(to-from, RunLength-int64(p.inRun[i]))
			multiply(a.Row[r:r+1], []int64{from, from + n})
			from, p.inRun[i] = from+n, p.inRun[i]+uint16(n)
		}
	}
}

// extendRuns counts rows' entries into their runs, and returns how many rows do so before one overflows its run.
//
//go:noinline
func extendRuns(inRun []uint16, rows, ptr []int64, firstRow int64) int {
	from, ends := ptr[0], ptr[1:][:len(rows)]
	for r, row := range rows {
		count := &inRun[row-firstRow]
		n := int64(*count) + ends[r] - from
		if n > RunLength {
			return r
		}
		*count, from = uint16(n), ends[r]
	}
	return len(rows)
}

// AddColumns is Add for entries of the transpose of a, and ignores those outside
// the tile's rows. Each cell still gets its terms in ascending order.
func (p *MixedProduct[T]) AddColumns(transposed *Sparse[T], k int64, b Dense[T]) {
	if p.loose == nil {
		p.loose = new(looseEntries[T])
	}
	tile, n := p.openCleared(), 0
	for r, col := range transposed.Row {
		for row, val := transposed.Entries(r); len(row) > 0; {
			step := min(len(row), looseLen-n)
			n = p.loose.list(n, row[:step], p.firstRow, uint64(tile.Rows), col-k, val)
			if row, val = row[step:], val[step:]; n > looseLen/2 {
				p.addLoose(tile, n, b)
				n = 0
			}
		}
	}
	p.addLoose(tile, n, b)
}

// list puts the entries of a column that lie in some rows after the first n, and
// returns the new count. Which do cannot be predicted, so it takes no branch.
func (l *looseEntries[T]) list(n int, row []int64, firstRow int64, rows uint64, col int64, val []T) int {
	for e, v := range val[:len(row)] {
		at, i := uint(n)%looseLen, row[e]-firstRow
		l.row[at], l.col[at], l.val[at] = i, col, v
		_, inside := bits.Sub64(uint64(i), rows, 0)
		n += int(inside)
	}
	return n
}

func (p *MixedProduct[T]) addLoose(tile Dense[T], n int, b Dense[T]) {
	l, inRun, from := p.loose, p.inRun, 0
	multiply := func(from, to int) {
		p.kernels.Scatter(tile.matrix(), l.row[from:to], l.col[from:to], l.val[from:to], b.matrix())
	}
	for e, i := range l.row[:n] {
		if inRun[i] == RunLength {
			multiply(from, e)
			p.endRun(tile, int(i))
			from = e
		}
		inRun[i]++
	}
	multiply(from, n)
}

func (p *MixedProduct[T]) openCleared() Dense[T] {
	tile, started := p.open()
	if !started {
		tile.Clear()
	}
	return tile
}

func (p *MixedProduct[T]) total(i int) Partial[T] {
	from, to := i*p.dst.Cols, (i+1)*p.dst.Cols
	return Partial[T]{p.totals.sum.data[from:to], p.totals.correction.data[from:to]}
}

// endRun moves the chain of row i to its total.
func (p *MixedProduct[T]) endRun(tile Dense[T], i int) {
	if p.totals.sum == nil {
		p.totals = node[T]{sum: p.borrow(p.cells()), correction: p.borrow(p.cells())}
	}
	total, chain := p.total(i), tile.Row(i)
	if p.isLong[i] {
		p.kernels.Merge(total.Sum, total.Correction, chain, nil, false)
	} else {
		p.isLong[i], p.long = true, append(p.long, i)
		copy(total.Sum, chain)
		clear(total.Correction)
	}
	clear(chain)
	p.inRun[i] = 0
}

// Advance says that every entry before inner index k has been added.
func (p *MixedProduct[T]) Advance(k int64) {
	if !p.endsLeaf(k) {
		return
	}
	if len(p.long) > 0 {
		p.settleLongRows()
	}
	clear(p.inRun)
	p.closeLeaf()
}

// settleLongRows puts the totals of the long rows in the leaf.
func (p *MixedProduct[T]) settleLongRows() {
	tile, _ := p.open()
	if !p.direct {
		p.leaf.correction = p.borrow(p.cells())
		clear(p.leaf.correction.data)
	}
	for _, i := range p.long {
		p.endRun(tile, i)
		if total := p.total(i); p.direct {
			p.kernels.Resolve(tile.Row(i), total.Sum, total.Correction)
		} else {
			copy(tile.Row(i), total.Sum)
			copy(p.leaf.correction.data[i*tile.Cols:], total.Correction)
		}
		p.isLong[i] = false
	}
	p.release(p.totals)
	p.long, p.totals = p.long[:0], node[T]{}
}
