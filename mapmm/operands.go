package mapmm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// operands is the two inputs of a product.
type operands[T blocks.Float] struct {
	a, b       *input[T]
	refA, refB Reference
	// twins says that each is the other's transpose.
	twins bool
}

// newOperands gives a vector, which comes as a column, the orientation that its side needs.
func newOperands[T blocks.Float](a, b Operand) *operands[T] {
	in := &operands[T]{a: newInput[T](a.source, a.norm), refA: a.reference(), twins: a.isTransposeOf(b)}
	in.refA.Transposed = in.refA.Transposed || in.a.info.Vector
	if in.setRight(b); in.twins {
		in.b.twin = in.a
	}
	return in
}

func (in *operands[T]) setRight(b Operand) {
	in.b, in.refB = newInput[T](b.source, b.norm), b.reference()
	in.refB.Transposed = in.refB.Transposed && !in.b.info.Vector
}

func (in *operands[T]) infos() (a, b formats.Info) {
	return oriented(in.a.info, in.refA.Transposed), oriented(in.b.info, in.refB.Transposed)
}

// load has an execution settle the operands whose Info is wanted, as the kernels want them.
func (in *operands[T]) load(ctx context.Context, s *session, run Execution, wanted func(formats.Info) bool) error {
	swapped := swaps(in.infos())
	load := func(operand *input[T], side partition.Side, ref Reference) error {
		if !wanted(operand.info) {
			return nil
		}
		info, err := run.Load(ctx, side, ref.Transposed != swapped, s.reading(operand.info))
		operand.settle(info)
		return err
	}
	if err := load(in.a, partition.Left, in.refA); err != nil {
		return err
	}
	return load(in.b, partition.Right, in.refB)
}

// plan reads an operand only if nothing else tells its shape.
func (in *operands[T]) plan(ctx context.Context, s *session, run Execution) (*Plan, error) {
	if err := in.refuseEarly(ctx); err != nil {
		return nil, err
	}
	if err := in.cutLeft(ctx, s); err != nil {
		return nil, err
	}
	if err := in.load(ctx, s, run, func(info formats.Info) bool { return !shapeKnown(info) }); err != nil {
		return nil, err
	}
	swapped := swaps(in.infos())
	a, b := in.a.factor(in.refA, swapped), in.b.factor(in.refB, swapped)
	if b.Twin = in.twins; s.Executor == nil {
		a.inMemory, b.inMemory = in.a.isInMemory(), in.b.isInMemory()
		a.lateral, b.lateral = a.Reblocked && in.a.isUnreadCompressed(), b.Reblocked && in.b.isUnreadCompressed()
	}
	opts, capacity := s.Options, run.Capacity()
	opts.Threads, opts.Memory = capacity.Threads, capacity.Memory
	return newPlan(a, b, opts, capacity.Workers)
}

func (in *input[T]) factor(ref Reference, swapped bool) factor {
	f := factor{Info: oriented(in.info, ref.Transposed), Reference: ref}
	switch source := in.source.(type) {
	case formats.CompressedSource:
		f.Reblocked = source.Compressed().ByColumn != (ref.Transposed != swapped)
	case formats.DenseSource:
		_, stride := source.Dense()
		f.Gaps = stride > oriented(in.info, in.info.ColMajor).Cols
	case formats.Scanner:
		f.Reblocked = true
	}
	f.Reblocked = f.Reblocked || f.Sparse && in.norm != ""
	if in.sparse != nil {
		f.Entries = in.sparse.Entries()
	}
	return f
}

// newRunner loads both operands as the job's kernels want them.
func (in *operands[T]) newRunner(ctx context.Context, s *session, job Job) (*runner[T], error) {
	if err := in.a.load(ctx, s, job.A.Transposed != job.Swapped); err != nil {
		return nil, err
	}
	if err := in.b.load(ctx, s, job.B.Transposed != job.Swapped); err != nil {
		return nil, err
	}
	a, b := in.infos()
	if inner, ok := innerOf(a, b); !ok || a.Rows != job.Rows || inner != job.Inner || b.Cols != job.Cols {
		return nil, fmt.Errorf("%s (%s) and %s (%s) are not the matrices that the job was planned for", a.Name, shapeText(a), b.Name, shapeText(b))
	}
	r := &runner[T]{
		Job: job, left: in.a, right: in.b,
		pieces: broadcast.NewCache[blocks.Box, *piece[T]](job.Steps.CacheBytes),
		// SharedEntries is what bounds the one table.
		tables: broadcast.NewCache[blocks.Range, *blocks.Table[T]](math.MaxInt64),
	}
	if job.Swapped {
		r.left, r.right = in.b, in.a
	}
	return r, nil
}

func (in *operands[T]) verify() error { return cmp.Or(in.a.source.Verify(), in.b.source.Verify()) }

func (in *operands[T]) close() {
	in.a.close()
	in.b.close()
}
