package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/partition"
)

// local is the Execution that runs tasks in this process, on operands that are
// open already. Each thread reads, multiplies and writes a task of its own, so
// its data stays in its cache and the three overlap across threads.
type local[T blocks.Float] struct {
	session  *session
	operands *operands[T]
}

func (l local[T]) Capacity() Capacity {
	return Capacity{Workers: 1, Threads: l.session.Threads, Memory: l.session.Memory}
}

func (l local[T]) Load(ctx context.Context, side partition.Side, transposed bool, _ func(done, total int64)) (formats.Info, error) {
	in := l.input(side)
	err := in.load(ctx, l.session, transposed)
	return in.info, err
}

func (l local[T]) Fetch(side partition.Side) (formats.Source, error) {
	return l.input(side).source, nil
}

func (l local[T]) input(side partition.Side) *input[T] {
	if side == partition.Left {
		return l.operands.a
	}
	return l.operands.b
}

// Next has nothing to do, as the operands are the caller's own.
func (local[T]) Next(_, _ Operand) error { return nil }

func (l local[T]) Hold(ctx context.Context, plan *Plan, info formats.Info, _ func(done, total int64)) (formats.Source, Report, error) {
	between := &stored[T]{info: info}
	report, err := l.operands.write(ctx, l.session, l, plan, Destination{Target: between, More: true})
	if err != nil {
		return nil, report, errors.Join(err, between.Close())
	}
	return between.source(), report, nil
}

func (l local[T]) Close() { l.operands.close() }

func (l local[T]) Execute(ctx context.Context, plan *Plan, to Destination) (Report, error) {
	kernels, err := kernel.Best[T]()
	if err != nil {
		return Report{}, err
	}
	r, err := l.operands.newRunner(ctx, l.session, plan.Job)
	if err != nil {
		return Report{}, err
	}
	defer r.free()
	if plan.Method == SparseMethod {
		plan = plan.WithRowCuts(r.left.sparse.RowCuts(plan.Tasks))
	}
	out, report := to.Output, Report{Kernel: kernels.Name(), Workers: []WorkerReport{{Name: "local", Tasks: plan.Tasks}}}
	if r.left.groups != nil {
		return report, r.runBands(ctx, plan, l.session.forReading(r.left.info).MaxLine, out)
	}
	if plan.TasksPerTile() > 1 || plan.Mirrored {
		sum := NewSum(plan.Job, l.session.scratch, out)
		defer sum.Close()
		out = sum
	}
	return report, parallel.For(ctx, plan.Threads, plan.Tasks, func(ctx context.Context, _ int, i int64) error {
		task := plan.Task(i)
		if err := r.Run(ctx, task, out); err != nil {
			return err
		}
		return out.Done(ctx, task)
	})
}
