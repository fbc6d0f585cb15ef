package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/parallel"
)

// local is the Executor that runs tasks in this process, on operands that are
// open already. Each thread reads, multiplies and writes a task of its own, so
// its data stays in its cache and the three overlap across threads.
type local[T blocks.Float] struct {
	session  *session
	operands *operands[T]
}

func (l local[T]) Execute(ctx context.Context, plan *Plan, out Output) (Report, error) {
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
		plan = plan.withRowCuts(r.left.sparse.RowCuts(plan.Tasks))
	}
	err = parallel.For(ctx, plan.Threads, plan.Tasks, func(ctx context.Context, _ int, i int64) error {
		task := plan.Task(i)
		if err := r.Run(ctx, task, out); err != nil {
			return err
		}
		return out.Done(ctx, task)
	})
	return Report{Kernel: kernels.Name(), Workers: []WorkerReport{{Name: "local", Tasks: plan.Tasks}}}, err
}

// withRowCuts returns the plan with its bands of rows cut where the entries are.
func (p *Plan) withRowCuts(cuts []int64) *Plan {
	cut := *p
	cut.rowCuts = bounded(cuts, p.Rows)
	return &cut
}

// bounded returns the cuts between 0 and end.
func bounded(cuts []int64, end int64) []int64 { return append(append([]int64{0}, cuts...), end) }
