package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
)

// runSparse runs a task of sparse × sparse: a band of whole rows.
func (t *thread[T]) runSparse(ctx context.Context, task Task, emit func(*blocks.Sparse[T]) error) error {
	t.sparse.Symmetric, t.sparse.Lower, t.sparse.Cut = t.Symmetric, t.Mirrored, t.Cut
	if t.right.sparse.Entries() > t.Steps.SharedEntries {
		return t.runGathered(ctx, task.Rows, emit)
	}
	table, release, err := holdWhole(ctx, t.table, t.fetchTable)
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

// holdWhole returns the one piece of a cache. It tries again if the task that was
// fetching that is cancelled and this one is not.
func holdWhole[P broadcast.Piece](ctx context.Context, cache *broadcast.Cache[struct{}, P], fetch func(context.Context) (P, error)) (whole P, release func(), err error) {
	for fetchedHere := false; ; {
		whole, release, err = cache.Hold(struct{}{}, func() (P, error) {
			fetchedHere = true
			return fetch(ctx)
		})
		if fetchedHere || !errors.Is(err, context.Canceled) || ctx.Err() != nil {
			return whole, release, err
		}
	}
}

// fetchTable packs the whole right operand. The job's other threads are waiting
// for it, so as many read and check bands of it, and take turns to append them.
func (t *thread[T]) fetchTable(ctx context.Context) (*blocks.Table[T], error) {
	right, table := t.right.sparse, &blocks.Table[T]{}
	table.Reset(int(right.Entries()), t.Inner, t.Cols)
	// A band is as a rule one page.
	cuts := bounded(right.RowCuts(right.Entries()/(reblock.PageEntries/4*3)), t.Inner)
	scans, turns := make([]reblock.Buffer[T], min(t.Threads, tableReaders)), parallel.NewTurns(len(cuts)-1)
	err := parallel.For(ctx, len(scans), len(turns), func(ctx context.Context, thread, i int) error {
		band := blocks.Box{Rows: blocks.Range{From: cuts[i], To: cuts[i+1]}, Cols: blocks.Range{To: t.Cols}}
		err := right.Scan(band, &scans[thread], func(entries *blocks.Sparse[T]) error {
			err := turns.Wait(ctx, i)
			if err == nil && !table.Append(entries) {
				return errFull
			}
			return err
		})
		if err != nil {
			return err
		}
		if err = turns.Wait(ctx, i); err == nil {
			turns.Pass(i)
		}
		return err
	})
	for i := range scans {
		scans[i].Free()
	}
	if err != nil {
		table.Free()
		return nil, err
	}
	table.Seal()
	return table, nil
}

// tableReaders is enough threads to keep one appending.
const tableReaders = 4
