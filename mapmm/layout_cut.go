package mapmm

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/saturate"
)

// A product that is cut has tasks of whole rows of the result, which they go through tile by tile.

// setAsideForCut takes the memory for what is kept out of the budget, and returns it.
func (l *layout) setAsideForCut() (share int64) {
	share = l.budget.Work / 8
	l.budget.Work -= share + 2*l.budget.queue()
	return share
}

// idealCutTile narrows a dense tile of many columns, so that it is still in cache
// when it is looked through, and makes it tall enough to repay a pass over B.
func (l *layout) idealCutTile() {
	cols := longRead / 2 / l.size
	if !l.right.ColMajor && !l.right.inMemory && !l.budget.fits(saturate.Mul(l.k, l.n, l.size)) {
		cols *= 2
	}
	if l.n > cols {
		l.rows, l.cols = evenly(l.m, tallest/2, rowUnit), evenly(l.n, cols, colUnit)
	}
}

// resultAxes returns the tile's extents along the result's rows and columns.
func (l *layout) resultAxes() (rows, cols *int64) {
	if l.swapped {
		return &l.cols, &l.rows
	}
	return &l.rows, &l.cols
}

// accountCut gives each thread its part of the share, of which a top-k may need less.
func (l *layout) accountCut(share, resultCols int64) {
	rows, cols := l.resultAxes()
	l.CutCols, l.KeptEntries = *cols, share/l.threads/blocks.KeptBytes
	// Past this many values above a threshold, writing them is what takes the time.
	const plenty = 1 << 21
	needed := min(saturate.Mul(2, saturate.Add(saturate.Mul(l.m, l.n), 4)), max(plenty, saturate.Mul(2, resultCols)))
	if l.cut.TopK > 0 {
		needed = saturate.Mul(*rows, l.cut.TopK+1)
	}
	l.KeptEntries = min(l.KeptEntries, needed)
	l.threadBytes += l.KeptEntries * blocks.KeptBytes
}
