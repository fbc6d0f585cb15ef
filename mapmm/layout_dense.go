package mapmm

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

const (
	// hotBytes is a read that is still in the second-level cache when the kernel comes to it.
	hotBytes = 384 * kib
	// longRead is the least run of adjacent bytes that makes a system call cheap.
	longRead = 16 * kib
	// pieceBytes is the size of a broadcast piece: one huge page.
	pieceBytes = 2 * mib
	// tallest is the height at which streaming the right operand costs nothing beside the multiply.
	tallest = 42 * rowUnit
)

// runLength returns the adjacent cells to read from each of so many rows or columns.
// Longer runs save system calls, until together they fall out of the caches.
func (l *layout) runLength(lines int64) int64 {
	return clamp(2*pieceBytes/max(1, lines), longRead, 4*longRead) / l.size
}

// leastBand returns the rows that must share one pass over the right operand.
func (l *layout) leastBand() int64 {
	rows := min(l.k/2, saturate.Mul(4, l.n))
	if l.broadcast == partition.Left {
		rows = saturate.Mul(16, l.k)
	}
	if l.left.ColMajor && !l.left.inMemory {
		return roundUp(l.runLength(min(l.k, blocks.RunLength)), rowUnit)
	}
	return roundUp(clamp(rows, 1, tallest), rowUnit)
}

// idealDenseTile picks the tile that is best if memory and threads are no object.
func (l *layout) idealDenseTile() {
	// Each part of a long inner dimension costs some passes over its sums, which should stay in the last cache.
	if l.longInner() && min(l.m, l.n) > tallest && saturate.Mul(l.m, l.n, l.size) > 16*mib {
		l.rows, l.cols = evenly(l.m, tallest, rowUnit), evenly(l.n, tallest, rowUnit)
		return
	}
	// A tile that is quick to compute should still be in cache when it is written.
	cells := clamp(saturate.Mul(l.k, 16*kib), 2*mib, 16*mib) / l.size
	band := min(l.m, l.leastBand())
	// Whole rows are worth a larger tile: they are written in one piece.
	if l.cols = l.n; l.n > 2*cells/band {
		l.cols = evenly(l.n, max(cells/band, 2*longRead/l.size), colUnit)
	}
	rows := cells / l.cols
	if !l.longInner() {
		rows = min(rows, 32*mib/l.size/max(1, l.k))
	}
	l.rows = evenly(l.m, max(band, rows), rowUnit)
}

// denseSteps derives the reads of a dense task from its tile.
func (l *layout) denseSteps() {
	split := l.innerParts() > 1
	taskInner := max(1, l.inner.Indices(blocks.Range{To: l.leaves}).Len())
	thin := saturate.Mul(l.k, l.cols, l.size) <= mib

	// Packing once pays only if several bands use the piece, and it stays meanwhile.
	band := l.leastBand()
	if thin {
		band = max(hotBytes/l.size/taskInner/rowUnit*rowUnit, rowUnit)
		if l.left.ColMajor {
			band = max(band, l.leastBand())
		}
	}
	uses := saturate.CeilDiv(l.m, min(band, l.rows))
	if split {
		uses = saturate.CeilDiv(l.m, l.rows)
	}
	// Fresh memory for a large operand costs each worker as much as a few passes over it.
	if saturate.Mul(l.k, l.n, l.size) > 64*mib && uses <= 4*l.workers && l.method == DenseMethod && !l.right.Reblocked {
		uses = 1
	}
	l.ShareRight = l.broadcast == partition.Right && uses > 1 && (!l.right.inMemory || (uses > 4 && l.method == DenseMethod)) &&
		l.budget.fits(saturate.Mul(l.k, l.n, l.size))
	l.ShareLeft = l.broadcast == partition.Left && l.cols < l.n && !l.left.inMemory
	if l.Band = l.rows; l.ShareRight && !split && (!l.cut.Active || l.cols == l.n) {
		l.Band = min(band, l.rows)
	}

	// Narrow strips keep the stable sum's tiles in cache.
	l.Strip = max(2*kib, pieceBytes/min(taskInner, l.inner.LeafSize)) / l.size / colUnit * colUnit
	rightRead := int64(pieceBytes)
	if !l.ShareRight && !l.right.inMemory {
		if rightRead = hotBytes; !l.right.ColMajor {
			l.Strip = max(l.Strip, l.runLength(min(taskInner, blocks.RunLength)))
		}
	}
	if split || l.cols < l.Strip*3/2 {
		l.Strip = l.cols
	}

	// With several strips, one slab of the whole inner range lets each strip finish in turn.
	leftRead := l.readLimit
	if l.Strip == l.cols && !l.ShareLeft {
		leftRead = min(leftRead, hotBytes)
	}
	l.Slab = l.readLength(leftRead, l.Band, l.left, !l.left.ColMajor)
	l.Depth = min(l.Slab, l.readLength(min(rightRead, l.readLimit), l.Strip, l.right, l.right.ColMajor))
	if l.left.inMemory {
		l.Slab = l.inner.Align(l.k)
		l.Depth = l.readLength(min(rightRead, l.readLimit), l.Strip, l.right, l.right.ColMajor)
	}
	l.accountDense(taskInner)
}

