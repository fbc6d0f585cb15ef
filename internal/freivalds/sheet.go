package freivalds

import (
	"context"
	"errors"
	"slices"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
)

// sheet holds an S for each of some adjacent rows of its matrices. If those are
// mostly empty, it lists the others, so that its size follows the entries.
type sheet[S any] struct {
	of       []Matrix
	listed   bool
	capacity int64

	span  blocks.Range
	keys  []int64
	cells []S

	keyBuffer  memory.Buffer[int64]
	cellBuffer memory.Buffer[S]
}

func newSheet[S any](rows, bytes int64, of ...Matrix) *sheet[S] {
	var entries int64
	for _, m := range of {
		entries = saturate.Add(entries, m.entries())
	}
	var cell S
	s := &sheet[S]{of: of, listed: rows/4 > entries, capacity: bytes / int64(unsafe.Sizeof(cell))}
	if s.listed {
		s.capacity = min(entries, bytes/(int64(unsafe.Sizeof(cell))+8*int64(len(of))))
	}
	s.capacity = max(1, s.capacity)
	return s
}

func (s *sheet[S]) free() {
	s.keyBuffer.Free()
	s.cellBuffer.Free()
}

var errFull = errors.New("a sheet is full")

// cover clears the sheet, and moves it to as many of the first rows of rest as it holds.
func (s *sheet[S]) cover(ctx context.Context, r *reader, rest blocks.Range) error {
	s.span = rest.Step(s.capacity, 0)
	count := int(s.span.Len())
	if s.listed {
		if err := s.list(ctx, r, rest); err != nil {
			return err
		}
		count = len(s.keys)
	}
	s.cells = s.cellBuffer.Take(count)
	clear(s.cells)
	return nil
}

func (s *sheet[S]) list(ctx context.Context, r *reader, rest blocks.Range) error {
	most := int(s.capacity)
	s.span, s.keys = rest, s.keyBuffer.Take(most * len(s.of))[:0]
	for _, m := range s.of {
		last, full := int64(-1), len(s.keys)+most
		err := r.each(ctx, m, s.span, anyColumn, func(cells *run) error {
			if cells.row <= last {
				return nil
			}
			if last = cells.row; len(s.keys) == full {
				s.span.To = last
				return errFull
			}
			s.keys = append(s.keys, last)
			return nil
		})
		if err != nil && !errors.Is(err, errFull) {
			return err
		}
	}
	slices.Sort(s.keys)
	if s.keys = slices.Compact(s.keys); len(s.keys) > most {
		s.span.To = min(s.span.To, s.keys[most])
	}
	within, _ := slices.BinarySearch(s.keys, s.span.To)
	s.keys = s.keys[:within]
	return nil
}

// at returns the place of a row of the span, or nil if the row is empty.
func (s *sheet[S]) at(row int64) *S {
	if s.listed {
		return s.search(row)
	}
	return &s.cells[row-s.span.From]
}

func (s *sheet[S]) search(row int64) *S {
	if i, found := slices.BinarySearch(s.keys, row); found {
		return &s.cells[i]
	}
	return nil
}

// row returns the row of cell i, or the end of the span for the one after the last.
func (s *sheet[S]) row(i int64) int64 {
	switch {
	case i == int64(len(s.cells)):
		return s.span.To
	case s.listed:
		return s.keys[i]
	}
	return s.span.From + i
}
