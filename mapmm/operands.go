package mapmm

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// operands is the two inputs of the current product.
type operands[T blocks.Float] struct {
	a, b       *input[T]
	refA, refB Reference
	// kept has the matrices that several products use.
	kept []keptInput[T]
}

type keptInput[T blocks.Float] struct {
	*input[T]
	of Operand
}

func newOperands[T blocks.Float](a, b Operand, later ...Operand) *operands[T] {
	in := &operands[T]{}
	for _, o := range later {
		if (Product{A: a, B: b, Later: later}).Reuses(o) && in.keptAs(o) == nil {
			in.kept = append(in.kept, keptInput[T]{newInput[T](o.source, o.norm), o})
		}
	}
	in.set(a, b)
	return in
}

func (in *operands[T]) keptAs(o Operand) *input[T] {
	if i := slices.IndexFunc(in.kept, func(k keptInput[T]) bool { return k.of.SameMatrix(o) }); i >= 0 {
		return in.kept[i].input
	}
	return nil
}

// set gives a vector, which comes as a column, the orientation that its side needs.
func (in *operands[T]) set(a, b Operand) {
	in.a, in.b, in.refA, in.refB = in.inputOf(a), in.inputOf(b), a.reference(), b.reference()
	in.refA.Transposed = in.refA.Transposed || in.a.info.Vector
	in.refB.Transposed = in.refB.Transposed && !in.b.info.Vector
	if a.SameMatrix(b) {
		in.b.twin = in.a.origin()
	}
}

func (in *operands[T]) inputOf(o Operand) *input[T] {
	operand := newInput[T](o.source, o.norm)
	operand.inherited = o.inherited
	if operand.twin = in.keptAs(o); operand.twin != nil {
		operand.info = operand.twin.info
	}
	return operand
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
		if err == nil {
			operand.settle(info)
			operand.origin().settle(info)
		}
		return err
	}
	if err := load(in.a, partition.Left, in.refA); err != nil {
		return err
	}
	return load(in.b, partition.Right, in.refB)
}

// planner is newPlan or planOnePass.
type planner func(a, b factor, opts Options, workers int) (*Plan, error)

// plan reads an operand only if nothing else tells its shape.
func (in *operands[T]) plan(ctx context.Context, s *session, run Execution, makePlan planner) (*Plan, error) {
	if err := in.refuseEarly(ctx); err != nil {
		return nil, err
	}
	if err := in.cutLeft(ctx, s); err != nil {
		return nil, err
	}
	if err := in.load(ctx, s, run, func(info formats.Info) bool { return !shapeKnown(info) }); err != nil {
		return nil, err
	}
	longestRow, err := in.surveyGram(ctx, s, run)
	if err != nil {
		return nil, err
	}
	swapped := swaps(in.infos())
	a, b := in.a.factor(in.refA, swapped), in.b.factor(in.refB, swapped)
	if b.Twin, b.longestRow = in.areTwins(), longestRow; s.Executor == nil {
		a.local, b.local = true, true
		a.inMemory, b.inMemory = in.a.isInMemory(), in.b.isInMemory()
		a.lateral = a.Reblocked && in.a.isLateral(in.refA.Transposed != swapped)
		b.lateral = b.Reblocked && in.b.isLateral(in.refB.Transposed != swapped)
	}
	opts, capacity := s.Options, run.Capacity()
	opts.Threads, opts.Memory = capacity.Threads, capacity.Memory
	return makePlan(a, b, opts, capacity.Workers)
}

func (in *operands[T]) areTwins() bool {
	return in.a.origin() == in.b.origin() && in.refA.Transposed != in.refB.Transposed
}

// surveyGram returns about the entries in the longest row of B if the result is a whole
// sparse Gram matrix, which one such row can make dense. It loads the operands, if that is for this process to do.
func (in *operands[T]) surveyGram(ctx context.Context, s *session, run Execution) (longestRow int64, _ error) {
	_, isScanned := in.b.source.(formats.Scanner)
	_, isCompressed := in.b.source.(formats.CompressedSource)
	if !in.areTwins() || !in.b.info.Sparse || !isScanned && !isCompressed || s.cut(1).Active || s.Executor != nil {
		return 0, nil
	}
	if err := in.loadAll(ctx, s, run); err != nil {
		return 0, err
	}
	return in.b.sparse.LongestRow(), nil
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
	if loaded := cmp.Or(in.sparse, in.origin().sparse); loaded != nil {
		f.Entries = loaded.Entries()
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
	if inner, ok := innerOf(a, b); !ok || a.Rows != job.firstJob().Rows || inner != job.firstJob().Inner || b.Cols != job.Cols {
		return nil, fmt.Errorf("%s (%s) and %s (%s) are not the matrices that the job was planned for", a.Name, shapeText(a), b.Name, shapeText(b))
	}
	r := &runner[T]{
		Job: job, left: in.a, right: in.b,
		pieces: broadcast.NewCache[blocks.Box, *piece[T]](job.Steps.CacheBytes),
		// SharedEntries is what bounds the one table.
		table: broadcast.NewCache[struct{}, *blocks.Table[T]](math.MaxInt64),
		shelf: broadcast.NewCache[struct{}, *shelf](math.MaxInt64), scratch: s.scratch,
	}
	if job.Swapped {
		r.left, r.right = in.b, in.a
	}
	return r, nil
}

func (in *operands[T]) verify() error {
	err := cmp.Or(in.a.source.Verify(), in.b.source.Verify())
	for _, k := range in.kept {
		err = cmp.Or(err, k.source.Verify())
	}
	return err
}

// release frees what only the current product needs.
func (in *operands[T]) release() {
	in.a.close()
	in.b.close()
}

func (in *operands[T]) close() {
	in.release()
	for _, k := range in.kept {
		k.close()
	}
}
