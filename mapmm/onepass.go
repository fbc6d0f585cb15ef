package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// Aᵀ × (A × B) needs only one pass over A. Its tasks are those of the second product, each
// the whole result over some leaves, and its right operand is computed as it is read: a band
// of A × B, from the band of A that the task holds. Each product adds in its own order, so
// the bits are those of the two made one after the other.

// FirstProduct is how a job of one pass computes A × B.
type FirstProduct struct {
	Method          Method
	Inner, LeafSize int64
}

// IsOnePass reports whether the job is Aᵀ × (A × B). Its shape and its method are then those of the second product.
func (j *Job) IsOnePass() bool { return j.First.Method != "" }

// firstJob returns the job that multiplies A by B.
func (j *Job) firstJob() Job {
	if !j.IsOnePass() {
		return *j
	}
	first := Job{A: j.A, B: j.B, Rows: j.Inner, Inner: j.First.Inner, Cols: j.Cols, Type: j.Type, Method: j.First.Method, LeafSize: j.First.LeafSize}
	first.Threads, first.Steps = 1, Steps{Band: j.Steps.Slab, Slab: first.Inner, Depth: first.Inner, Strip: j.Cols, ShareRight: true}
	if first.Method == MixedMethod {
		first.Steps.Depth = min(first.Inner, first.LeafSize)
	}
	return first
}

const (
	// thinCols is the widest B for which reading A, and not the arithmetic, is much of the time.
	thinCols = 256
	// One pass has work for a thread for each leaf. It is still worth it if two products would use so
	// many times as many threads: they read A twice or, if it is sparse, sort it across the workers.
	readIdling, sortIdling = 2, 8
)

// planOnePass returns the plan of aᵀ × (a × b), or nil if that is better made as two products.
func planOnePass(a, b factor, opts Options, workers int) (*Plan, error) {
	first, err := newPlan(a, b, opts.uncut(), workers)
	if err != nil {
		return nil, err
	}
	if first.Swapped || first.HasSparseResult() || first.Side != partition.Right || first.Steps.Scatter || first.Steps.PickRight ||
		a.Vector || min(a.Rows, a.Cols, b.Cols) == 0 || b.Cols > thinCols {
		return nil, nil
	}
	p, err := newPlan(a.t(), factor{Info: first.resultInfo("a product")}, opts, workers)
	if err != nil || p.Cut.Active || !p.tiles.planOnePass(first) {
		return nil, err
	}
	p.a, p.b, p.A, p.B = a, b, first.A, first.B
	p.First, p.Decision, p.start = FirstProduct{first.Method, first.Inner, first.LeafSize}, first.Decision, first.start
	p.adoptLayout()
	return p, nil
}

