package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
)

// Runner runs the tasks of one job in this process.
type Runner interface {
	// Run computes a task and puts its blocks to out; it does not call Done. To
	// stay within the cap, make at most the plan's Threads calls at a time.
	Run(ctx context.Context, task Task, out Output) error
	// Close frees the runner. It fails if an operand has changed meanwhile, and
	// then no task's result may be used.
	Close() error
}

// OpenRunner opens the operands of a job that was planned elsewhere. Of opts it
// uses Threads, Memory and Scratch.
func OpenRunner(ctx context.Context, job Job, opener formats.Opener, opts Options) (Runner, error) {
	if job.Type == blocks.Float32 {
		return openRunner[float32](ctx, job, opener, opts)
	}
	return openRunner[float64](ctx, job, opener, opts)
}

// Host is an opener in a process whose jobs share their scratch. A runner then uses that.
type Host struct {
	formats.Opener
	Scratch *spill.Store
}

// openedRunner is a runner that owns its operands.
type openedRunner[T blocks.Float] struct {
	*runner[T]
	operands *operands[T]
}

func openRunner[T blocks.Float](ctx context.Context, job Job, opener formats.Opener, opts Options) (Runner, error) {
	s, err := newSession(opts)
	if err != nil {
		return nil, err
	}
	if host, ok := opener.(Host); ok {
		s.scratch = host.Scratch
	}
	a, err := Open(ctx, opener, job.A.Descriptor)
	if err != nil {
		return nil, err
	}
	b, err := Open(ctx, opener, job.B.Descriptor)
	if err != nil {
		return nil, errors.Join(err, a.Close())
	}
	in := &operands[T]{a: newInput[T](a.source, job.A.Norm), b: newInput[T](b.source, job.B.Norm), refA: job.A, refB: job.B}
	r, err := in.newRunner(ctx, s, job)
	if err != nil {
		in.close()
		return nil, errors.Join(err, a.Close(), b.Close())
	}
	return openedRunner[T]{r, in}, nil
}

func (r openedRunner[T]) Close() error {
	r.free()
	in := r.operands
	in.close()
	return errors.Join(in.verify(), in.a.source.Close(), in.b.source.Close())
}

// runner holds what the threads that run a job's tasks share.
type runner[T blocks.Float] struct {
	Job
	// left and right are the operands as the kernels see them.
	left, right *input[T]
	pieces      *broadcast.Cache[blocks.Box, *piece[T]]
	// A sparse right operand is one table or, if that does not fit, may be shelved in scratch.
	table   *broadcast.Cache[struct{}, *blocks.Table[T]]
	shelf   *broadcast.Cache[struct{}, *shelf]
	scratch *spill.Store
	idle    freeList[thread[T]]
	passes  freeList[pass[T]]
}

// thread is the buffers of one running task. They are kept for the next.
type thread[T blocks.Float] struct {
	*runner[T]
	workspace *blocks.Workspace[T]

	held held[T]
	// ownLeft and ownRight hold what is read of an operand that is not shared.
	ownLeft, ownRight   piece[T]
	tileBuf, turnBuf    memory.Buffer[T]
	leftScan, rightScan reblock.Buffer[T]

	dense  []blocks.DenseProduct[T]
	mixed  blocks.MixedProduct[T]
	sparse blocks.SparseProduct[T]
	gather gatherer[T]

	selection *blocks.Selection[T]
}

func (r *runner[T]) Run(ctx context.Context, task Task, out Output) (err error) {
	if r.IsOnePass() {
		return r.runOnePass(ctx, task, out)
	}
	t := r.idle.take()
	if t.runner == nil {
		if t.workspace, err = blocks.NewWorkspace[T](); err != nil {
			return err
		}
		t.runner = r
	}
	switch {
	case r.Cut.Active:
		err = t.runCut(ctx, task, putter[T](ctx, task, out))
	case r.Method == SparseMethod:
		err = t.runSparse(ctx, task, putter[T](ctx, task, out))
	default:
		err = t.runTile(ctx, task, out)
	}
	if t.held.drop(); err != nil {
		// Its products were left half done.
		t.free()
		return r.left.blame(r.right.blame(err))
	}
	r.idle.put(t)
	return nil
}

// putter returns the function that takes a task's sparse pieces.
func putter[T blocks.Float](ctx context.Context, task Task, out Output) func(*blocks.Sparse[T]) error {
	return func(entries *blocks.Sparse[T]) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return out.Put(ctx, task, entries)
	}
}

// free gives back all memory. No task may be running.
func (r *runner[T]) free() {
	r.idle.drain((*thread[T]).free)
	r.passes.drain((*pass[T]).free)
	r.pieces.Clear()
	r.table.Clear()
	r.shelf.Clear()
}

func (t *thread[T]) free() {
	t.workspace.Free()
	t.tileBuf.Free()
	t.ownLeft.Free()
	t.ownRight.Free()
	t.turnBuf.Free()
	t.leftScan.Free()
	t.rightScan.Free()
	t.sparse.Free()
	t.gather.free()
}
