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
	if info.Vector {
		info, turned, turn = asRow(info), !turned, !turn
	}
	if turned {
		turnedInfo := formats.Info{Name: info.Name, Rows: info.Cols, Cols: info.Rows}
		if raw, err = copyOf(ctx, raw, raw.Scanner(turnedInfo), true, res); err != nil {
			return nil, err
		}
	}
	return copyOf(ctx, raw, scanner[T]{raw.Scanner(info), raw, norm}, turn, res)
}

// copyOf loads a scanner of raw, and closes raw. Nothing is lost if that fails.
func copyOf[T blocks.Float](ctx context.Context, raw *reblock.Sparse[T], s formats.Scanner, turn bool, res reblock.Resources) (*reblock.Sparse[T], error) {
	copied, _, err := reblock.LoadSparse[T](ctx, s, turn, res)
	_ = raw.Close()
	return copied, err
}

// scanner scales the rows that a matrix's own scanner yields.
type scanner[T blocks.Float] struct {
	formats.Scanner
	matrix *reblock.Sparse[T]
	norm   formats.Norm
}

// Scan reads each stretch of rows twice, since a row may be longer than memory.
func (s scanner[T]) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (_ formats.Tally, err error) {
	var buf reblock.Buffer[T]
	defer buf.Free()
	var divisors []divisor[T]
	for rest := split.Span; rest.Len() > 0; rest.From = split.Span.To {
		split.Span = rest
		if divisors, split.Span.To, err = s.measure(ctx, blocks.Box{Rows: rest, Cols: blocks.Range{To: s.Info().Cols}}, &buf, divisors[:0]); err != nil {
			return formats.Tally{}, err
		}
		current, by, next := int64(-1), divisor[T]{1, 1}, divisors
		if _, err := s.Scanner.Scan(ctx, split, maxLine, func(batch formats.Batch) error {
			cells := batch.(formats.Cells)
			for e, cell := range cells {
				// Only a file that has changed has more rows than it had, and its source says so.
				if cell.Row != current && len(next) > 0 {
					current, by, next = cell.Row, next[0], next[1:]
				}
				cells[e].Val = float64(by.divide(T(cell.Val)))
			}
			return yield(cells)
		}); err != nil {
			return formats.Tally{}, err
		}
	}
	return formats.Tally{}, nil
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
