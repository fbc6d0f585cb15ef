package reblock

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// Bands is a dense source that is cut between rows. Cursors can read it once,
// with no spool. It is also a Scanner, whose splits are the bands.
type Bands struct {
	formats.Scanner
	bands []partition.Split
	// end is the row after the last.
	end int64
}

// CutBands returns nil if src is read in place, or has no bands.
func CutBands(ctx context.Context, src formats.Source) (*Bands, error) {
	banded, ok := src.(formats.Banded)
	if _, inPlace := src.(formats.DenseSource); inPlace || !ok {
		return nil, nil
	}
	bands, rows, err := banded.Bands(ctx, defaultSplit)
	if err != nil || len(bands) == 0 {
		return nil, err
	}
	return &Bands{banded, bands, rows}, nil
}

// start returns the first row of band i, which may be the one after the last.
func (b *Bands) start(i int) int64 {
	if i == len(b.bands) {
		return b.end
	}
	return b.bands[i].Part.Rows.From + b.bands[i].First
}

// Rows returns the rows of all bands.
func (b *Bands) Rows() blocks.Range { return blocks.Range{From: b.start(0), To: b.end} }

// Groups cuts the bands into groups of at most so many rows, or else of one band.
func (b *Bands) Groups(rows int64) (groups []*Bands) {
	for from, to := 0, 1; to <= len(b.bands); to++ {
		if to == len(b.bands) || b.start(to+1)-b.start(from) > rows {
			groups, from = append(groups, &Bands{b.Scanner, b.bands[from:to], b.start(to)}), to
		}
	}
	return groups
}

// Splits implements formats.Scanner.
func (b *Bands) Splits(context.Context, int64) ([]partition.Split, error) { return b.bands, nil }
