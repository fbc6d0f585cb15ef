package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
)

// piece is a box of a dense operand, ready for the kernel: packed if it is the
// right operand of DenseMethod, and else as cells.
type piece[T blocks.Float] struct {
	cells  blocks.Dense[T]
	packed blocks.Packed[T]
	buffer memory.Buffer[T]
	bytes  int64
}

func (p *piece[T]) Bytes() int64 { return p.bytes }

func (p *piece[T]) Free() { p.buffer.Free() }

// heapCacheBytes is the largest broadcast whose pieces may lie on Go's heap,
// where they are quicker to make but may cost twice their size.
const heapCacheBytes = 2 * mib

// newPiece returns a shared piece with room for n values.
func (r *runner[T]) newPiece(n int) *piece[T] {
	p := &piece[T]{bytes: int64(memory.Resident(n * int(r.Type.Size())))}
	if r.Steps.CacheBytes > heapCacheBytes {
		p.buffer.Map(n)
	}
	return p
}

func cellsOf(box blocks.Box) int { return int(box.Rows.Len() * box.Cols.Len()) }

// held is the shared piece that a thread used last. Keeping it until the task ends
// spares the cache's lock, for which many threads with short steps would queue.
type held[T blocks.Float] struct {
	box     blocks.Box
	piece   *piece[T]
	release func()
}

func (h *held[T]) drop() {
	if h.piece != nil {
		h.release()
	}
	*h = held[T]{}
}

// share returns a piece that is valid until the next call, or the end of the task.
func (t *thread[T]) share(box blocks.Box, fetch func() (*piece[T], error)) (*piece[T], error) {
	if t.held.piece == nil || t.held.box != box {
		t.held.drop()
		p, release, err := t.pieces.Hold(box, fetch)
		if err != nil {
			return nil, err
		}
		t.held = held[T]{box, p, release}
	}
	return t.held.piece, nil
}

// leftPiece returns a box of the dense left operand, in its stored layout.
func (t *thread[T]) leftPiece(box blocks.Box) (p *piece[T], err error) {
	if t.Steps.ShareLeft {
		return t.share(box, func() (p *piece[T], err error) {
			p = t.newPiece(cellsOf(box))
			if p.cells, err = t.left.dense.Read(box, &p.buffer); err != nil {
				p.Free()
			}
			return p, err
		})
	}
	p = &t.ownLeft
	p.cells, err = t.left.dense.Read(box, &p.buffer)
	return p, err
}

// rightPiece returns a box of the dense right operand.
func (t *thread[T]) rightPiece(box blocks.Box) (p *piece[T], err error) {
	if t.Steps.ShareRight {
		return t.share(box, func() (*piece[T], error) {
			if t.Method == DenseMethod {
				return t.fetchPacked(box)
			}
			return t.fetchRows(box)
		})
	}
	p = &t.ownRight
	p.cells, err = t.readRight(box, &p.buffer)
	p.packed = blocks.InPlace(p.cells)
	return p, err
}

// fetchRows reads a piece that may be all of the operand. The job's other threads
// are then waiting for it, so as many read.
func (t *thread[T]) fetchRows(box blocks.Box) (*piece[T], error) {
	p := t.newPiece(cellsOf(box))
	p.cells = blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), p.buffer.Take(cellsOf(box)))
	height := max(4096, pieceBytes/t.Type.Size()/box.Cols.Len())
	spare := make([]memory.Buffer[T], min(t.Threads, mostFetchers))
	// Other tasks may be waiting, so the end of this one must not end the fetch.
	err := parallel.For(context.Background(), len(spare), box.Rows.Count(height), func(_ context.Context, thread int, i int64) error {
		band := blocks.Box{Rows: box.Rows.Step(height, i), Cols: box.Cols}
		return t.fillRows(p.cells.Slice(band.Within(box)), band, &spare[thread])
	})
	for i := range spare {
		spare[i].Free()
	}
	if err != nil {
		p.Free()
	}
	return p, err
}

// mostFetchers is enough threads to use up the bandwidth of memory.
const mostFetchers = 16

func (t *thread[T]) fetchPacked(box blocks.Box) (*piece[T], error) {
	cells, err := t.right.dense.Read(box, &t.ownRight.buffer)
	if err != nil {
		return nil, err
	}
	n := t.workspace.PackedLen(cells.Rows, cells.Cols)
	p := t.newPiece(n)
	p.packed = t.workspace.Pack(p.buffer.Take(n), cells)
	return p, nil
}

// readRight reads a box in a layout that the job's kernel takes.
func (t *thread[T]) readRight(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	if t.Method == MixedMethod && t.right.view().ColMajor && box.Cols.Len() > 1 {
		rows := blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), buf.Take(cellsOf(box)))
		return rows, t.fillRows(rows, box, &t.turnBuf)
	}
	return t.right.dense.Read(box, buf)
}

// fillRows copies a box of the right operand, in any layout, to the contiguous dst, a cacheful at a time.
func (r *runner[T]) fillRows(dst blocks.Dense[T], box blocks.Box, spare *memory.Buffer[T]) error {
	hot := hotBytes / r.Type.Size()
	grid := box.Stretches(hot)
	if r.right.view().ColMajor {
		height := min(box.Rows.Len(), 4096)
		grid = blocks.Grid{Box: box, TileRows: height, TileCols: roundUp(hot/height, 16)}
	}
	for part := range grid.Tiles() {
		place, buf := dst.Slice(part.Within(box)), spare
		if !r.right.view().ColMajor {
			buf = memory.Over(place.Data[:cellsOf(part)])
		}
		cells, err := r.right.dense.Read(part, buf)
		if err != nil {
			return err
		}
		if &cells.Data[0] != &place.Data[0] {
			place.CopyFrom(cells)
		}
	}
	return nil
}
