package mem

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// Index is the types that the indices of a sparse matrix may have.
type Index interface{ int | int32 | int64 }

// newSparse infers each Unknown dimension from its indices. Such a one may widen
// to match the other operand.
func newSparse[I Index, T blocks.Float](rows, cols int64, rowIndices, colIndices []I, values []T) (source, error) {
	s := newSource(rows, cols, blocks.TypeOf[T]())
	s.info.Sparse, s.info.Entries = true, int64(len(values))
	if s.info.InferredRows = rows == formats.Unknown; s.info.InferredRows {
		s.info.Rows = sizeFor(rowIndices)
	}
	if s.info.InferredCols = cols == formats.Unknown; s.info.InferredCols {
		s.info.Cols = sizeFor(colIndices)
	}
	return s, checkShape(rows, cols)
}

// sizeFor returns the least dimension that holds those indices that any can hold.
// Reading finds the others.
func sizeFor[I Index](indices []I) int64 {
	if len(indices) == 0 {
		return 0
	}
	return max(0, min(int64(slices.Max(indices)), blocks.MaxDimension-1)+1)
}

type compressed struct {
	source
	arrays formats.Compressed
}

func (c *compressed) Compressed() formats.Compressed { return c.arrays }

// CSR returns a source for compressed sparse rows. Row i has the entries
// pointers[i] to pointers[i+1]-1 of indices and values, in any order; duplicates
// are summed. A bad pointer or index fails the job that reads it.
func CSR[I Index, T blocks.Float](rows, cols int64, pointers, indices []I, values []T) (formats.Source, error) {
	if rows == formats.Unknown {
		rows = max(0, int64(len(pointers))-1)
	}
	return newCompressed(rows, cols, false, pointers, indices, values)
}

// CSC is CSR for compressed sparse columns.
func CSC[I Index, T blocks.Float](rows, cols int64, pointers, indices []I, values []T) (formats.Source, error) {
	if cols == formats.Unknown {
		cols = max(0, int64(len(pointers))-1)
	}
	return newCompressed(rows, cols, true, pointers, indices, values)
}

func newCompressed[I Index, T blocks.Float](rows, cols int64, byColumn bool, pointers, indices []I, values []T) (formats.Source, error) {
	lines, form := rows, "CSR"
	if byColumn {
		lines, form = cols, "CSC"
	}
	if int64(len(pointers))-1 != lines || len(pointers) == 0 || len(indices) != len(values) {
		return nil, fmt.Errorf("%d pointers, %d indices and %d values do not make a %d × %d %s matrix", len(pointers), len(indices), len(values), rows, cols, form)
	}
	// Entries past the last pointer would be lost without a sign.
	if last := pointers[lines]; int64(last) != int64(len(values)) {
		return nil, fmt.Errorf("the pointers of a %s matrix end at %d, but it has %d values", form, last, len(values))
	}
	s, err := newSparse(rows, cols, indices, indices, values)
	if err != nil {
		return nil, err
	}
	// No job would look at these.
	if len(values) > 0 && min(s.info.Rows, s.info.Cols) == 0 {
		return nil, fmt.Errorf("a %d × %d %s matrix has no place for the index %d", s.info.Rows, s.info.Cols, form, indices[0])
	}
	return &compressed{s, formats.Compressed{
		ByColumn: byColumn, Pointers: formats.Slice[I](pointers), Indices: formats.Slice[I](indices), Values: formats.Slice[T](values),
	}}, nil
}

// COO returns a source for entries in any order; duplicates are summed. A bad
// index fails the job that reads it.
func COO[I Index, T blocks.Float](rows, cols int64, rowIndices, colIndices []I, values []T) (formats.Source, error) {
	if len(rowIndices) != len(values) || len(colIndices) != len(values) {
		return nil, fmt.Errorf("%d row indices, %d column indices and %d values do not make a COO matrix", len(rowIndices), len(colIndices), len(values))
	}
	s, err := newSparse(rows, cols, rowIndices, colIndices, values)
	if err != nil {
		return nil, err
	}
	return &listed{s, func(at int64, dst formats.Cells) error {
		for i := range dst {
			e := at + int64(i)
			row, col := int64(rowIndices[e]), int64(colIndices[e])
			if uint64(row) >= uint64(s.info.Rows) || uint64(col) >= uint64(s.info.Cols) {
				return fmt.Errorf("%s is malformed: entry %d is at (%d, %d), outside %d × %d", s.info.Name, e, row, col, s.info.Rows, s.info.Cols)
			}
			dst[i] = blocks.Cell[float64]{Row: row, Col: col, Val: float64(values[e])}
		}
		return nil
	}}, nil
}

// listed is a list of info.Entries cells that can be read from any position.
type listed struct {
	source
	read func(at int64, dst formats.Cells) error
}

func (l *listed) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	const entryBytes = 16
	return partition.Splits(blocks.Range{To: l.info.Entries}, max(1, size/entryBytes)), nil
}

func (l *listed) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	const batch = 1 << 11
	storage := make(formats.Cells, min(batch, split.Span.Len()))
	for part := range split.Span.Steps(batch) {
		cells := storage[:part.Len()]
		if err := cmp.Or(ctx.Err(), l.read(part.From, cells)); err != nil {
			return formats.Tally{}, err
		}
		if err := yield(cells); err != nil {
			return formats.Tally{}, err
		}
	}
	return formats.Tally{Records: split.Span.Len(), Rows: l.info.Rows, Cols: l.info.Cols}, nil
}

func (l *listed) Finish(formats.Tally) (formats.Info, error) { return l.info, nil }
