package mapmm

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
)

// finalists is the Output of a top-k whose tasks each cover only some columns. It
// holds what they keep, and the last to be done passes on the best of that.
type finalists[T blocks.Float] struct {
	Output
	cut blocks.Cut

	mu      sync.Mutex
	cells   []blocks.Cell[T]
	running int64
}

// completing returns the Output that turns what a plan's tasks yield into the result.
func completing[T blocks.Float](plan *Plan, out Output) Output {
	if plan.splitsRows() {
		return &finalists[T]{Output: out, cut: plan.Cut, running: plan.Tasks}
	}
	return out
}

func (f *finalists[T]) Put(ctx context.Context, task Task, block blocks.Block) error {
	entries, ok := block.(*blocks.Sparse[T])
	if !ok {
		return f.Output.Put(ctx, task, block)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cells = slices.AppendSeq(f.cells, entries.Cells())
	return nil
}

func (f *finalists[T]) Done(ctx context.Context, task Task) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running--; f.running == 0 && len(f.cells) > 0 {
		if err := f.putBest(ctx, task); err != nil {
			return err
		}
	}
	return f.Output.Done(ctx, task)
}

func (f *finalists[T]) putBest(ctx context.Context, task Task) error {
	slices.SortFunc(f.cells, func(a, b blocks.Cell[T]) int { return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Col, b.Col)) })
	best := blocks.NewSelection[T](f.cut, int(f.cut.TopK))
	best.Start(blocks.Range{To: 1}, putter[T](ctx, task, f.Output))
	for _, c := range f.cells {
		one := blocks.Sparse[T]{Row: []int64{c.Row}, Ptr: []int64{0, 1}, Col: []int64{c.Col}, Val: []T{c.Val}}
		if err := best.AddEntries(&one); err != nil {
			return err
		}
	}
	return best.Finish()
}
