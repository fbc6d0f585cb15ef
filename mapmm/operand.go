package mapmm

import (
	"context"
	"errors"
	"reflect"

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
	// identity is shared by an operand's copies, since its source may not be comparable.
	identity *formats.Source
	// inherited is set for a product within a chain, whose names are those of its factors.
	inherited *labels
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
	return Operand{source: source, norm: norm, identity: &source}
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

// Norm returns what scales the rows of the source, if anything.
func (o Operand) Norm() formats.Norm { return o.norm }

// Descriptor returns what the operand was opened by, if anything.
func (o Operand) Descriptor() string { return o.descriptor }

// SameMatrix reports whether two operands are one matrix, whether or not they are transposed.
func (o Operand) SameMatrix(other Operand) bool {
	if o.norm != other.norm {
		return false
	}
	if o.identity == other.identity || same(o.source, other.source) {
		return true
	}
	// If a file was replaced between the two, the earlier source fails its Verify, and the job with it.
	return o.opener != nil && same(o.opener, other.opener) && o.descriptor == other.descriptor && reflect.DeepEqual(o.source.Info(), other.source.Info())
}

// IsTransposeOf reports whether two operands are one matrix, and just one is transposed.
func (o Operand) IsTransposeOf(other Operand) bool {
	return o.transposed != other.transposed && o.SameMatrix(other)
}

// same is == for interfaces that may hold maps or slices, which would panic.
func same[I comparable](a, b I) bool { return reflect.ValueOf(a).Comparable() && a == b }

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
