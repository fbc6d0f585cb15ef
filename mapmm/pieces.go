package mapmm

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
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

func releaseNothing() {}

// holdLeft returns a box of the dense left operand, in its stored layout.
func (t *thread[T]) holdLeft(box blocks.Box) (p *piece[T], release func(), err error) {
	if t.Steps.ShareLeft {
		return t.pieces.Hold(box, func() (*piece[T], error) { return t.fetchCells(box, t.left.dense.Read) })
	}
	p = &t.ownLeft
	p.cells, err = t.left.dense.Read(box, &p.buffer)
	return p, releaseNothing, err
}

// holdRight returns a box of the dense right operand.
func (t *thread[T]) holdRight(box blocks.Box) (p *piece[T], release func(), err error) {
	if t.Steps.ShareRight {
		return t.pieces.Hold(box, func() (*piece[T], error) {
			if t.Method == DenseMethod {
				return t.fetchPacked(box)
			}
			return t.fetchCells(box, t.readRight)
		})
	}
	p = &t.ownRight
	p.cells, err = t.readRight(box, &p.buffer)
	p.packed = blocks.InPlace(p.cells)
	return p, releaseNothing, err
}

func (t *thread[T]) fetchCells(box blocks.Box, read func(blocks.Box, *memory.Buffer[T]) (blocks.Dense[T], error)) (p *piece[T], err error) {
	p = t.newPiece(cellsOf(box))
	if p.cells, err = read(box, &p.buffer); err != nil {
		p.Free()
	}
	return p, err
}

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
		return t.readTurned(box, buf)
	}
	return t.right.dense.Read(box, buf)
}

// readTurned reads a box of a column-major operand as rows, a cacheful at a time.
func (t *thread[T]) readTurned(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
	rows := blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), buf.Take(cellsOf(box)))
	height := min(box.Rows.Len(), 4096)
	for part := range (blocks.Grid{Box: box, TileRows: height, TileCols: roundUp(hotBytes/t.Type.Size()/height, 16)}).Tiles() {
		cells, err := t.right.dense.Read(part, &t.turnBuf)
		if err != nil {
			return rows, err
		}
		rows.Slice(part.Within(box)).CopyFrom(cells)
	}
	return rows, nil
}
