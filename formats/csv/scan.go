package csv

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/partition"
)

// scanner parses the rows of one split.
type scanner struct {
	*reader
	y     *layout
	shape text.RowShape
	// fast says that text.Pieces.Numbers reads cells as the layout does.
	fast bool
	out  batcher
	// rowAt is where the last row with a label started.
	rowAt int64
	// endsInTotal says that the last row has a label such as "Total".
	endsInTotal bool
}

func (s *source) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	scan, err := s.scan(ctx, split, maxLine, yield)
	if err == nil && scan.endsInTotal && split.Span.To == s.body.Span().To {
		err = s.checkTotal(ctx, scan.rowAt, maxLine)
	}
	if err != nil {
		return formats.Tally{}, locate(ctx, s.file, err)
	}
	cols := int64(s.values)
	return formats.Tally{Records: scan.out.at - split.First*cols, Rows: scan.out.at / cols, Cols: cols, Missing: scan.shape.Filled}, nil
}

func (s *source) scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (*scanner, error) {
	scan := &scanner{
		reader: s.read(ctx, s.body, split.Span, maxLine), y: s.layout,
		shape: text.RowShape{Separator: s.sep[0], Point: s.notation.mark, Width: s.width, Fills: !s.matrix || s.Fills, Filler: s.Missing},
		out:   newBatcher(s.layout, split.First, s.info.Rows, yield),
	}
	scan.fast = len(s.sep) == 1 && s.sep[0] != s.notation.mark && s.quoting != unquoted &&
		!slices.ContainsFunc(s.missingWords, func(word string) bool { return classify([]byte(word)).isNumber() })
	defer scan.Close()
	defer scan.out.close()
	// A failed read ends the row early, which is not the row's fault.
	err := scan.rows()
	return scan, cmp.Or(scan.err(), err)
}

func (s *scanner) rows() error {
	watchTotals := s.y.totals == ask && s.y.startsWithText
	for {
		empty, found := s.nextRow(s.y)
		if !found {
			empty.rows = s.y.trailing(empty.rows)
		}
		if empty.rows > 0 {
			if err := s.emptyRows(empty); err != nil {
				return err
			}
		}
		if !found {
			return s.out.flush()
		}
		s.rowAt, s.endsInTotal = s.Offset(), watchTotals && s.atTotal()
		if err := s.row(); err != nil {
			return err
		}
	}
}

// row reads the row that the scanner is at, and perhaps more.
func (s *scanner) row() error {
	y := s.y
	// With nothing to skip, runs of numbers go on from row to row.
	unbroken := y.values == y.width
	for col := 0; col < y.width; col++ {
		run := y.run(col)
		if run == 0 {
			if _, ok := s.next(); !ok && !y.Fills {
				return s.shortRow(col)
			}
			continue
		}
		room, err := s.out.room()
		if err != nil {
			return err
		}
		if !unbroken {
			room = room[:min(len(room), run)]
		}
		if !s.ended && s.fast {
			n, next := s.Numbers(room, &s.shape, col)
			if s.out.add(n); n > 0 && next == 0 {
				return nil
			}
			if col, room = next, room[n:]; len(room) == 0 {
				col--
				continue
			}
		}
		if room[0], err = s.cell(col); err != nil {
			return err
		}
		s.out.add(1)
	}
	return s.endRow()
}

// cell reads a value, however it is spelled.
func (s *scanner) cell(col int) (float64, error) {
	cell, ok := s.next()
	if !ok && !s.y.Fills {
		return 0, s.shortRow(col)
	}
	if s.quoted {
		cell = bytes.TrimSpace(cell)
	}
	if len(cell) == 0 {
		return s.emptyCell(s.cellAt, col)
	}
	if isMissing(cell, s.y.missingWords) {
		s.shape.Filled++
		return s.y.Missing, nil
	}
	v, ok := s.y.notation.parse(cell)
	if !ok {
		return 0, faultAt(s.cellAt, "expected a number in %s, found %s; %s", s.y.columnName(col), text.Quote(cell), s.adviceOn(cell))
	}
	return v, nil
}

// emptyCell returns the value of a cell with nothing in it, which SystemDS uses for zeros.
func (s *scanner) emptyCell(at int64, col int) (float64, error) {
	switch meta := s.y.meta; {
	case !s.y.matrix || s.y.Fills:
		s.shape.Filled++
		return s.y.Missing, nil
	case meta.Fill != nil && !*meta.Fill:
		return 0, faultAt(at, "%s is empty, and %s says that no cell is; add missing= with the value for such cells", s.y.columnName(col), meta.Path)
	case meta.Default != nil:
		return *meta.Default, nil
	}
	return 0, nil
}

func (s *scanner) emptyRows(empty gap) error {
	if s.y.emptyRows == ask {
		return faultAt(empty.at, "this row is blank, so its cells may be missing or it may be just a gap: add missing=nan or missing=0 to keep such rows, or blank=skip")
	}
	for range empty.rows * int64(s.y.values) {
		room, err := s.out.room()
		if err != nil {
			return err
		}
		if room[0], err = s.emptyCell(empty.at, 0); err != nil {
			return err
		}
		s.out.add(1)
	}
	return nil
}

// endRow moves past the empty cells that may follow the last column.
func (s *scanner) endRow() error {
	for col := s.y.width; ; col++ {
		cell, ok := s.next()
		if !ok {
			return nil
		}
		if len(cell) > 0 {
			return faultAt(s.cellAt, "expected %d cells, separated by %s, but column %d holds %s",
				s.y.width, separatorName(s.sep), col+1, text.Quote(cell))
		}
	}
}
