package mapmm_test

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// remoteExecutor runs tasks as another process would: from msgpack and an
// opener. It is as awkward as an executor may be: its steps are tiny, it evicts
// at once, and it runs tasks twice and out of order.
type remoteExecutor struct {
	opener  formats.Opener
	rng     *rand.Rand
	product mapmm.Product
}

func overTheWire[V any](value V) (copied V, err error) {
	bytes, err := msgpack.Marshal(value)
	if err != nil {
		return copied, err
	}
	return copied, msgpack.Unmarshal(bytes, &copied)
}

type discard struct{}

func (discard) Put(context.Context, mapmm.Task, blocks.Block) error { return nil }

func (discard) Done(context.Context, mapmm.Task) error { return nil }

func (e *remoteExecutor) Start(_ context.Context, product mapmm.Product) (mapmm.Execution, error) {
	e.product = product
	return e, nil
}

func (e *remoteExecutor) Capacity() mapmm.Capacity {
	return mapmm.Capacity{Workers: 3, Threads: e.product.Threads, Memory: e.product.Memory}
}

func (e *remoteExecutor) Load(_ context.Context, side partition.Side, _ bool, _ func(done, total int64)) (formats.Info, error) {
	return e.product.Operand(side).Source().Info(), nil
}

func (e *remoteExecutor) Fetch(side partition.Side) (formats.Source, error) {
	return e.product.Operand(side).Source(), nil
}

func (*remoteExecutor) Close() {}

func (e *remoteExecutor) Execute(ctx context.Context, plan *mapmm.Plan, to mapmm.Destination) (_ mapmm.Report, err error) {
	out := mapmm.NewSum(plan.Job, e.product.Scratch, to.Output)
	defer out.Close()
	job, err := overTheWire(plan.Job)
	if err != nil || plan.Tasks == 0 {
		return mapmm.Report{}, err
	}
	e.shrink(&job, plan.Task(0))
	runner, err := mapmm.OpenRunner(ctx, job, e.opener, mapmm.Options{})
	if err != nil {
		return mapmm.Report{}, err
	}
	defer func() { err = errors.Join(err, runner.Close()) }()
	for n, i := range e.rng.Perm(int(plan.Tasks)) {
		if job.Method == mapmm.SparseMethod {
			i = n // Its pieces wait for those of earlier tasks.
		}
		task, err := overTheWire(plan.Task(int64(i)))
		if err == nil && n == 0 {
			err = runner.Run(ctx, task, discard{})
		}
		if err := errors.Join(err, runner.Run(ctx, task, out), out.Done(ctx, task)); err != nil {
			return mapmm.Report{}, err
		}
	}
	return mapmm.Report{}, nil
}

func (e *remoteExecutor) shrink(job *mapmm.Job, first mapmm.Task) {
	inner, steps := blocks.Inner{Len: job.Inner, LeafSize: job.LeafSize}, &job.Steps
	steps.CacheBytes = e.rng.Int64N(2) << 16
	steps.ShareLeft = e.rng.IntN(2) == 0
	steps.ShareRight = !steps.ShareLeft && e.rng.IntN(2) == 0
	steps.Slab = inner.Align(1 + e.rng.Int64N(job.Inner+1))
	steps.Depth = inner.Align(1 + e.rng.Int64N(steps.Slab))
	if job.Method == mapmm.MixedMethod {
		steps.Depth = 1 + e.rng.Int64N(min(job.LeafSize, job.Inner+1))
	}
	if first.Leaves.Len() == inner.Leaves() {
		steps.Band, steps.Strip = 1+e.rng.Int64N(40), 1+e.rng.Int64N(40)
	}
	steps.SharedEntries, steps.GatherEntries = 0, 1+e.rng.Int64N(1<<e.rng.IntN(14))
	steps.BatchEntries = 1 + steps.GatherEntries/2
}
