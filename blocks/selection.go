package blocks

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Cut says which values of a product are kept. NaN never is. The zero value is no cut.
type Cut struct {
	Active bool
	// TopK, unless it is 0, keeps so many of each row's largest values. Ties go to the lower column.
	TopK int64
	// Threshold is the least value that is kept, once it is rounded to the product's type.
	Threshold    float64
	SkipDiagonal bool
	// BestFirst orders each row by value, where a block is otherwise ordered by column.
	BestFirst bool
}

// KeptBytes is what a Selection needs for each value that it may hold, and for
// each row. They lie on Go's heap, where they may cost twice their size.
const KeptBytes = 64

// Selection applies a Cut to a band of rows, each of which it is fed in ascending
// columns. Unlike other blocks, those that it emits may hold zeros.
type Selection[T Float] struct {
	cut Cut
	// most is the room that all rows together may take, in values.
	most, taken int
	first       int64
	rows        []candidates[T]
	out         emitter[T]
}

// candidates is the best values of one row so far. Once they are TopK, they are a heap with the worst on top.
type candidates[T Float] struct {
	// least is the smallest value that would be kept now.
	least T
	kept  []candidate[T]
}

type candidate[T Float] struct {
	col int64
	val T
}

// rank is negative if c is the better one.
func (c candidate[T]) rank(o candidate[T]) int {
	switch {
	case c.val > o.val:
		return -1
	case c.val < o.val:
		return 1
	}
	return int(min(max(c.col-o.col, -1), 1))
}

// NewSelection returns a selection that holds at most so many values, and at least 2.
func NewSelection[T Float](cut Cut, most int) *Selection[T] {
	return &Selection[T]{cut: cut, most: max(2, most)}
}

// Start begins a band, of which it may take only the first rows. It will call
// emit with pieces of the result, each valid until emit returns.
func (s *Selection[T]) Start(rows Range, emit func(*Sparse[T]) error) {
	s.out.emit, s.first = emit, rows.From
	each := int64(2)
	if math.IsInf(s.cut.Threshold, -1) {
		each = max(each, 1+s.cut.TopK)
	} else if s.taken > s.most/2 {
		s.resize(0) // The room that earlier rows took says little about these.
	}
	s.resize(int(min(rows.Len(), int64(s.most)/each+1)))
	for i := range s.rows {
		s.rows[i] = candidates[T]{T(s.cut.Threshold), s.rows[i].kept[:0]}
	}
}

func (s *Selection[T]) resize(rows int) {
	for i := rows; i < len(s.rows); i++ {
		s.taken -= cap(s.rows[i].kept)
		s.rows[i] = candidates[T]{}
	}
	s.rows = slices.Grow(s.rows, max(0, rows-len(s.rows)))[:rows]
}

// Rows returns those that are still in the band. The last ones are given up
// whenever the values outgrow their room, and are for another band.
func (s *Selection[T]) Rows() Range { return Range{s.first, s.first + int64(len(s.rows))} }

// AddTile offers a tile of the band's rows, whose first column is col.
func (s *Selection[T]) AddTile(col int64, tile Dense[T]) error {
	if !tile.IsRowMajor() {
		for j := range tile.Cols {
			for i, v := range tile.T().Row(j) {
				if i < len(s.rows) && v >= s.rows[i].least {
					if err := s.offer(i, col+int64(j), v); err != nil {
						return err
					}
				}
			}
		}
		return nil
	}
	for i := range len(s.rows) {
		values := tile.Row(i)
		for j := 0; i < len(s.rows); j++ {
			if j += firstAtLeast(values[j:], s.rows[i].least); j == len(values) {
				break
			}
			if err := s.offer(i, col+int64(j), values[j]); err != nil {
				return err
			}
		}
	}
	return nil
}

// firstAtLeast returns the position of the first value that reaches least, or else the length.
func firstAtLeast[T Float](values []T, least T) int {
	j := 0
	for ; j+8 <= len(values); j += 8 {
		v := (*[8]T)(values[j : j+8])
		if v[0] >= least || v[1] >= least || v[2] >= least || v[3] >= least ||
			v[4] >= least || v[5] >= least || v[6] >= least || v[7] >= least {
			break
		}
	}
	for ; j < len(values); j++ {
		if values[j] >= least {
			break
		}
	}
	return j
}

