package csv

import (
	"context"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// Bands implements formats.Banded. A stream has none, as counting its rows would decode it twice.
func (s *source) Bands(ctx context.Context, size int64) ([]formats.Band, error) {
	if len(s.body.Splits(size)) <= 1 {
		return nil, nil
	}
	splits, end, err := s.CountedSplits(ctx, size)
	if err != nil {
		return nil, err
	}
	if err := s.checkRows(end); err != nil {
		return nil, err
	}
	bands := make([]formats.Band, len(splits))
	for i, split := range slices.Backward(splits) {
		bands[i].Rows, end = blocks.Range{From: split.First, To: end}, split.First
		bands[i].Scan = func(ctx context.Context, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
			return s.Scan(ctx, split, maxLine, yield)
		}
	}
	return bands, nil
}
