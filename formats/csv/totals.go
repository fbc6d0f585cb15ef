package csv

import (
	"context"
	"math"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// checkTotal fails if the last row, which starts at an offset and has a label
// such as "Total", is the sum of the others. The label alone could be anything's.
func (s *source) checkTotal(ctx context.Context, at, maxLine int64) error {
	// Totals are rounded as they are shown.
	const compared, tolerance = 64, 1e-3
	var sums, last [compared]float64
	scan, err := s.scan(ctx, partition.Split{Span: s.body.Span()}, maxLine, func(batch formats.Batch) error {
		tile := batch.(formats.Tile)
		for i := range tile.Values.Rows {
			for j := int(min(tile.Col, compared)); j < compared && j-int(tile.Col) < tile.Values.Cols; j++ {
				if !math.IsNaN(last[j]) {
					sums[j] += last[j]
				}
				last[j] = tile.Values.At(i, j-int(tile.Col))
			}
		}
		return nil
	})
	if err != nil || scan.out.at < 3*int64(s.values) {
		return err
	}
	filled, summed := 0, 0
	for j, total := range last {
		if total != 0 && !math.IsNaN(total) {
			if filled++; math.Abs(sums[j]-total) <= tolerance*math.Abs(total) {
				summed++
			}
		}
	}
	if summed == 0 || 2*summed < filled {
		return nil
	}
	return faultAt(at, "the last row is the total of the others: add totals=skip to leave it out, or totals=keep")
}
