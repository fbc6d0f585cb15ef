package mapmm

import (
	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

// halveSparse has a sparse Gram matrix computed only on and below its diagonal, if that
// pays. Finding a row of B must cost little beside its terms, and the terms far more
// than passing on the whole result, which one thread does at the end.
func (p *Plan) halveSparse() {
	const leastRow, leastTermsPerCell = 64, 100
	l := &p.tiles
	if !p.Symmetric || !p.b.local || p.Cut.Active || p.Rows != p.Cols || l.right.Entries < max(1, p.Inner)*leastRow ||
		p.terms() < leastTermsPerCell*float64(l.threads)*float64(p.Rows)*float64(p.Rows) || p.Rows > blocks.PieceEntries {
		return
	}
	if bytes := withSlack(triangleCells(p.Rows) * l.size); l.bytes()+bytes <= l.budget.Work {
		p.Mirrored, l.CacheBytes = true, l.CacheBytes+bytes
	}
}

func triangleCells(side int64) int64 { return side * (side + 1) / 2 }

// triangle holds the cells of a symmetric result that are on and below its diagonal, row after row.
type triangle[T blocks.Float] struct {
	side   int64
	cells  []T
	buffer memory.Buffer[T]
}

func newTriangle[T blocks.Float](side int64) *triangle[T] {
	t := &triangle[T]{side: side}
	t.cells = t.buffer.Take(int(triangleCells(side)))
	return t
}

// take needs no lock, as each row comes from one task.
func (t *triangle[T]) take(entries *blocks.Sparse[T]) {
	for cell := range entries.Cells() {
		if cell.Col <= cell.Row {
			t.cells[triangleCells(cell.Row)+cell.Col] = cell.Val
		}
	}
}

func (t *triangle[T]) emit(emit func(*blocks.Sparse[T]) error) error {
	var piece blocks.Sparse[T]
	for rows := range (blocks.Range{To: t.side}).Steps(blocks.PieceEntries / t.side) {
		piece.Reset()
		for i := rows.From; i < rows.To; i++ {
			for j := range t.side {
				if v := t.cells[triangleCells(max(i, j))+min(i, j)]; v != 0 {
					piece.Col, piece.Val = append(piece.Col, j), append(piece.Val, v)
				}
			}
			piece.EndRow(i)
		}
		if piece.Len() == 0 {
			continue
		}
		if err := emit(&piece); err != nil {
			return err
		}
	}
	return nil
}
