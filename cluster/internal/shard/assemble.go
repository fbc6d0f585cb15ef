package shard

import (
	"context"
	"fmt"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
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
	// Sorting has room for as many bands as may be gathered at once, each in SortBytes.
	Sorting chan struct{}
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

// newDense makes an operand of cells in the layout's form.
func newDense[T blocks.Float](l Layout, cells reblock.Dense[T]) Operand {
	if l.Turned {
		cells = cells.T()
	}
	return denseOperand[T]{operand{l.Info, func() {}}, cells}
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
		return newSparse(l, reblock.NewSparse(newBands[T](ctx, l, means), l.Entries, append([]int64{0}, l.Bands...))), nil
	}
	whole := l.Whole()
	return newDense(l, reblock.NewDense(whole.Rows.To, whole.Cols.To, mosaic[T]{ctx, l.Places, means}.read)), nil
}

// Copied returns the operand of which file holds what Held.Send wrote for all of it.
func Copied[T blocks.Float](ctx context.Context, l Layout, file *io.SectionReader, means Means) (Operand, error) {
	if whole := l.Whole(); !l.Info.Sparse {
		return newDense(l, reblock.DenseIn[T](file, whole.Rows.To, whole.Cols.To)), nil
	}
	l.Bands, means.Locate = nil, func(int) (Held, Pull) {
		return nil, func(_ context.Context, _ blocks.Box, consume func(io.Reader) error) error {
			return consume(io.NewSectionReader(file, 0, file.Size()))
		}
	}
	return Assemble[T](ctx, l, means)
}

// Direct returns the operand that this process reads in place from src.
func Direct[T blocks.Float](ctx context.Context, l Layout, src formats.Source, res reblock.Resources) (Operand, error) {
	if info := src.Info(); info.Rows != l.Info.Rows || info.Cols != l.Info.Cols || info.Sparse != l.Info.Sparse || info.ColMajor != l.Info.ColMajor {
		return nil, fmt.Errorf("%s is not the matrix that the driver found", info.Name)
	}
	if l.Info.Sparse {
		entries, _, err := reblock.LoadSparse[T](ctx, src, l.Turned, res)
		if err != nil {
			return nil, err
		}
		return newSparse(l, entries), nil
	}
	cells, _, err := reblock.LoadDense[T](ctx, src, res)
	return denseOperand[T]{operand{l.Info, func() { _ = cells.Close() }}, cells}, err
}
