package mapmm

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
)

// Operand is an open matrix, or its transpose.
type Operand struct {
	source     formats.Source
	opener     formats.Opener
	descriptor string
	transposed bool
	norm       formats.Norm
}

var errNoOperand = errors.New("an operand is nil")

// Open opens the matrix that a descriptor names, such as "x.npy" or
// "x.ijv?rows=10". The opener for all file formats is in formats/all.
func Open(ctx context.Context, opener formats.Opener, descriptor string) (Operand, error) {
	source, err := opener.Open(ctx, descriptor)
	o := From(source)
	o.opener, o.descriptor = opener, descriptor
	return o, err
}

// From returns a source as an operand. The sources for matrices in memory are
// in formats/mem.
func From(source formats.Source) Operand {
	source, norm := formats.Unscaled(source)
	return Operand{source: source, norm: norm}
}

func (o Operand) reference() Reference { return Reference{o.descriptor, o.transposed, o.norm} }

// T returns the transpose, which shares the source. As in NumPy, it does
// nothing to a vector.
func (o Operand) T() Operand {
	o.transposed = !o.transposed
	return o
}

// Source returns the matrix as it is stored, without any transpose or norm.
func (o Operand) Source() formats.Source { return o.source }

// Descriptor returns what the operand was opened by, if anything.
func (o Operand) Descriptor() string { return o.descriptor }

// Close closes the source.
func (o Operand) Close() error {
	if o.source == nil {
		return nil
	}
	return o.source.Close()
}

// transposeInfo describes the transpose of a matrix.
func transposeInfo(info formats.Info) formats.Info {
	info.Rows, info.Cols = info.Cols, info.Rows
	info.InferredRows, info.InferredCols = info.InferredCols, info.InferredRows
	info.UnsureRows, info.UnsureCols = info.UnsureCols, info.UnsureRows
	info.RowGroup, info.ColGroup = info.ColGroup, info.RowGroup
	info.ColMajor = !info.ColMajor
	return info
}

func shapeKnown(info formats.Info) bool {
	return info.Rows != formats.Unknown && info.Cols != formats.Unknown
}

// storedBytes estimates the size of a matrix in memory.
func storedBytes(info formats.Info, t blocks.Type) int64 {
	if info.Sparse {
		return sparseBytes(max(0, info.Entries), t)
	}
	return saturate.Mul(max(0, info.Rows), max(0, info.Cols), t.Size())
}

func sparseBytes(entries int64, t blocks.Type) int64 { return saturate.Mul(entries, 8+t.Size()) }
