package mtx

import (
	"context"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// coordinate is a file that lists entries with their indices.
type coordinate struct {
	source
	layout cells.Layout
	// vouched says that the user chose the symmetry, so any entry may be mirrored.
	vouched bool
	upper   lazy[bool]
}

func openCoordinate(s source, vouched bool) *coordinate {
	c := &coordinate{source: s, vouched: vouched, layout: cells.Layout{
		Rows: s.rows, Cols: s.cols, Vector: s.vector, Pattern: s.pattern, Placeholder: s.entries == 0,
	}}
	_, size := s.body.Size()
	c.info.Entries = min(s.entries, (size+1)/int64(2*c.layout.Fields()))
	if s.symmetry != general {
		c.info.Entries *= 2
	}
	return c
}

func (c *coordinate) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	return cells.Splits(c.body, size), nil
}

func (c *coordinate) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	if c.symmetry == general {
		return c.layout.Scan(ctx, c.body, split.Span, maxLine, func(batch formats.Cells) error { return yield(batch) })
	}
	layout := c.layout
	if !c.vouched {
		upper, err := c.upper.get(func() (bool, error) { return c.startsAboveDiagonal(ctx, maxLine) })
		if err != nil {
			return formats.Tally{}, err
		}
		layout.Band = c.triangle(upper)
	}
	var both formats.Cells
	tally, err := layout.Scan(ctx, c.body, split.Span, maxLine, func(batch formats.Cells) error {
		both = cells.Mirror(both, batch, c.symmetry == skew)
		return yield(both)
	})
	tally.Rows = max(tally.Rows, tally.Cols)
	tally.Cols = tally.Rows
	return tally, err
}

// startsAboveDiagonal finds the side of the first non-zero that is off the diagonal.
func (c *coordinate) startsAboveDiagonal(ctx context.Context, maxLine int64) (upper bool, err error) {
	found := errors.New("found")
	_, err = c.layout.Scan(ctx, c.body, c.body.Span(), maxLine, func(batch formats.Cells) error {
		for _, cell := range batch {
			if cell.Row != cell.Col && cell.Val != 0 {
				upper = cell.Row < cell.Col
				return found
			}
		}
		return nil
	})
	if errors.Is(err, found) {
		err = nil
	}
	return upper, err
}

// triangle keeps the entries on one side of the diagonal. The format asks for
// the lower, and some writers use the upper. But a file with both may be a whole
// matrix under a wrong banner, and mirroring would silently double its values.
func (c *coordinate) triangle(upper bool) *cells.Band {
	gap := int64(0)
	if c.symmetry == skew {
		gap = 1
	}
	band := &cells.Band{Diagonals: cells.Everywhere, Stray: func(cell blocks.Cell[float64]) string {
		switch {
		case cell.Val == 0:
			return ""
		case cell.Row == cell.Col:
			return "is on the diagonal, which is zero in a skew-symmetric matrix; to keep it, add symmetry=" + string(skew)
		}
		return fmt.Sprintf("is across the diagonal from earlier entries, but a %[1]s file lists one triangle: "+
			"add symmetry=general if it lists the whole matrix, or symmetry=%[1]s to mirror every entry", c.symmetry)
	}}
	if upper {
		band.Diagonals.To = 1 - gap
	} else {
		band.Diagonals.From = gap
	}
	return band
}

func (c *coordinate) Finish(total formats.Tally) (formats.Info, error) {
	if total.Records != c.entries {
		return formats.Info{}, c.miscount("entries", c.entries, total.Records)
	}
	return c.info, nil
}
