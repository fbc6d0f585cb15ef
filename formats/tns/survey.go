package tns

import (
	"context"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// Splits passes over the indices, unless their base and all sizes are declared:
// an entry's column follows from those.
func (s *source) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	splits := cells.Splits(s.body, size)
	if s.base != formats.Unknown && !slices.Contains(s.sizes, formats.Unknown) {
		return splits, nil
	}
	surveys, err := text.Survey(ctx, splits, s.survey)
	if err != nil {
		return nil, err
	}
	for i := range splits {
		splits[i].Survey = surveys[i]
	}
	return splits, s.Reconcile(splits)
}

// Reconcile implements formats.Reconciler.
func (*source) Reconcile(splits []partition.Split) error {
	partition.JoinSurveys(splits)
	return nil
}

func (s *source) survey(ctx context.Context, split partition.Split) (partition.Survey, error) {
	lines := s.body.Lines(ctx, split.Span, text.MaxHeader)
	defer lines.Close()
	found := partition.Survey{Largest: slices.Repeat([]int64{-1}, len(s.sizes))}
	for lines.More() {
		if lines.LargestIndices(found.Largest, s.separator, found.ZeroBased) {
			continue
		}
		t, isCell, err := s.parseTuple(lines, max(0, s.base))
		if err != nil {
			return found, err
		}
		for axis := 0; isCell && axis < len(s.sizes); axis++ {
			found.Largest[axis] = max(found.Largest[axis], t.indices[axis])
			found.ZeroBased = found.ZeroBased || t.indices[axis] == 0
		}
		lines.Skip()
	}
	return found, lines.Err()
}

// settle returns the base and the sizes, with what is not declared taken from a survey.
func (y *layout) settle(found partition.Survey) (base int64, sizes ndarray.Shape) {
	base, sizes = found.Base(y.base), slices.Clone(y.sizes)
	for axis, size := range sizes {
		if size == formats.Unknown {
			sizes[axis] = found.Size(axis, base)
		}
	}
	return base, sizes
}