// AddEntries offers the next entries of a sparse product, in row-major order. Its
// band is one row, which moves on as they do.
func (s *Selection[T]) AddEntries(entries *Sparse[T]) error {
	for r, row := range entries.Row {
		if row != s.first {
			if err := s.emitRows(); err != nil {
				return err
			}
			s.Start(Range{row, row + 1}, s.out.emit)
		}
		col, val := entries.Entries(r)
		for e := firstAtLeast(val, s.rows[0].least); e < len(val); e += 1 + firstAtLeast(val[e+1:], s.rows[0].least) {
			if err := s.offer(0, col[e], val[e]); err != nil {
				return err
			}
		}
	}
	return nil
}

// offer takes a value that reaches its row's least.
func (s *Selection[T]) offer(i int, col int64, val T) error {
	row, c := &s.rows[i], candidate[T]{col, val}
	switch {
	case s.cut.SkipDiagonal && col == s.first+int64(i):
		return nil
	case s.cut.TopK > 0 && int64(len(row.kept)) == s.cut.TopK:
		row.kept[0] = c
		row.sink(0)
	default:
		if len(row.kept) == cap(row.kept) {
			if err := s.makeRoom(i); err != nil || i >= len(s.rows) {
				return err
			}
		}
		if row.kept = append(row.kept, c); int64(len(row.kept)) != s.cut.TopK {
			return nil
		}
		for at := len(row.kept)/2 - 1; at >= 0; at-- {
			row.sink(at)
		}
	}
	// A later column loses a tie, so it needs the next larger value.
	row.least = above(row.kept[0].val)
	return nil
}

// above returns the least value that is larger than v or, if there is none, NaN.
func above[T Float](v T) T {
	switch {
	case math.IsInf(float64(v), 1):
		return T(math.NaN())
	case TypeOf[T]() == Float32:
		return T(math.Nextafter32(float32(v), float32(math.Inf(1))))
	}
	return T(math.Nextafter(float64(v), math.Inf(1)))
}

// sink moves a candidate down the heap until none below it is worse.
func (c *candidates[T]) sink(at int) {
	for kept := c.kept; 2*at+1 < len(kept); {
		worse := 2*at + 1
		if worse+1 < len(kept) && kept[worse+1].rank(kept[worse]) > 0 {
			worse++
		}
		if kept[worse].rank(kept[at]) < 0 {
			return
		}
		kept[at], kept[worse], at = kept[worse], kept[at], worse
	}
}

// makeRoom lets row i take another value, unless it has to give that row up.
func (s *Selection[T]) makeRoom(i int) error {
	row := &s.rows[i]
	size := min(max(4, 2*cap(row.kept)), s.most)
	if s.cut.TopK > 0 {
		size = int(min(max(16, int64(size)), s.cut.TopK, int64(s.most)))
	}
	for len(s.rows) > 1 && (size == cap(row.kept) || s.taken+size-cap(row.kept) > s.most) {
		if s.resize(len(s.rows) / 2); i >= len(s.rows) {
			return nil
		}
	}
	switch {
	case size > cap(row.kept):
		s.taken += size - cap(row.kept)
		row.kept = append(make([]candidate[T], 0, size), row.kept...)
		return nil
	case s.cut.TopK > 0 || s.cut.BestFirst:
		return fmt.Errorf("row %d of the result has more than the %d values that the memory cap lets a thread rank; keep fewer, use fewer threads, or allow more memory", s.first, s.most)
	}
	// These are final, and in order.
	return s.emitRows()
}

func (s *Selection[T]) emitRows() error {
	for i := range s.rows {
		kept := s.rows[i].kept
		switch s.rows[i].kept = kept[:0]; {
		case s.cut.BestFirst:
			slices.SortFunc(kept, candidate[T].rank)
		case int64(len(kept)) == s.cut.TopK:
			slices.SortFunc(kept, func(a, b candidate[T]) int { return cmp.Compare(a.col, b.col) })
		}
		for part := range slices.Chunk(kept, PieceEntries) {
			col, val, err := s.out.room(len(part))
			if err != nil {
				return err
			}
			for e, c := range part {
				col[e], val[e] = c.col, c.val
			}
			s.out.keepAll(s.first+int64(i), len(part))
		}
	}
	return nil
}

// Finish emits what is kept of the band's rows.
func (s *Selection[T]) Finish() error {
	if err := s.emitRows(); err != nil {
		return err
	}
	return s.out.flush()
}
