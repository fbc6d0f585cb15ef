package mapmm

import (
	"context"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
)

// collector makes a sparse result out of what all tasks yield, where that is not yet final.
type collector[T blocks.Float] interface {
	// take is safe for concurrent use.
	take(entries *blocks.Sparse[T])
	emit(emit func(*blocks.Sparse[T]) error) error
}

// completer is the Output of such tasks. The last to be done passes the result on.
type completer[T blocks.Float] struct {
	Output
	collector collector[T]
	done      atomic.Int64
	tasks     int64
}

// completing returns the Output that turns what a plan's tasks yield into the result.
func completing[T blocks.Float](plan *Plan, out Output) (_ Output, free func()) {
	switch {
	case plan.splitsRows():
		return &completer[T]{Output: out, collector: &finalists[T]{cut: plan.Cut}, tasks: plan.Tasks}, func() {}
	case plan.Mirrored && plan.Method == SparseMethod:
		half := newTriangle[T](plan.Rows)
		return &completer[T]{Output: out, collector: half, tasks: plan.Tasks}, half.buffer.Free
	}
	return out, func() {}
}

func (c *completer[T]) Put(ctx context.Context, task Task, block blocks.Block) error {
	entries, ok := block.(*blocks.Sparse[T])
	if !ok {
		return c.Output.Put(ctx, task, block)
	}
	c.collector.take(entries)
	return nil
}

func (c *completer[T]) Done(ctx context.Context, task Task) error {
	if c.done.Add(1) == c.tasks {
		if err := c.collector.emit(putter[T](ctx, task, c.Output)); err != nil {
			return err
		}
	}
	return c.Output.Done(ctx, task)
}
