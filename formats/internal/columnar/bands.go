package columnar

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// Bands implements formats.Banded. Several columns are cut only between groups.
func (t *table) Bands(ctx context.Context, size int64) (bands []partition.Split, rows int64, err error) {
	if t.info.Cols == 0 {
		return nil, 0, nil
	}
	cuts := t.starts[1:]
	if len(t.chosen.Values) == 1 {
		cuts, err = t.rowCuts(ctx, size)
	}
	for _, cut := range cuts {
		if cut > rows {
			bands, rows = append(bands, partition.Split{Span: blocks.Range{From: rows * t.info.Cols, To: cut * t.info.Cols}, First: rows}), cut
		}
	}
	return bands, rows, err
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
