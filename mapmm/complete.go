package mapmm

import (
	"context"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
)

// completer is the Output of tasks whose sparse pieces are not yet final. They go to take,
// concurrently, and the last task to be done has emit pass the result on.
type completer[T blocks.Float] struct {
	Output
	take  func(*blocks.Sparse[T])
	emit  func(to func(*blocks.Sparse[T]) error) error
	done  atomic.Int64
	tasks int64
}

// completing returns the Output that turns what a plan's tasks yield into the result.
func completing[T blocks.Float](plan *Plan, out Output) (_ Output, free func()) {
	switch {
	case plan.splitsRows():
		best := &finalists[T]{cut: plan.Cut}
		return &completer[T]{Output: out, take: best.take, emit: best.emit, tasks: plan.Tasks}, func() {}
	case plan.Mirrored && plan.Method == SparseMethod:
		half := newTriangle[T](plan.Rows)
		return &completer[T]{Output: out, take: half.take, emit: half.emit, tasks: plan.Tasks}, half.buffer.Free
	}
	return out, func() {}
}

func (c *completer[T]) Put(ctx context.Context, task Task, block blocks.Block) error {
	entries, ok := block.(*blocks.Sparse[T])
	if !ok {
		return c.Output.Put(ctx, task, block)
	}
	c.take(entries)
	return nil
}

func (c *completer[T]) Done(ctx context.Context, task Task) error {
	if c.done.Add(1) == c.tasks {
		if err := c.emit(putter[T](ctx, task, c.Output)); err != nil {
			return err
		}
	}
	return c.Output.Done(ctx, task)
}
