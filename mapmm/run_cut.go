package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
)

// runCut runs a task of which only some values are kept: a band of rows.
// No more of the product exists at a time than a tile or a piece.
func (t *thread[T]) runCut(ctx context.Context, task Task, emit func(*blocks.Sparse[T]) error) error {
	if t.selection == nil {
		t.selection = blocks.NewSelection[T](t.Cut, int(t.Steps.KeptEntries))
	}
	s := t.selection
	if t.Method == SparseMethod {
		s.Start(task.Rows.Step(1, 0), emit)
		if err := t.runSparse(ctx, task, s.AddEntries); err != nil {
			return err
		}
		return s.Finish()
	}
	// Once rows had to be given up, later bands start no taller than what was left.
	for rows, height := task.Rows, task.Rows.Len(); rows.Len() > 0; rows.From, height = s.Rows().To, s.Rows().Len() {
		s.Start(rows.Step(height, 0), emit)
		for cols := range task.Cols.Steps(t.Steps.CutCols) {
			part := Task{Index: task.Index, Rows: s.Rows(), Cols: cols, Leaves: task.Leaves}
			if err := t.runTile(ctx, part, selecting[T]{s}); err != nil {
				return err
			}
		}
		if err := s.Finish(); err != nil {
			return err
		}
	}
	return nil
}

// selecting offers finished tiles to a selection.
type selecting[T blocks.Float] struct{ *blocks.Selection[T] }

func (s selecting[T]) Put(_ context.Context, task Task, block blocks.Block) error {
	return s.AddTile(task.Cols.From, block.(blocks.Dense[T]))
}

func (selecting[T]) Done(context.Context, Task) error { return nil }
