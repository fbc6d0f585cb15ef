package mapmm

import (
	"math/bits"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

const (
	// rowUnit and colUnit are multiples of every kernel's tile.
	rowUnit = 24
	colUnit = 64
	// threadWork is the least work, in flops, that is worth a thread.
	threadWork = 4e6
	// flopsPerByte is about what a core computes while it moves one byte.
	flopsPerByte = 6
	// tasksPerThread evens out threads that run at different speeds.
	tasksPerThread = 4
	// leastSide is where tiles stop shrinking for memory, and threads start to.
	leastSide = 96
)

// layout cuts a product into tasks for cores and memory. It sees the product as
// the kernels do: left is m × k, and right is k × n.
type layout struct {
	Steps
	method            Method
	left, right       factor
	m, k, n           int64
	inner             blocks.Inner
	valueType         blocks.Type
	size              int64
	broadcast         partition.Side
	budget            budget
	cut               blocks.Cut
	swapped, mirrored bool

	// threads is those of one process, and cores those of all.
	threads, cores, workers int64
	// rows, cols and leaves are the extent of a task.
	rows, cols, leaves int64
	// cutSpan is the columns of the result that a task goes through, if it is cut.
	cutSpan int64
	// readLimit caps the bytes of one read.
	readLimit int64
	// threadBytes is the most that one thread holds.
	threadBytes int64
	// extraQueue is the part of CacheBytes that lets more of a sparse result wait its turn.
	extraQueue int64
}

func newLayout(p *Plan) layout {
	l := layout{workers: int64(p.workers), method: p.Method, inner: p.inner(), valueType: p.Type, size: p.Type.Size(), broadcast: p.Side, budget: divide(p.options.Memory)}
	l.cut, l.swapped, l.mirrored = p.Cut, p.Swapped, p.Mirrored
	if l.left, l.right = p.factors(); p.Swapped {
		l.broadcast = p.Side.Other()
	}
	l.m, l.k, l.n, l.leaves = l.left.Rows, p.Inner, l.right.Cols, l.inner.Leaves()
	work := p.Work()
	l.threads = clamp(saturate.Int(work/threadWork), 1, int64(p.options.Threads))
	l.cores = clamp(saturate.Int(work/threadWork), 1, int64(p.options.Threads)*int64(p.workers))
	if l.cutSpan = max(1, p.Cols); l.m == 0 || l.n == 0 {
		l.rows, l.cols, l.threads = 1, 1, 1
		return l
	}
	var forCut int64
	if l.cut.Active {
		forCut = l.setAsideForCut()
	}
	switch p.Method {
	case SparseMethod:
		l.planSparse(p.terms(), p.Partitions)
	case MixedMethod:
		if !l.planScatter(p.options.Partitions) {
			l.idealMixedTile()
			l.splitFewRows(p)
			l.fit(p.Partitions, l.mixedSteps)
		}
	default:
		if l.idealDenseTile(); l.cut.Active {
			l.idealCutTile()
		}
		l.splitFewRows(p)
		l.fit(p.Partitions, l.denseSteps)
	}
	if l.threads = min(l.threads, l.tasks()); l.cut.Active {
		l.accountCut(forCut, p.Cols)
	}
	return l
}

// grid returns the boxes of the tasks.
func (l *layout) grid() blocks.Grid {
	grid := blocks.Grid{Box: blocks.Whole(l.m, l.n), TileRows: l.rows, TileCols: l.cols}
	switch {
	case l.cut.Active && l.swapped:
		grid.TileRows = l.cutSpan
	case l.cut.Active:
		grid.TileCols = l.cutSpan
	}
	return grid
}

func (l *layout) tileCount() int64 { return saturate.Mul(l.grid().Dims()) }

func (l *layout) innerParts() int64 { return saturate.CeilDiv(l.inner.Leaves(), l.leaves) }

func (l *layout) tasks() int64 { return saturate.Mul(l.tileCount(), l.innerParts()) }

// bytes returns the memory of the broadcast and of all threads.
func (l *layout) bytes() int64 {
	return saturate.Add(l.CacheBytes, saturate.Mul(l.threads, l.threadBytes))
}

// waitingBytes estimates the partial sums that wait for their siblings.
func (l *layout) waitingBytes() int64 {
	if l.innerParts() == 1 {
		return 0
	}
	return saturate.Mul(l.threads, blocks.SumTiles(l.innerParts()), l.rows, l.cols, l.size)
}

// fit spreads the ideal tile over the threads, and then shrinks reads, tiles and
// at last threads until all fits in memory. steps derives Steps and threadBytes.
func (l *layout) fit(partitions int64, steps func()) {
	// A tile is better wide than square, since a file is read faster in long runs.
	const widest = 2
	l.readLimit = 32 * mib
	steps()
	l.limitThreads()
	for l.spread(partitions); ; {
		switch {
		case l.fitsWith(steps):
			return
		case l.readLimit > max(256*kib, saturate.Mul(l.rows, l.cols, l.size)):
			l.readLimit /= 2
		case l.cols > leastSide && (l.cols >= widest*l.rows || l.rows <= leastSide):
			l.cols = evenly(l.n, l.cols/8*7, colUnit)
		case l.rows > leastSide:
			l.rows = evenly(l.m, l.rows/8*7, rowUnit)
		case l.threads > 1:
			l.threads = clamp((l.budget.Work-l.CacheBytes)/l.threadBytes, 1, l.threads-1)
		default:
			return
		}
	}
}

// fitsWith derives the steps, and reports whether all then fits in memory.
func (l *layout) fitsWith(steps func()) bool {
	// A broadcast that cannot be whole keeps what the tasks leave over.
	if steps(); !l.budget.fits(l.CacheBytes) {
		l.CacheBytes = l.budget.Work - min(l.budget.Work, saturate.Mul(l.threads, l.threadBytes))
	}
	return l.bytes() <= l.budget.Work
}

// limitThreads keeps what threads hold whatever their tiles from taking the tiles' room.
func (l *layout) limitThreads() {
	fixed := int64(blocks.WorkspaceBytes + writeBytes)
	if l.method == MixedMethod {
		fixed += reblock.BufferBytes
	}
	// Without the whole broadcast in memory, each tile costs a pass over it.
	room, each := l.budget.Work, 2*fixed
	if l.CacheBytes > 0 && l.budget.fits(l.CacheBytes) {
		room, each = room-l.CacheBytes, fixed+mib
	}
	l.useAtMost(room / each)
}

// useAtMost limits the threads of each process, but leaves one.
func (l *layout) useAtMost(threads int64) {
	if most := max(1, threads); most < l.threads {
		l.threads, l.cores = most, max(1, l.cores*most/l.threads)
	}
}

// longInner reports whether it is the inner dimension that is best cut. It has to
// be by far the longest, so that cutting rows or columns would read the other
// operand again for each task. That is cheap, though, if the other is far smaller,
// and then it is better not to break up rows that are stored in one piece.
func (l *layout) longInner() bool {
	long, short, innerIsFast := l.m, l.n, !l.left.ColMajor
	if l.m < l.n {
		long, short, innerIsFast = l.n, l.m, l.right.ColMajor
	}
	sharesWell := l.method != MixedMethod && innerIsFast && long/l.cores/16 >= max(2, short)
	return l.k/4 >= long && !sharesWell && !l.cut.Active
}

func (l *layout) wantedTasks(partitions int64) int64 {
	if l.cores == 1 {
		return partitions
	}
	return max(partitions, tasksPerThread*l.cores)
}

// spread makes enough tasks for the threads and the partitions.
func (l *layout) spread(partitions int64) {
	want := l.wantedTasks(partitions)
	if tiles := l.tileCount(); tiles < want && l.longInner() {
		parts := saturate.CeilDiv(saturate.Mul(2, want), tiles)
		l.leaves = floorPowerOfTwo(l.leaves / parts)
	}
	tile, extent, unit := &l.rows, l.m, int64(rowUnit)
	byCols := (l.broadcast == partition.Left && l.n >= l.m/4) || l.m < l.n/4
	if l.cut.Active {
		byCols = l.swapped
	}
	if byCols {
		tile, extent, unit = &l.cols, l.n, colUnit
	}
	parts := saturate.CeilDiv(extent, *tile)
	others := l.tasks() / parts
	// Small tiles waste the kernel's packing, so they are made only where a
	// thread or a partition would else have no task.
	least := int64(512)
	if l.mirrored {
		least /= 4 // Its tasks are uneven.
	}
	more := max(parts, saturate.CeilDiv(max(partitions, l.cores), others), min(saturate.CeilDiv(want, others), extent/least))
	for tries := l.cores; l.innerParts() == 1 && more*others < 4*want && more*others%l.cores != 0 && tries > 0; tries-- {
		more++
	}
	if more > parts {
		*tile = evenly(extent, saturate.CeilDiv(extent, more), unit)
	}
}

// evenly returns the length that cuts extent into the fewest equal parts of at
// most limit, in whole units if that makes no more parts.
func evenly(extent, limit, unit int64) int64 {
	parts := saturate.CeilDiv(extent, max(1, limit))
	length := saturate.CeilDiv(extent, parts)
	if whole := roundUp(length, unit); whole < extent && saturate.CeilDiv(extent, whole) == parts && whole-length <= length/8 {
		return whole
	}
	return length
}

// withSlack returns the most memory that buffers of so many bytes take.
func withSlack(bytes int64) int64 { return saturate.Add(bytes, bytes/memory.Slack) }

func floorPowerOfTwo(n int64) int64 { return 1 << (bits.Len64(uint64(max(1, n))) - 1) }

func roundUp(n, unit int64) int64 { return saturate.Mul(saturate.CeilDiv(n, unit), unit) }

func clamp(x, low, high int64) int64 { return max(low, min(x, high)) }