// readLength returns the inner indices of one read that is width wide and
// about so many bytes, but long enough to be cheap if the inner index is the fast one.
func (l *layout) readLength(bytes, width int64, of factor, innerIsFast bool) int64 {
	length := bytes / l.size / width
	switch most := l.readLimit / width / l.size; {
	case of.inMemory:
		length = max(length, min(longRead/l.size, most))
	case innerIsFast:
		if length = max(length, min(l.runLength(width), most)); l.k <= min(length*3/2, most) {
			length = l.k
		}
	}
	return l.inner.Align(length)
}

func (l *layout) accountDense(taskInner int64) {
	cells := saturate.Mul(l.rows, l.cols)
	if !l.left.inMemory {
		cells = saturate.Add(cells, saturate.Mul(l.Band, min(l.Slab, taskInner)))
	}
	piece := saturate.Mul(min(l.Depth, taskInner), l.packedWidth(l.Strip))
	if !l.right.inMemory {
		cells = saturate.Add(cells, piece)
	}
	if l.inner.Leaves() > 1 {
		width := l.cols
		if l.Slab >= taskInner {
			width = l.Strip
		}
		cells = saturate.Add(cells, saturate.Mul(l.sumTiles(), l.Band, width))
	}
	switch l.CacheBytes = 0; {
	case l.ShareLeft:
		l.CacheBytes = saturate.Mul(l.m, l.k, l.size)
	case l.ShareRight:
		strips := saturate.Mul(saturate.CeilDiv(l.n, l.cols), saturate.CeilDiv(l.cols, l.Strip))
		l.CacheBytes = saturate.Mul(l.k, saturate.Add(l.packedWidth(l.n), saturate.Mul(strips-1, 64/l.size)), l.size)
		cells = saturate.Add(cells, piece)
	}
	l.CacheBytes = withSlack(l.CacheBytes)
	l.threadBytes = saturate.Add(withSlack(saturate.Mul(cells, l.size)), blocks.WorkspaceBytes, writeBytes)
}

// packedWidth returns the columns that a packed piece takes: whole cache lines.
func (l *layout) packedWidth(cols int64) int64 {
	if l.method == DotMethod {
		return cols
	}
	return roundUp(cols, 64/l.size)
}

// sumTiles returns the tiles of storage that a task's stable sum needs, with
// those for merging its partial with others.
func (l *layout) sumTiles() int64 {
	if l.innerParts() > 1 {
		return blocks.SumTiles(l.leaves) + mergeTiles
	}
	return blocks.SumTiles(l.leaves)
}
