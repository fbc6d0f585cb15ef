package mapmm

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/formats"
)

// operands is the two inputs of a product.
type operands[T blocks.Float] struct {
	a, b       *input[T]
	refA, refB Reference
}

func newOperands[T blocks.Float](a, b Operand) *operands[T] {
	in := &operands[T]{
		a: newInput[T](a.source), refA: Reference{a.descriptor, a.transposed},
		b: newInput[T](b.source), refB: Reference{b.descriptor, b.transposed},
	}
	// A vector is given as a column, and takes the orientation that its side needs.
	if in.a.info.Vector {
		in.refA.Transposed = true
	}
	if in.b.info.Vector {
		in.refB.Transposed = false
	}
	return in
}

func (in *operands[T]) infos() (a, b formats.Info) {
	return oriented(in.a.info, in.refA.Transposed), oriented(in.b.info, in.refB.Transposed)
}

// plan reads an operand only if nothing else tells its shape.
func (in *operands[T]) plan(ctx context.Context, s *session) (*Plan, error) {
	swapped := swaps(in.infos())
	if !shapeKnown(in.a.info) {
		if err := in.a.load(ctx, s, in.refA.Transposed != swapped); err != nil {
			return nil, err
		}
	}
	if !shapeKnown(in.b.info) {
		if err := in.b.load(ctx, s, in.refB.Transposed != swapped); err != nil {
			return nil, err
		}
	}
	swapped = swaps(in.infos())
	return newPlan(in.a.factor(in.refA, swapped), in.b.factor(in.refB, swapped), s.Options)
}

func (in *input[T]) factor(ref Reference, swapped bool) factor {
	f := factor{Info: oriented(in.info, ref.Transposed), reference: ref, inMemory: in.slice() != nil}
	switch source := in.source.(type) {
	case formats.CompressedSource:
		f.reblocked = source.Compressed().ByColumn != (ref.Transposed != swapped)
	case formats.DenseSource:
		_, stride := source.Dense()
		f.gaps = stride > oriented(in.info, in.info.ColMajor).Cols
	case formats.Scanner:
		f.reblocked = true
	}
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
