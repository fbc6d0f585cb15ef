package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

// errFull ends a scan whose entries do not fit.
var errFull = errors.New("more entries than there is room for")

// gatherer is the storage for sparse × sparse with a right operand that does
// not fit in memory. A batch of left rows is held, and just the right rows that
// it needs are gathered into a table.
type gatherer[T blocks.Float] struct {
	table                  blocks.Table[T]
	rowBuf, ptrBuf, colBuf memory.Buffer[int64]
	valBuf                 memory.Buffer[T]
}

func (g *gatherer[T]) free() {
	g.table.Free()
	g.rowBuf.Free()
	g.ptrBuf.Free()
	g.colBuf.Free()
	g.valBuf.Free()
}

func (t *thread[T]) runGathered(ctx context.Context, rows blocks.Range, emit func(*blocks.Sparse[T]) error) error {
	for rows.Len() > 0 {
		batch, next, err := t.loadBatch(rows)
		switch {
		case err != nil:
		case batch.Len() > 0:
			err = t.multiplyBatch(ctx, batch, emit)
		case next < rows.To:
			err = t.multiplyLongRow(ctx, next, emit)
			next++
		}
		if err != nil {
			return err
		}
		rows.From = next
	}
	return nil
}

// loadBatch holds as many whole rows as fit, and returns the first that did not.
func (t *thread[T]) loadBatch(rows blocks.Range) (_ blocks.Sparse[T], next int64, err error) {
	g, most := &t.gather, int(t.Steps.BatchEntries)
	batch := blocks.Sparse[T]{
		Row: g.rowBuf.Take(most)[:0], Ptr: g.ptrBuf.Take(most + 1)[:0],
		Col: g.colBuf.Take(most)[:0], Val: g.valBuf.Take(most)[:0],
	}
	next = rows.To
	err = t.left.sparse.Scan(t.leftRows(rows), &t.leftScan, func(entries *blocks.Sparse[T]) error {
		for r, row := range entries.Row {
			col, val := entries.Entries(r)
			if len(batch.Col)+len(col) > most {
				next = row
				return errFull
			}
			batch.Col, batch.Val = append(batch.Col, col...), append(batch.Val, val...)
			batch.EndRow(row)
		}
		return nil
	})
	if errors.Is(err, errFull) {
		err = nil
	}
	return batch.SliceRows(blocks.Range{From: rows.From, To: next}), next, err
}

// multiplyBatch halves the batch until the right rows that it needs fit.
func (t *thread[T]) multiplyBatch(ctx context.Context, batch blocks.Sparse[T], emit func(*blocks.Sparse[T]) error) error {
	g, listed := &t.gather, len(batch.Row)
	err := t.gatherRows(ctx, batch.Col[batch.Ptr[0]:batch.Ptr[listed]])
	switch {
	case errors.Is(err, errFull) && listed == 1:
		return t.multiplyLongRow(ctx, batch.Row[0], emit)
	case errors.Is(err, errFull):
		middle := batch.Row[listed/2]
		if err := t.multiplyBatch(ctx, batch.SliceRows(blocks.Range{To: middle}), emit); err != nil {
			return err
		}
		return t.multiplyBatch(ctx, batch.SliceRows(blocks.Range{From: middle, To: t.Rows}), emit)
	case err != nil:
		return err
	}
	g.table.SealFor(&batch)
	t.sparse.Start(t.workspace, &g.table, emit)
	if err := t.sparse.Add(&batch); err != nil {
		return err
	}
	return t.sparse.Finish()
}

// gatherRows fills the gatherer's table with some rows of the right operand, or returns errFull.
func (t *thread[T]) gatherRows(ctx context.Context, rows []int64) error {
	table := &t.gather.table
	if !t.shelves() {
		wanted := table.Gather(int(t.Steps.GatherEntries), rows, t.Cols)
		return t.scanRightRows(ctx, wanted, func(_ int, row *blocks.Sparse[T]) bool { return table.Append(row) })
	}
	// A slab of the shelf takes the place of a scan's buffer.
	t.rightScan.Free()
	shelf, release, err := holdWhole(ctx, t.shelf, t.fetchShelf)
	if err != nil {
		return err
	}
	defer release()
	return t.gatherShelved(ctx, shelf, table.Gather(int(t.Steps.GatherEntries), rows, t.Cols))
}

// rowReadEntries cost as much to scan as finding one row does.
const rowReadEntries = 1 << 12

// shelves reports whether the scans of all batches would cost more than making a shelf.
func (r *runner[T]) shelves() bool {
	const shelvingPasses = 3
	left, right := float64(r.left.sparse.Entries()), float64(r.right.sparse.Entries())
	terms := left * right / float64(r.Inner)
	batches := max(left/float64(r.Steps.BatchEntries), terms/float64(r.Steps.GatherEntries))
	return min(batches*right, left*rowReadEntries+terms) > shelvingPasses*right
}

// multiplyLongRow streams both operands for one row whose terms do not fit.
func (t *thread[T]) multiplyLongRow(ctx context.Context, row int64, emit func(*blocks.Sparse[T]) error) error {
	// The row's cells take the place of the table and of its accumulator.
	t.gather.table.Free()
	t.sparse.Free()
	most := (blocks.TableBytes(t.Steps.GatherEntries, 0, t.Cols, t.Type) +
		blocks.TableWidth(t.Steps.GatherEntries, t.Cols)*blocks.SparseSlotBytes) / blocks.RowCellBytes
	for cols := (blocks.Range{To: t.Cols}); cols.Len() > 0; {
		product, position := blocks.NewRowProduct[T](cols, int(most)), int64(0)
		product.Symmetric = t.Symmetric
		err := t.left.sparse.Scan(t.leftRows(blocks.Range{From: row, To: row + 1}), &t.leftScan, func(entries *blocks.Sparse[T]) error {
			inner, factors := entries.Entries(0)
			first := position
			position += int64(len(inner))
			return t.scanRightRows(ctx, inner, func(i int, row *blocks.Sparse[T]) bool {
				col, val := row.Entries(0)
				product.Add(first+int64(i), factors[i], col, val)
				return true
			})
		})
		if err != nil {
			return err
		}
		if cols.From, err = product.Finish(row, emit); err != nil {
			return err
		}
	}
	return nil
}

// scanRightRows visits the entries of the right operand's wanted rows, which
// ascend. A long row takes several calls. If visit returns false, the error is errFull.
func (t *thread[T]) scanRightRows(ctx context.Context, wanted []int64, visit func(i int, row *blocks.Sparse[T]) bool) error {
	var one blocks.Sparse[T]
	// With few rows, reading each by itself beats one sweep.
	group := len(wanted)
	if int64(len(wanted)) < t.right.sparse.Entries()/rowReadEntries {
		group = 1
	}
	for first := 0; first < len(wanted); first += group {
		i, last := first, first+group-1
		box := blocks.Box{Rows: blocks.Range{From: wanted[first], To: wanted[last] + 1}, Cols: blocks.Range{To: t.Cols}}
		err := t.right.sparse.Scan(box, &t.rightScan, func(entries *blocks.Sparse[T]) error {
			for r, row := range entries.Row {
				for wanted[i] < row {
					i++
				}
				if wanted[i] != row {
					continue
				}
				one = blocks.Sparse[T]{Row: entries.Row[r : r+1], Ptr: entries.Ptr[r : r+2], Col: entries.Col, Val: entries.Val}
				if !visit(i, &one) {
					return errFull
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return err
		}
	}
	return nil
}
