package reblock

import (
	"context"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// PreparedDense is a source that can be read by box as it is, such as one whose
// cells lie on other machines.
type PreparedDense[T blocks.Float] interface {
	formats.Source
	Prepared() Dense[T]
}

// PreparedSparse is the same for a sparse matrix, which is already turned as it is wanted.
type PreparedSparse[T blocks.Float] interface {
	formats.Source
	Prepared() *Sparse[T]
}

// Borrowed returns the matrix for one who must not close it.
func (s *Sparse[T]) Borrowed() *Sparse[T] {
	return &Sparse[T]{borrowed[T]{s.reader}, s.entries, s.fences}
}

type borrowed[T blocks.Float] struct{ SparseReader[T] }

func (borrowed[T]) Close() error { return nil }

// ReadBox is Dense.Read for a row-major matrix and a box that is not empty.
type ReadBox[T blocks.Float] func(box blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error)

// NewDense returns the row-major matrix that read gives the cells of.
func NewDense[T blocks.Float](rows, cols int64, read ReadBox[T]) Dense[T] {
	return Dense[T]{lines: &lines[T]{count: rows, length: cols, remote: read}}
}

// DenseIn returns the matrix whose rows follow each other in file.
func DenseIn[T blocks.Float](file io.ReaderAt, rows, cols int64) Dense[T] {
	return Dense[T]{lines: &lines[T]{count: rows, length: cols, stride: cols, read: readerOf[T](file)}}
}

func readerOf[T blocks.Float](file io.ReaderAt) func(at int64, dst []T) error {
	return func(at int64, dst []T) error {
		_, err := file.ReadAt(memory.Bytes(dst), at*blocks.TypeOf[T]().Size())
		return err
	}
}

// NewSparse returns the matrix that reader gives up to so many entries of. The
// fences are ascending rows with about equal entries between them.
func NewSparse[T blocks.Float](reader SparseReader[T], entries int64, fences []int64) *Sparse[T] {
	return &Sparse[T]{reader: reader, entries: entries, fences: fences}
}

// ScannerOf returns what a load of src would scan, or nil if it would read src in place.
func ScannerOf(ctx context.Context, src formats.Source, transpose bool) (formats.Scanner, error) {
	switch src := src.(type) {
	case formats.DenseSource:
		return nil, nil
	case formats.CompressedSource:
		_, scanner, err := readCompressed[float64](ctx, src, transpose, 1)
		// A source that can scan itself does so under AsScanner, so the splits must be its own.
		if _, scans := src.(formats.Scanner); scanner == nil || !scans {
			return scanner, err
		}
	}
	scanner, _ := src.(formats.Scanner)
	return scanner, nil
}
