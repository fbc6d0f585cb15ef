package columnar

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// Bands implements formats.Banded.
func (t *table) Bands(ctx context.Context, size int64) (bands []formats.Band, err error) {
	if t.info.Cols == 0 {
		return nil, nil
	}
	cuts := t.starts[1:]
	if len(t.chosen.Values) == 1 {
		if cuts, err = t.rowCuts(ctx, size); err != nil {
			return nil, err
		}
	}
	var from int64
	for _, to := range cuts {
		if to == from {
			continue
		}
		split := partition.Split{Span: blocks.Range{From: from * t.info.Cols, To: to * t.info.Cols}}
		bands = append(bands, formats.Band{
			Rows: blocks.Range{From: from, To: to},
			Scan: func(ctx context.Context, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
				return t.Scan(ctx, split, maxLine, yield)
			},
		})
		from = to
	}
	return bands, nil
}

// rowCuts returns the rows that end the splits of a single column.
func (t *table) rowCuts(ctx context.Context, size int64) (cuts []int64, err error) {
	// To end a row that a split cuts in two, a page has to be decoded twice, so few such cuts are taken.
	const splitsForTornRow = 4
	splits, err := t.Splits(ctx, size)
	joined := 0
	for _, split := range splits {
		if joined++; split.Span.To%t.width == 0 || joined == splitsForTornRow {
			cuts, joined = append(cuts, saturate.CeilDiv(split.Span.To, t.width)), 0
		}
	}
	return cuts, err
}
