package mapmm

import (
	"cmp"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// Aggregation is how block products are added up.
type Aggregation string

// The aggregations.
const (
	// NoAggregation is for one inner block: each result block is one product.
	NoAggregation Aggregation = "none"
	// SingleBlock is for a result of one block, which all products are added to.
	SingleBlock Aggregation = "single-block"
	// MultiBlock adds the products by the key of their result block.
	MultiBlock Aggregation = "multi-block"
)

// Plan is how a product will be computed. It is a pure function of the shapes,
// the entries and the options.
type Plan struct {
	Job
	partition.Decision
	Aggregation Aggregation
	BlockSize   int64
	Tasks       int64
	// ThreadBytes is the memory that each running task holds beside Steps.CacheBytes.
	ThreadBytes int64
	// ProjectedMemory estimates the peak resident memory. It is within the cap.
	ProjectedMemory int64
	// ResultEntries is the cells of a dense result, or an estimate of a sparse one's entries.
	ResultEntries int64

	a, b    factor
	options Options
	// workers is the processes that share the tasks.
	workers int
	// start is the side and the partitions before repartition and flip.
	start partition.Decision
	tiles layout
	// rowCuts, if it is set, replaces even bands of rows.
	rowCuts []int64
	// chunk is the rows and columns that the tiles were aligned to, if any.
	chunk [2]int64
}

// factor is an operand as the planner sees it, transposed as it is multiplied.
type factor struct {
	formats.Info `msgpack:",noinline"`
	Reference    Reference
	// Reblocked says that it passes through scratch.
	Reblocked bool
	// Twin says that it is the transpose of the other operand.
	Twin bool
	// Gaps says that stored rows or columns do not follow each other directly.
	Gaps bool
	// inMemory says that its boxes are views, which holds in this process only.
	inMemory bool
	// lateral says that it is sparse, and needs no reblocking to be read across the
	// way that the kernels want it. That too holds in this process only.
	lateral bool
	// local says that this process runs the tasks.
	local bool
	// longestRow, if this process has looked, is the least that one of its rows is known to hold.
	longestRow int64
}

// hasAdjacentRows reports whether the cells of each row follow each other.
func (f factor) hasAdjacentRows() bool { return !f.ColMajor || (f.Rows == 1 && !f.Gaps) }

func (f factor) t() factor {
	f.Info = transposeInfo(f.Info)
	return f
}

// dotFrom is the least inner dimension at which vectorising along it pays.
const dotFrom = 32

// swaps reports whether the kernels compute the transposed product: they want a
// sparse operand on the left, and a vector on the right.
func swaps(a, b formats.Info) bool {
	if a.Sparse || b.Sparse {
		return !a.Sparse
	}
	return a.Rows == 1 && b.Cols > 1 && b.ColMajor
}

func newPlan(a, b factor, opts Options, workers int) (*Plan, error) {
	inner, err := conform(a.Info, b.Info)
	if err != nil {
		return nil, err
	}
	a.Cols, b.Rows = inner, inner
	p := &Plan{BlockSize: opts.BlockSize, a: a, b: b, options: opts, workers: workers}
	p.Job = Job{
		A: a.Reference, B: b.Reference, Rows: a.Rows, Inner: inner, Cols: b.Cols,
		Type: opts.resultType(a.Type, b.Type), Cut: opts.cut(b.Cols), Swapped: swaps(a.Info, b.Info),
	}
	if p.chooseOrder(); p.Cut.Active {
		// Nothing tells how many values reach a threshold, but its use is to keep few.
		const guessed = 64
		p.ResultEntries = min(p.ResultEntries, saturate.Mul(p.Rows, cmp.Or(p.Cut.TopK, guessed)))
	}
	p.Symmetric = b.Twin && p.Method == SparseMethod
	p.Mirrored = b.Twin && p.Method == DenseMethod && !p.Cut.Active && p.Rows == p.Cols && min(p.Rows, inner) >= mirrorFrom
	if err := p.chooseAggregation(); err != nil {
		return nil, err
	}
	p.chooseSide()
	p.tiles = newLayout(p)
	p.halveSparse()
	p.adoptLayout()
	return p, nil
}

func (p *Plan) adoptLayout() {
	p.Steps, p.Tasks, p.Threads = p.tiles.Steps, p.tiles.tasks(), int(p.tiles.threads)
	p.ThreadBytes = p.tiles.threadBytes
	p.projectMemory()
}

// factors returns the operands as the kernels see them.
func (p *Plan) factors() (left, right factor) {
	if p.Swapped {
		return p.b.t(), p.a.t()
	}
	return p.a, p.b
}

// chooseOrder fixes the order of the additions. It may look at nothing but the
// operands and the block size.
func (p *Plan) chooseOrder() {
	left, right := p.factors()
	p.Method, p.LeafSize = DenseMethod, p.BlockSize
	p.ResultEntries = saturate.Mul(p.Rows, p.Cols)
	switch {
	case right.Sparse:
		p.Method, p.LeafSize = SparseMethod, blocks.MaxDimension
		cells := float64(p.Rows) * float64(p.Cols)
		p.ResultEntries = saturate.Int(-cells * math.Expm1(-p.terms()/max(1, cells)))
		// In a Gram matrix, each pair of a row's entries makes one.
		p.ResultEntries = max(p.ResultEntries, saturate.Mul(right.longestRow, right.longestRow))
	case left.Sparse:
		// Leaves let threads share a long inner dimension, but each costs a pass over
		// the result: with more rows than a leaf is long, that outweighs the data.
		if p.Method, p.LeafSize = MixedMethod, p.BlockSize*p.BlockSize; left.Rows > p.LeafSize {
			p.LeafSize = blocks.MaxDimension
		}
	case right.Cols == 1 && p.Inner >= dotFrom && left.hasAdjacentRows() && right.t().hasAdjacentRows():
		p.Method = DotMethod
	}
}

// terms estimates the multiply-adds, as if entries were spread evenly.
func (p *Plan) terms() float64 {
	entries := func(f factor) float64 {
		if f.Sparse {
			return float64(max(0, f.Entries))
		}
		return float64(f.Rows) * float64(f.Cols)
	}
	if p.IsOnePass() {
		return 2 * entries(p.a) * float64(p.Cols)
	}
	return entries(p.a) * entries(p.b) / float64(max(1, p.Inner))
}

// Work estimates the cost of the product in flops, moving its bytes included.
func (p *Plan) Work() float64 {
	return 2*p.terms() + flopsPerByte*(float64(p.OperandBytes(partition.Left))+float64(p.OperandBytes(partition.Right))+float64(p.ResultBytes()))
}

func (p *Plan) chooseAggregation() error {
	switch {
	case p.Inner <= p.BlockSize:
		p.Aggregation = NoAggregation
	case max(p.Rows, p.Cols) <= p.BlockSize:
		p.Aggregation = SingleBlock
	default:
		p.Aggregation = MultiBlock
	}
	if in := p.options.Instruction; in != nil {
		if err := in.check(p); err != nil {
			return err
		}
		p.Aggregation = in.Aggregation
	}
	return nil
}

// OperandBytes estimates the size in memory of the operand on one side.
func (p *Plan) OperandBytes(side partition.Side) int64 {
	if side == partition.Left {
		return storedBytes(p.a.Info, p.Type)
	}
	return storedBytes(p.b.Info, p.Type)
}

// ResultBytes estimates the size of the result in memory.
func (p *Plan) ResultBytes() int64 {
	if p.HasSparseResult() {
		return sparseBytes(p.ResultEntries, p.Type)
	}
	return partition.DenseBytes(p.Rows, p.Cols, p.BlockSize, p.Type.Size())
}

// Bytes estimates all that the product reads and writes.
func (p *Plan) Bytes() int64 {
	return saturate.Add(p.OperandBytes(partition.Left), p.OperandBytes(partition.Right), p.ResultBytes())
}

// fits reports whether an operand of this size can be held whole beside the tasks.
func (b budget) fits(bytes int64) bool { return bytes <= b.Work/3*2 }

func (p *Plan) chooseSide() {
	opts := p.options
	switch {
	case opts.Broadcast != "":
		p.start.Side = opts.Broadcast
	case opts.Instruction != nil:
		p.start.Side = opts.Instruction.Side
	case !p.Cut.Active && p.OperandBytes(partition.Left) < p.OperandBytes(partition.Right):
		p.start.Side = partition.Left
	default:
		p.start.Side = partition.Right
	}
	streamed := p.OperandBytes(p.start.Side.Other())
	if p.start.Partitions = opts.Partitions; opts.Partitions == 0 {
		p.start.Partitions = max(1, saturate.CeilDiv(streamed, partition.Target))
	}
	p.Decision = partition.Decide(partition.Product{
		Rows: p.Rows, Inner: p.Inner, Cols: p.Cols, BlockSize: p.BlockSize, OutputBytes: p.ResultBytes(),
		Side: p.start.Side, Partitions: p.start.Partitions,
		MayFlip: opts.Broadcast == "" && !p.Cut.Active && divide(opts.Memory).fits(streamed),
	})
}

func (p *Plan) projectMemory() {
	b := divide(p.options.Memory)
	var reblocked int64
	for _, f := range []factor{p.a, p.b} {
		if f.Reblocked && (!f.lateral || !p.Steps.Scatter) {
			reblocked = saturate.Add(reblocked, storedBytes(f.Info, p.Type))
		}
	}
	waiting := p.tiles.waitingBytes()
	if p.HasSparseResult() {
		waiting = p.ResultBytes() / 2
	}
	// While it is sorted, an entry takes about twice its size, in scratch and in work.
	sorting := saturate.Mul(2, reblocked)
	p.ProjectedMemory = memory.RuntimeBytes +
		min(b.Scratch, saturate.Add(sorting, waiting)) +
		min(b.Work, max(sorting, p.tiles.bytes()))
}

// Task returns task number i, from 0 to Tasks-1. The tasks of one tile follow
// each other, so that its sum is soon complete.
func (p *Plan) Task(i int64) Task {
	l := &p.tiles
	grid, leaves := l.grid(), blocks.Range{To: p.inner().Leaves()}
	_, across := grid.Dims()
	tile, part := i/l.innerParts(), i%l.innerParts()
	box := p.kernelBox(grid.Tile(tile/across, tile%across))
	if p.rowCuts != nil {
		last := int64(len(p.rowCuts) - 1)
		box.Rows = blocks.Range{From: p.rowCuts[min(i, last)], To: p.rowCuts[min(i+1, last)]}
	}
	return Task{Index: i, Rows: box.Rows, Cols: box.Cols, Leaves: leaves.Step(l.leaves, part)}
}

// TasksPerTile returns the number of adjacent tasks whose partial sums make one tile.
func (p *Plan) TasksPerTile() int64 { return p.tiles.innerParts() }

// Reads returns the cells of an operand, as it is multiplied, that a task needs.
func (p *Plan) Reads(t Task, side partition.Side) blocks.Box {
	inner := p.inner().Indices(t.Leaves)
	switch {
	case p.IsOnePass():
		first := Plan{Job: p.firstJob()}
		return first.Reads(Task{Rows: inner, Cols: t.Cols, Leaves: blocks.Range{To: first.inner().Leaves()}}, side)
	case side == partition.Left:
		return blocks.Box{Rows: t.Rows, Cols: inner}
	}
	return blocks.Box{Rows: inner, Cols: t.Cols}
}

// Uses returns the number of tasks that need each cell of an operand.
func (p *Plan) Uses(side partition.Side) int64 {
	if p.IsOnePass() && side == partition.Right {
		return p.Tasks
	}
	down, across := p.tiles.grid().Dims()
	if (side == partition.Left) != p.Swapped {
		return across
	}
	return down
}

// WithRowCuts returns a plan of sparse × sparse with its bands of rows cut where
// the entries are: at fewer than Tasks ascending rows.
func (p *Plan) WithRowCuts(cuts []int64) *Plan {
	cut := *p
	cut.rowCuts = bounded(cuts, p.Rows)
	return &cut
}

// bounded returns the cuts between 0 and end.
func bounded(cuts []int64, end int64) []int64 { return append(append([]int64{0}, cuts...), end) }

// Header describes the result.
func (p *Plan) Header() formats.Header {
	h := formats.Header{Rows: p.Rows, Cols: p.Cols, Type: p.Type, Sparse: p.HasSparseResult(), Pairs: p.Cut.Active}
	h.Vector = !h.Pairs && (p.a.Vector || p.b.Vector)
	if p.BlockSize != DefaultBlockSize {
		h.BlockSize = p.BlockSize
	}
	if in := p.options.Instruction; in != nil {
		h.EmptyBlocks = new(in.OutputEmpty)
	}
	return h
}
