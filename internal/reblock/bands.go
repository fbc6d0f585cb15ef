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
	bands []formats.Band
}

// CutBands returns nil if src is read in place, or has no bands.
func CutBands(ctx context.Context, src formats.Source) (*Bands, error) {
	banded, ok := src.(formats.Banded)
	if _, inPlace := src.(formats.DenseSource); inPlace || !ok {
		return nil, nil
	}
	bands, err := banded.Bands(ctx, defaultSplit)
	if err != nil || len(bands) == 0 {
		return nil, err
	}
	return &Bands{banded, bands}, nil
}

// Rows returns the rows of all bands.
func (b *Bands) Rows() blocks.Range {
	return blocks.Range{From: b.bands[0].Rows.From, To: b.bands[len(b.bands)-1].Rows.To}
}

// Groups cuts the bands into groups of at most so many rows, or else of one band.
func (b *Bands) Groups(rows int64) (groups []*Bands) {
	for rest := b.bands; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].Rows.To-rest[0].Rows.From <= rows {
			n++
		}
		groups, rest = append(groups, &Bands{b.Scanner, rest[:n]}), rest[n:]
	}
	return groups
}

// Splits implements formats.Scanner.
func (b *Bands) Splits(context.Context, int64) ([]partition.Split, error) {
	return partition.Splits(blocks.Range{To: int64(len(b.bands))}, 1), nil
}

// Scan implements formats.Scanner.
func (b *Bands) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	return b.bands[split.Span.From].Scan(ctx, maxLine, yield)
}
