package blocks

import (
	"iter"
	"slices"
)

// Cell is one entry of a matrix, with 0-based indices.
type Cell[T Float] struct {
	Row, Col int64
	Val      T
}

// Sparse is a sparse block in doubly compressed rows: only rows that have
// entries are listed, so its size follows the entries and never the shape.
// Indices are those of the whole matrix, so a block is any subset of its entries.
//
// Row[r] has entries Ptr[r] to Ptr[r+1]-1 of Col and Val. Rows ascend, columns
// ascend within a row, and no value is zero. Ptr need not start at 0, which
// lets a view share Col and Val. The zero value is an empty block.
type Sparse[T Float] struct {
	Row []int64
	Ptr []int64
	Col []int64
	Val []T
}

// Len returns the number of entries.
func (s *Sparse[T]) Len() int {
	if len(s.Row) == 0 {
		return 0
	}
	return int(s.Ptr[len(s.Row)] - s.Ptr[0])
}

// Entries returns the columns and values of listed row r.
func (s *Sparse[T]) Entries(r int) ([]int64, []T) {
	from, to := s.Ptr[r], s.Ptr[r+1]
	return s.Col[from:to], s.Val[from:to]
}

// Cells yields the entries in row-major order.
func (s *Sparse[T]) Cells() iter.Seq[Cell[T]] {
	return func(yield func(Cell[T]) bool) {
		for r, row := range s.Row {
			for e := s.Ptr[r]; e < s.Ptr[r+1]; e++ {
				if !yield(Cell[T]{row, s.Col[e], s.Val[e]}) {
					return
				}
			}
		}
	}
}

// SliceRows returns a view of the entries that lie in the given rows.
func (s *Sparse[T]) SliceRows(rows Range) Sparse[T] {
	from, _ := slices.BinarySearch(s.Row, rows.From)
	to, _ := slices.BinarySearch(s.Row, rows.To)
	if from >= to {
		return Sparse[T]{}
	}
	return Sparse[T]{Row: s.Row[from:to], Ptr: s.Ptr[from : to+1], Col: s.Col, Val: s.Val}
}

// Reset empties the block and keeps its storage.
func (s *Sparse[T]) Reset() {
	s.Row, s.Ptr, s.Col, s.Val = s.Row[:0], s.Ptr[:0], s.Col[:0], s.Val[:0]
}

// Append adds an entry that follows all others in row-major order. It drops a zero.
func (s *Sparse[T]) Append(row, col int64, v T) {
	if v == 0 {
		return
	}
	s.Col, s.Val = append(s.Col, col), append(s.Val, v)
	s.EndRow(row)
}

// EndRow assigns to row the entries that were appended to Col and Val since
// the last call. The row is the last listed one, or follows it.
func (s *Sparse[T]) EndRow(row int64) {
	if len(s.Ptr) == 0 {
		s.Ptr = append(s.Ptr, 0)
	}
	last, end := len(s.Row), int64(len(s.Col))
	switch {
	case end == s.Ptr[last]:
	case last > 0 && s.Row[last-1] == row:
		s.Ptr[last] = end
	default:
		s.Row, s.Ptr = append(s.Row, row), append(s.Ptr, end)
	}
}

// AppendColumns appends those entries of src that lie in the given columns.
func (s *Sparse[T]) AppendColumns(src *Sparse[T], cols Range) {
	for r, row := range src.Row {
		col, val := src.Entries(r)
		from, to := within(col, cols)
		s.Col, s.Val = append(s.Col, col[from:to]...), append(s.Val, val[from:to]...)
		s.EndRow(row)
	}
}

// within returns the positions of the ascending indices that lie in r.
func within(indices []int64, r Range) (from, to int) {
	to = len(indices)
	if to > 0 && indices[0] < r.From {
		from, _ = slices.BinarySearch(indices, r.From)
	}
	if to > 0 && indices[to-1] >= r.To {
		to, _ = slices.BinarySearch(indices, r.To)
	}
	return from, max(from, to)
}

// AppendDense appends the non-zero cells of d, whose first cell is (row, col).
func (s *Sparse[T]) AppendDense(row, col int64, d Dense[T]) {
	for i := range d.Rows {
		for j := range d.Cols {
			if v := d.At(i, j); v != 0 {
				s.Col, s.Val = append(s.Col, col+int64(j)), append(s.Val, v)
			}
		}
		s.EndRow(row + int64(i))
	}
}

// Scatter fills dst with the cells of box, zeros included.
func (s *Sparse[T]) Scatter(box Box, dst Dense[T]) {
	dst.Clear()
	part := s.SliceRows(box.Rows)
	for r, row := range part.Row {
		col, val := part.Entries(r)
		from, to := within(col, box.Cols)
		for e := from; e < to; e++ {
			dst.Set(int(row-box.Rows.From), int(col[e]-box.Cols.From), val[e])
		}
	}
}
