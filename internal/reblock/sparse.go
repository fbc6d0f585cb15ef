package reblock

import (
	"context"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// Sparse reads a sparse matrix in row-major order. It is safe for concurrent
// use, each goroutine with its own Buffer.
type Sparse[T blocks.Float] struct {
	reader  SparseReader[T]
	entries int64
	// fences are the rows of evenly spaced entries, the first one included.
	fences []int64
}

// SparseReader is where the entries of a Sparse come from.
type SparseReader[T blocks.Float] interface {
	// Scan is Sparse.Scan for a box and a matrix that are not empty.
	Scan(box blocks.Box, buf *Buffer[T], yield func(*blocks.Sparse[T]) error) error
	Close() error
}

// fenceStride returns the entries from one fence to the next.
func fenceStride(entries int64) int64 {
	const finest, mostFences = 256, 1 << 14
	return max(finest, blocks.Range{To: entries}.Count(mostFences))
}

// LoadSparse gives the source's matrix or, if transpose, its transpose. The Info
// is the source's own, with its shape settled. The source must stay open while
// the matrix is in use.
func LoadSparse[T blocks.Float](ctx context.Context, src formats.Source, transpose bool, res Resources) (*Sparse[T], formats.Info, error) {
	return loadSparse[T](ctx, src, transpose, res, res.limits)
}

func loadSparse[T blocks.Float](ctx context.Context, src formats.Source, transpose bool, res Resources, plan func(records, recordSize int64) limits) (*Sparse[T], formats.Info, error) {
	switch src := src.(type) {
	case PreparedSparse[T]:
		return src.Prepared().Borrowed(), src.Info(), nil
	case formats.CompressedSource:
		inPlace, scanner, err := readCompressed[T](ctx, src, transpose, res.Threads)
		if scanner == nil {
			return inPlace, src.Info(), err
		}
		return sortCells[T](ctx, scanner, transpose, res, plan)
	case formats.Scanner:
		return sortCells[T](ctx, src, transpose, res, plan)
	}
	return nil, formats.Info{}, fmt.Errorf("%s cannot be read as a sparse matrix", src.Info().Name)
}

// readCompressed returns the matrix if it can be read in place, and else a scanner of it.
func readCompressed[T blocks.Float](ctx context.Context, src formats.CompressedSource, transpose bool, threads int) (*Sparse[T], formats.Scanner, error) {
	c, err := openCompressed(src)
	if err != nil {
		return nil, nil, err
	}
	fences, pageable, err := c.survey(ctx, max(1, threads), c.ByColumn == transpose)
	switch {
	case err != nil:
		return nil, nil, err
	case pageable:
		return &Sparse[T]{reader: compressedRows[T]{c}, entries: c.entries, fences: fences}, nil, nil
	}
	return nil, compressedScanner{src, c}, nil
}

// Entries returns the number of entries. For a matrix that is read in place it
// is an upper bound, which counts duplicates and stored zeros.
func (s *Sparse[T]) Entries() int64 { return s.entries }

// Scan yields exactly the entries in box, in row-major order, in canonical
// blocks that are not empty and hold at most PageEntries. A row may go on in the
// next block. A block is valid until yield returns.
func (s *Sparse[T]) Scan(box blocks.Box, buf *Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	if s.entries == 0 || box.Rows.Len() == 0 || box.Cols.Len() == 0 {
		return nil
	}
	return s.reader.Scan(box, buf, yield)
}

// RowCuts returns at most parts-1 ascending rows that cut the matrix into bands
// of about equal entries. Each is the first row of a band.
func (s *Sparse[T]) RowCuts(parts int64) []int64 {
	count := int64(len(s.fences))
	parts = min(parts, count)
	var cuts []int64
	for part, last := int64(1), int64(-1); part < parts; part++ {
		last = max(last, s.fences[0])
		// If a long row takes up more than a band, the next one starts after it.
		row := s.fences[part*count/parts]
		if row == last && row < s.fences[count-1] {
			row++
		}
		if row > last {
			cuts, last = append(cuts, row), row
		}
	}
	return cuts
}

// LongestRow returns a lower bound on the entries of the longest row. It is short by
// less than two fences, and is 0 if no row reaches from one to the next.
func (s *Sparse[T]) LongestRow() int64 {
	var longest, run int64
	for i := 1; i < len(s.fences); i++ {
		if run++; s.fences[i] != s.fences[i-1] {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest * fenceStride(s.entries)
}

// Close frees the matrix's scratch. It does not close the source.
func (s *Sparse[T]) Close() error { return s.reader.Close() }
