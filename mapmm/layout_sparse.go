package mapmm

import (
	"sort"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/partition"
)

const (
	// taskEntries and taskTerms size a sparse task: a millisecond or a few.
	taskEntries = 1 << 18
	taskTerms   = 1 << 18
	// batchEntryBytes is what gathering holds for each entry of the left operand:
	// the entry, its row, and the place of the row that it meets.
	batchEntryBytes = 16 + 16 + blocks.WantedBytes
)

// idealMixedTile picks the tile of sparse × dense that is best if memory and
// threads are no object.
func (l *layout) idealMixedTile() {
	l.cols = evenly(l.n, longRead/l.size, colUnit)
	if l.broadcast == partition.Left && (l.right.ColMajor || l.right.inMemory) {
		// A narrow piece of the dense operand stays in cache while all entries pass it.
		l.cols = evenly(l.n, clamp(hotBytes/l.size/max(1, l.k), colUnit, l.cols), colUnit)
	}
	if (l.broadcast == partition.Left || !l.budget.fits(saturate.Mul(l.k, l.n, l.size))) && !l.picksRows() {
		// Each band of rows costs a pass over the dense operand.
		l.rows = evenly(l.m, 64*mib/l.size/l.cols, 1)
		return
	}
	bands := saturate.CeilDiv(max(1, l.left.Entries), taskEntries)
	l.rows = evenly(l.m, min(2*mib/l.size/l.cols, saturate.CeilDiv(l.m, bands)), 1)
}

// picksRows reports whether reading a row of the dense operand for each entry
// costs less than reading all of them.
func (l *layout) picksRows() bool {
	whole := saturate.Mul(l.k, l.n, l.size)
	return !l.right.inMemory && !l.right.ColMajor && saturate.Mul(max(1, l.left.Entries), longRead/2+saturate.Mul(l.n, l.size)) < whole
}

// mixedSteps derives the reads of a sparse × dense task from its tile.
func (l *layout) mixedSteps() {
	whole := saturate.Mul(l.k, l.n, l.size)
	l.PickRight = l.picksRows()
	free := l.right.inMemory && !l.right.ColMajor || l.PickRight
	l.ShareRight = l.rows < l.m && !free && !l.Scatter
	l.Depth, l.CacheBytes = clamp(l.k, 1, l.inner.LeafSize), 0
	tiles := int64(1 + blocks.MixedTiles)
	if l.inner.Leaves() > 1 {
		tiles += l.sumTiles()
	}
	l.threadBytes = saturate.Add(withSlack(saturate.Mul(l.rows, tiles*l.cols*l.size+blocks.MixedRowBytes)),
		reblock.BufferBytes, blocks.WorkspaceBytes, writeBytes)
	if l.ShareRight {
		l.CacheBytes = withSlack(whole)
	}
	if !free && (!l.ShareRight || !l.budget.fits(whole)) {
		l.Depth = min(l.Depth, l.inner.Align(l.readLimit/l.size/l.cols))
		l.threadBytes = saturate.Add(l.threadBytes, withSlack(l.Depth*l.cols*l.size))
	}
}

// planScatter lays out sparse × dense for a sparse operand that is stored by
// columns, unless sorting it is better. Each band of rows costs a pass over all
// entries, so there is one for each thread, and they must be few.
func (l *layout) planScatter(partitions int64) bool {
	const (
		// mostBands is about the passes that a sort costs.
		mostBands = 8
		// widestRow is where storing a row of the result for each entry costs what a sort does.
		widestRow = 128
		// cachedBytes is the largest result in which a cell is quick to reach at random.
		cachedBytes = 32 * mib
	)
	if !l.left.lateral || l.cut.Active || l.picksRows() || l.n > longRead/l.size ||
		l.m > l.k/4 && (l.n*l.size > widestRow || saturate.Mul(l.m, l.n, l.size) > cachedBytes) {
		return false
	}
	s, want := *l, max(l.threads, partitions)
	s.Scatter, s.readLimit, s.cols = true, pieceBytes, l.n
	// Leaves can be shared out at no such cost, if they are mostly full.
	parts := max(1, (l.k+l.inner.LeafSize/4)/l.inner.LeafSize)
	if parts > 1 && want > 1 {
		s.leaves = floorPowerOfTwo(parts / tasksPerThread / want)
	}
	for bands := saturate.CeilDiv(want, parts); bands <= mostBands; bands *= 2 {
		s.rows = saturate.CeilDiv(l.m, bands)
		if s.mixedSteps(); s.bytes() <= l.budget.Work {
			*l = s
			return true
		}
	}
	return false
}