// planOnePass lays out the second product anew, and reports whether enough threads have memory and work.
func (l *layout) planOnePass(first *Plan) bool {
	l.rows, l.cols, l.leaves = l.m, l.n, l.inner.Leaves()
	if want := max(first.Partitions, 2*tasksPerThread*(l.cores-1)); want > 1 {
		l.leaves = floorPowerOfTwo(l.leaves / want)
	}
	// What a thread holds, in tiles: for each row of its band, and for each of the result.
	bandTiles, resultTiles := 2+blocks.SumTiles(first.inner().Leaves()), 1+l.sumTiles()
	rowBytes := l.n * l.size
	l.threadBytes = 2*blocks.WorkspaceBytes + writeBytes
	var band, bandRowBytes int64
	if l.method == MixedMethod {
		bandTiles, resultTiles = bandTiles+blocks.MixedTiles, resultTiles+blocks.MixedTiles
		rowBytes += blocks.MixedRowBytes // More than enough, for each tile.
		// A band that has three times its share of the entries still fits in the window.
		bands := saturate.CeilDiv(max(1, l.left.Entries), reblock.WindowEntries/3)
		band = min(saturate.CeilDiv(l.k, bands), pieceBytes/rowBytes, l.inner.LeafSize)
		l.threadBytes += 2*reblock.BufferBytes + reblock.WindowBytes
	} else {
		if band = hotBytes / l.size / max(l.m, l.n); !first.a.hasAdjacentRows() && !l.left.inMemory {
			band = max(band, min(l.runLength(l.m), l.budget.Work/4/l.threads/l.size/l.m))
		}
		if band = l.inner.Align(band); !l.left.inMemory {
			bandRowBytes = saturate.Mul(l.m, l.size)
		}
	}
	l.Steps = Steps{Band: l.m, Slab: band, Depth: band, Strip: l.n, CacheBytes: withSlack(saturate.Mul(first.Inner+1, l.n, l.size))}
	if first.Method == DenseMethod {
		l.CacheBytes = withSlack(saturate.Mul(first.Inner+1, first.tiles.packedWidth(l.n), l.size))
		resultTiles++ // B is read before it is packed.
	}
	l.threadBytes = saturate.Add(l.threadBytes, withSlack(saturate.Add(
		saturate.Mul(band, saturate.Add(bandRowBytes, bandTiles*rowBytes)), saturate.Mul(first.Inner, resultTiles, rowBytes))))
	l.threads = min(first.tiles.threads, l.tasks(), (l.budget.Work-l.CacheBytes)/l.threadBytes)
	idling := int64(readIdling)
	if l.method == MixedMethod && l.workers > 1 {
		idling = sortIdling
	}
	return l.threads > 0 && idling*min(l.tasks(), l.threads*l.workers) >= min(first.tiles.cores, first.Tasks)
}

// pass is one thread's means of running a task of one pass.
type pass[T blocks.Float] struct {
	first, second *runner[T]
	dense         reblock.DenseWindow[T]
	sparse        reblock.SparseWindow[T]
	// ctx is that of the running task.
	ctx context.Context
}

func (r *runner[T]) runOnePass(ctx context.Context, task Task, out Output) error {
	p := r.passes.take()
	defer r.passes.put(p)
	if p.ctx = ctx; p.first == nil {
		p.start(r)
	}
	return p.second.Run(ctx, task, out)
}

func (p *pass[T]) start(r *runner[T]) {
	a, view := *r.left, r.left.view()
	if view.Sparse {
		a.sparse = p.sparse.Onto(a.sparse, view.Cols)
	} else {
		a.dense = p.dense.Onto(a.dense, view.Rows, view.Cols)
	}
	p.first = &runner[T]{Job: r.firstJob(), left: &a, right: r.right, pieces: r.pieces}

	turned, between := a, &input[T]{source: r.right.source, dense: reblock.NewDense(r.Inner, r.Cols, p.multiplyBand)}
	turned.dense = a.dense.T()
	p.second = &runner[T]{Job: r.Job, left: &turned, right: between}
	p.second.First, p.second.Steps.Scatter = FirstProduct{}, view.Sparse
}

// multiplyBand is the reblock.ReadBox of A × B.
func (p *pass[T]) multiplyBand(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	band := oneTile[T]{blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), buf.Take(cellsOf(box)))}
	return band.tile, p.first.Run(p.ctx, Task{Rows: box.Rows, Cols: box.Cols, Leaves: blocks.Range{To: p.first.inner().Leaves()}}, band)
}

// oneTile is the Output of one task that spans the inner dimension.
type oneTile[T blocks.Float] struct{ tile blocks.Dense[T] }

func (o oneTile[T]) Put(_ context.Context, _ Task, block blocks.Block) error {
	o.tile.CopyFrom(block.(blocks.Dense[T]))
	return nil
}

func (oneTile[T]) Done(context.Context, Task) error { return nil }

func (p *pass[T]) free() {
	p.first.idle.drain((*thread[T]).free)
	p.second.idle.drain((*thread[T]).free)
	p.dense.Free()
	p.sparse.Free()
}
