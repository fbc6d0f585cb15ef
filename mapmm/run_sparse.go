package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
)

// runSparse runs a task of sparse × sparse: a band of whole rows.
func (t *thread[T]) runSparse(ctx context.Context, task Task, out Output) error {
	emit := func(entries *blocks.Sparse[T]) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return out.Put(ctx, task, entries)
	}
	if t.right.sparse.Entries() > t.Steps.SharedEntries {
		return t.runGathered(ctx, task.Rows, emit)
	}
	table, release, err := t.holdTable(ctx, task.Cols)
	if err != nil {
		return err
	}
	defer release()
	t.sparse.Start(t.workspace, table, emit)
	err = t.left.sparse.Scan(t.leftRows(task.Rows), &t.leftScan, func(entries *blocks.Sparse[T]) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return t.sparse.Add(entries)
	})
	if err != nil {
		return err
	}
	return t.sparse.Finish()
}

func (r *runner[T]) leftRows(rows blocks.Range) blocks.Box {
	return blocks.Box{Rows: rows, Cols: blocks.Range{To: r.Inner}}
}

// holdTable tries again if the task that was fetching the table is cancelled and this one is not.
func (t *thread[T]) holdTable(ctx context.Context, cols blocks.Range) (table *blocks.Table[T], release func(), err error) {
	for fetchedHere := false; ; {
		table, release, err = t.tables.Hold(cols, func() (*blocks.Table[T], error) {
			fetchedHere = true
			return t.fetchTable(ctx, cols)
		})
		if fetchedHere || !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return table, release, err
		}
	}
}

// fetchTable packs the whole right operand.
func (t *thread[T]) fetchTable(ctx context.Context, cols blocks.Range) (*blocks.Table[T], error) {
	table := &blocks.Table[T]{}
	table.Reset(int(t.right.sparse.Entries()), t.Inner, t.Cols)
	err := t.right.sparse.Scan(blocks.Box{Rows: blocks.Range{To: t.Inner}, Cols: cols}, &t.rightScan, func(entries *blocks.Sparse[T]) error {
		if !table.Append(entries) {
			return errFull
		}
		return ctx.Err()
	})
	if err != nil {
		table.Free()
		return nil, err
	}
	table.Seal()
	return table, nil
}