// planSparse lays out sparse × sparse as bands of whole rows. The entries that
// a file declares may be wrong, so it gives limits, and tasks choose by the real count.
func (l *layout) planSparse(terms float64, partitions int64) {
	const fixed = reblock.BufferBytes + max(reblock.BufferBytes, spill.SlabBytes) + 2*mib
	work := l.budget.Work - 2*l.budget.queue()
	l.threads = clamp(work/2/fixed, 1, l.threads)
	work -= l.threads * fixed
	left, right := max(0, l.left.Entries), max(0, l.right.Entries)
	// rowEntries is about the terms that an entry of the left operand makes, but allows for many more entries.
	rowEntries := clamp(right/max(1, l.k), 1, 16)

	accumulator := func(entries int64) int64 { return blocks.TableWidth(entries, l.n) * blocks.SparseSlotBytes }
	shared := func(entries int64) int64 {
		return blocks.TableBytes(entries, l.k, l.n, l.valueType) + l.threads*accumulator(entries)
	}
	// All threads but one hold their task's result until it is its turn.
	waiting := func(entries int64) int64 {
		if l.cut.Active {
			return 0
		}
		return max(0, (l.threads-1)*gatherTask(entries)*(4+l.size)-l.budget.queue())
	}
	l.ShelfSlabs = clamp(work/l.threads/8/spill.SlabBytes, 1, spill.MostSlabs)
	gathered := func(entries int64) int64 {
		batch := saturate.CeilDiv(entries, rowEntries)*batchEntryBytes + (l.ShelfSlabs-1)*spill.SlabBytes
		return l.threads*(blocks.TableBytes(entries, 0, l.n, l.valueType)+accumulator(entries)+batch) + 2*waiting(entries)
	}
	most := func(bytes func(entries int64) int64) int64 {
		return int64(sort.Search(blocks.MaxTableEntries, func(n int) bool { return bytes(int64(n)+1) > work }))
	}
	l.SharedEntries, l.GatherEntries = most(shared), most(gathered)
	l.BatchEntries = saturate.CeilDiv(l.GatherEntries, rowEntries)

	var tasks int64
	if l.ShareRight = right <= l.SharedEntries; l.ShareRight {
		l.CacheBytes = shared(right) + 2*l.budget.queue()
		// A few rows may hold most of the terms, so threads get many tasks.
		tasks = max(saturate.Int(terms/taskTerms), left/taskEntries, min(16*(l.cores-1), left/256))
	} else {
		l.CacheBytes, l.extraQueue = work+2*l.budget.queue(), waiting(l.GatherEntries)
		// Each task goes over all of the right operand, so it should find enough there.
		each := min(gatherTask(l.GatherEntries), max(taskTerms, right/16))
		tasks = max(saturate.Int(terms)/each, left/gatherTask(l.BatchEntries))
	}
	l.rows = saturate.CeilDiv(l.m, clamp(max(tasks, partitions), 1, max(1, left)))
	l.cols, l.threadBytes = l.n, fixed
}

// gatherTask returns the entries of an average task, such that most tasks fit in some room.
func gatherTask(room int64) int64 { return max(1, room/4*3) }
