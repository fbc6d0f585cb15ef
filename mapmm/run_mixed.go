package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
)

// multiplyMixed is multiplyDense for a sparse left operand.
func (t *thread[T]) multiplyMixed(ctx context.Context, tile blocks.Dense[T], box blocks.Box, inner blocks.Range) (blocks.Partial[T], error) {
	product := &t.mixed
	product.Start(t.workspace, tile, box.Rows.From, t.inner())
	for step := range t.inner().Steps(inner, t.Steps.Depth) {
		if err := t.addEntries(ctx, blocks.Box{Rows: box.Rows, Cols: step}, box.Cols); err != nil {
			return blocks.Partial[T]{}, err
		}
		product.Advance(step.To)
	}
	if inner.Len() < t.Inner {
		return product.Partial(), nil
	}
	product.Finish()
	return blocks.Partial[T]{}, nil
}

// addEntries adds the sparse entries of leftBox times some columns of the right operand.
func (t *thread[T]) addEntries(ctx context.Context, leftBox blocks.Box, cols blocks.Range) error {
	// The dense piece is fetched at the first entry, so an empty block reads nothing.
	var right *piece[T]
	scanned, add := leftBox, t.mixed.Add
	if t.Steps.Scatter {
		// The product passes over other rows faster than a scan does.
		scanned, add = blocks.Box{Rows: leftBox.Cols, Cols: blocks.Range{To: t.left.view().Cols}}, t.mixed.AddColumns
	}
	return t.left.sparse.Scan(scanned, &t.leftScan, func(entries *blocks.Sparse[T]) (err error) {
		if t.Steps.PickRight {
			return t.pickRows(ctx, entries, cols)
		}
		if right == nil {
			if right, err = t.rightPiece(blocks.Box{Rows: leftBox.Cols, Cols: cols}); err != nil {
				return err
			}
		}
		add(entries, leftBox.Cols.From, right.cells)
		return ctx.Err()
	})
}

// pickRows adds entries times some columns of the rows of the right operand that they meet.
func (t *thread[T]) pickRows(ctx context.Context, entries *blocks.Sparse[T], cols blocks.Range) error {
	var one blocks.Sparse[T]
	for cell := range entries.Cells() {
		row, err := t.right.dense.Read(blocks.Box{Rows: blocks.Range{From: cell.Col, To: cell.Col + 1}, Cols: cols}, &t.ownRight.buffer)
		if err != nil {
			return err
		}
		one.Reset()
		one.Append(cell.Row, cell.Col, cell.Val)
		t.mixed.Add(&one, cell.Col, row)
	}
	return ctx.Err()
}
