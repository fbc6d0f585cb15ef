package mapmm

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/saturate"
)

// A product that is cut has tasks of whole rows of the result, which they go through tile by tile.
// Only a top-k of few rows is shared out by columns.

// setAsideForCut takes the memory for what is kept out of the budget, and returns it.
func (l *layout) setAsideForCut() (share int64) {
	share = l.budget.Work / 8
	// Each thread must be able to rank one row.
	l.useAtMost(share / blocks.KeptBytes / (l.cut.TopK + 1))
	if l.method == SparseMethod && l.cut.TopK > 0 {
		// Its rows are ranked one at a time.
		share = min(share, saturate.Mul(l.threads, l.cut.TopK+1, blocks.KeptBytes))
	}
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

// splitFewRows gives the tasks of a top-k ranges of columns, if bands of rows would
// be too few for the cores, or would each cost a pass over a far larger B.
func (l *layout) splitFewRows(p *Plan) {
	const (
		// mostFinalists fit in the queue's memory, which they leave unused.
		mostFinalists = 1 << 16
		// A range has at least so many columns for each that it keeps, or else ranking takes the time.
		leastChoice = 64
	)
	if l.cut.TopK == 0 || p.Rows > tallest/2 || p.Rows > p.Cols/4 {
		return
	}
	ranges := max(1, min(l.wantedTasks(p.Partitions), mostFinalists/p.Rows/l.cut.TopK, p.Cols/leastChoice/l.cut.TopK))
	l.cutSpan = evenly(p.Cols, saturate.CeilDiv(p.Cols, ranges), colUnit)
	_, cols := l.resultAxes()
	*cols = min(*cols, l.cutSpan)
}

// splitsRows reports whether several tasks each find the best of a part of a row.
func (p *Plan) splitsRows() bool { return p.tiles.cutSpan < p.Cols }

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
