package shard

import (
	"context"
	"fmt"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/normalize"
	"github.com/mapmm/mapmm/internal/reblock"
)

// Operand is a source that tasks read by box. Its Close does nothing, since it
// outlives the runners that use it.
type Operand interface {
	formats.Source
	Free()
}

// Pull has consume read what Held.Send writes for a box.
type Pull func(ctx context.Context, box blocks.Box, consume func(io.Reader) error) error

// Means is what a process has for reading an operand.
type Means struct {
	// Locate returns a shard if it is here, and else the way to it.
	Locate  func(shard int) (Held, Pull)
	Scratch formats.Scratch
	// Sorting returns what has room for as many bands as may now be gathered at once, each in SortBytes.
	Sorting func() chan struct{}
}

type operand struct {
	info formats.Info
	free func()
}

func (o operand) Info() formats.Info { return o.info }
func (operand) Verify() error        { return nil }
func (operand) Close() error         { return nil }
func (o operand) Free()              { o.free() }

type denseOperand[T blocks.Float] struct {
	operand
	cells reblock.Dense[T]
}

func (o denseOperand[T]) Prepared() reblock.Dense[T] { return o.cells }

// newDense makes an operand that owns the source's cells. Nothing is lost if closing them fails.
func newDense[T blocks.Float](ctx context.Context, l Layout, cells reblock.Dense[T], means Means) Operand {
	var owner io.Closer = cells
	if l.Norm != "" {
		scaled := normalize.NewDense(ctx, cells, l.Info, l.Norm, means.Scratch)
		cells, owner = scaled.Matrix(), scaled
	}
	return denseOperand[T]{operand{l.Info, func() { _ = owner.Close() }}, cells}
}

// unturned returns the source's cells, given those of the layout's form.
func unturned[T blocks.Float](l Layout, cells reblock.Dense[T]) reblock.Dense[T] {
	if l.Turned {
		return cells.T()
	}
	return cells
}

type sparseOperand[T blocks.Float] struct {
	operand
	entries *reblock.Sparse[T]
}

func (o sparseOperand[T]) Prepared() *reblock.Sparse[T] { return o.entries }

// newSparse makes an operand that owns entries. Nothing is lost if closing them fails.
func newSparse[T blocks.Float](l Layout, entries *reblock.Sparse[T]) Operand {
	return sparseOperand[T]{operand{l.Info, func() { _ = entries.Close() }}, entries}
}

// Assemble returns the operand that lies in shards. Its reads end with ctx.
func Assemble[T blocks.Float](ctx context.Context, l Layout, means Means) (Operand, error) {
	if err := l.validate(); err != nil {
		return nil, err
	}
	if l.Info.Sparse {
		return newBands[T](ctx, l, means, nil), nil
	}
	whole := l.Whole()
	return newDense(ctx, l, unturned(l, reblock.NewDense(whole.Rows.To, whole.Cols.To, mosaic[T]{ctx, l.Places, means, l.Info.Scattered}.read)), means), nil
}

// Copied returns the operand of which file holds what Held.Send wrote for all of it.
func Copied[T blocks.Float](ctx context.Context, l Layout, file *io.SectionReader, means Means) (Operand, error) {
	if whole := l.Whole(); !l.Info.Sparse {
		return newDense(ctx, l, unturned(l, reblock.DenseIn[T](file, whole.Rows.To, whole.Cols.To)), means), l.validate()
	}
	l.Bands, means.Locate = nil, func(int) (Held, Pull) {
		return nil, func(_ context.Context, _ blocks.Box, consume func(io.Reader) error) error {
			return consume(io.NewSectionReader(file, 0, file.Size()))
		}
	}
	return Assemble[T](ctx, l, means)
}

// Direct returns the operand that this process reads in place from src.
func Direct[T blocks.Float](ctx context.Context, l Layout, src formats.Source, means Means) (Operand, error) {
	if err := l.validate(); err != nil {
		return nil, err
	}
	if info := src.Info(); info.Rows != l.Info.Rows || info.Cols != l.Info.Cols || info.Sparse != l.Info.Sparse || info.ColMajor != l.Info.ColMajor {
		return nil, fmt.Errorf("%s is not the matrix that the driver found", info.Name)
	}
	res := reblock.Resources{Threads: 1, Memory: SortBytes, Scratch: means.Scratch}
	if l.Info.Sparse {
		entries, _, err := reblock.LoadSparse[T](ctx, src, l.Turned, res)
		if err != nil {
			return nil, err
		}
		if l.Norm != "" {
			return newBands(ctx, l, means, entries), nil
		}
		return newSparse(l, entries), nil
	}
	cells, _, err := reblock.LoadDense[T](ctx, src, res)
	return newDense(ctx, l, cells, means), err
}
