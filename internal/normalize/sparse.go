package normalize

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// Sparse returns a copy, in scratch, of a matrix with its rows scaled, and closes raw.
// A matrix of any number of rows has no room for a table of their lengths, so it
// is sorted by rows first if raw is turned, and by columns afterwards if turn is set.
// info describes the matrix before either.
func Sparse[T blocks.Float](ctx context.Context, raw *reblock.Sparse[T], info formats.Info, norm formats.Norm, turned, turn bool, res reblock.Resources) (_ *reblock.Sparse[T], err error) {
	if turned {
		if raw, err = (scanner[T]{raw, info.Name, info.Cols, info.Rows, ""}).copy(ctx, true, res); err != nil {
			return nil, err
		}
	}
	return scanner[T]{raw, info.Name, info.Rows, info.Cols, norm}.copy(ctx, turn, res)
}

// scanner is a formats.Scanner of a matrix, whose rows it scales if it has a norm.
type scanner[T blocks.Float] struct {
	matrix     *reblock.Sparse[T]
	name       string
	rows, cols int64
	norm       formats.Norm
}

// copy closes the matrix. Nothing is lost if that fails.
func (s scanner[T]) copy(ctx context.Context, turn bool, res reblock.Resources) (*reblock.Sparse[T], error) {
	copied, _, err := reblock.LoadSparse[T](ctx, s, turn, res)
	_ = s.matrix.Close()
	return copied, err
}

func (s scanner[T]) Info() formats.Info {
	return formats.Info{Name: s.name, Rows: s.rows, Cols: s.cols, Entries: s.matrix.Entries(), Sparse: true}
}

func (scanner[T]) Verify() error { return nil }

func (scanner[T]) Close() error { return nil }

func (s scanner[T]) Finish(formats.Tally) (formats.Info, error) { return s.Info(), nil }

// Splits gives spans of whole rows.
func (s scanner[T]) Splits(_ context.Context, size int64) (splits []partition.Split, _ error) {
	const entryBytes = 16
	var from int64
	for _, to := range append(s.matrix.RowCuts(s.matrix.Entries()/max(1, size/entryBytes)+1), s.rows) {
		splits, from = append(splits, partition.Split{Span: blocks.Range{From: from, To: to}}), to
	}
	return splits, nil
}

// Scan reads each stretch of rows twice, since a row may be longer than memory.
func (s scanner[T]) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (_ formats.Tally, err error) {
	const batch = 1 << 11
	var buf reblock.Buffer[T]
	defer buf.Free()
	var divisors []divisor[T]
	cells := make(formats.Cells, 0, batch)
	for rest := split.Span; rest.Len() > 0; {
		box := blocks.Box{Rows: rest, Cols: blocks.Range{To: s.cols}}
		if s.norm != "" {
			if divisors, box.Rows.To, err = s.measure(ctx, box, &buf, divisors[:0]); err != nil {
				return formats.Tally{}, err
			}
		}
		current, by, next := int64(-1), divisor[T]{1, 1}, divisors
		if err := s.matrix.Scan(box, &buf, func(page *blocks.Sparse[T]) error {
			for cell := range page.Cells() {
				// Only a file that has changed has more rows than it had, and its source says so.
				if cell.Row != current && len(next) > 0 {
					current, by, next = cell.Row, next[0], next[1:]
				}
				if cells = append(cells, blocks.Cell[float64]{Row: cell.Row, Col: cell.Col, Val: float64(by.divide(cell.Val))}); len(cells) == batch {
					if err := yield(cells); err != nil {
						return err
					}
					cells = cells[:0]
				}
			}
			return nil
		}); err != nil {
			return formats.Tally{}, err
		}
		rest.From = box.Rows.To
	}
	return formats.Tally{}, yield(cells)
}

var errEnough = errors.New("enough rows are measured")

// measure appends a divisor for each of the first rows of box that have entries, and returns where those end.
func (s scanner[T]) measure(ctx context.Context, box blocks.Box, buf *reblock.Buffer[T], divisors []divisor[T]) (_ []divisor[T], end int64, _ error) {
	var running length[T]
	current, end := int64(-1), box.Rows.To
	err := s.matrix.Scan(box, buf, func(page *blocks.Sparse[T]) error {
		for r, row := range page.Row {
			if row != current && current >= 0 {
				if divisors, running = append(divisors, running.divisor(s.norm)), (length[T]{}); len(divisors) == reblock.PageEntries {
					end = row
					return errEnough
				}
			}
			_, values := page.Entries(r)
			running.add(values, s.norm)
			current = row
		}
		return ctx.Err()
	})
	if errors.Is(err, errEnough) {
		return divisors, end, nil
	}
	return append(divisors, running.divisor(s.norm)), end, err
}
