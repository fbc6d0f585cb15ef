package libsvm

import (
	"bytes"
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// finding is what a pass over a split found.
type finding struct {
	partition.Survey
	rows, features int64
}

// Splits counts the rows in each split, since their place follows from that, and
// looks for the index 0 unless the base is declared.
func (s *source) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	splits := cells.Splits(s.body, size)
	_, err := s.survey(ctx, splits, len(splits) > 1)
	return splits, err
}

// CountedSplits implements formats.Counter.
func (s *source) CountedSplits(ctx context.Context, size int64) ([]partition.Split, int64, error) {
	splits := cells.Splits(s.body, size)
	rows, err := s.survey(ctx, splits, true)
	return splits, rows, err
}

// Reconcile implements formats.Reconciler.
func (*source) Reconcile(splits []partition.Split) error {
	partition.JoinSurveys(splits)
	return nil
}

// survey completes the splits. If counted, it returns the number of rows.
func (s *source) survey(ctx context.Context, splits []partition.Split, counted bool) (rows int64, err error) {
	findings, err := text.Survey(ctx, splits, func(ctx context.Context, split partition.Split) (finding, error) {
		if s.mayCountLabel {
			return s.measure(ctx, split.Span)
		}
		return s.skim(ctx, split.Span, counted)
	})
	if err != nil {
		return 0, err
	}
	var listed int64
	for i, found := range findings {
		splits[i].First, splits[i].Survey = rows, found.Survey
		rows, listed = rows+found.rows, listed+found.features
	}
	// The last features may be all zero. SystemDS's count still shows its labels.
	if s.mayCountLabel && s.nonZeros > listed && len(splits) > 0 {
		splits[0].Survey = splits[0].Survey.Join(partition.Survey{Largest: []int64{s.cols - 2 + s.base}})
	}
	return rows, s.Reconcile(splits)
}

// measure parses all rows, to find the largest index.
func (s *source) measure(ctx context.Context, span blocks.Range) (finding, error) {
	r := s.newReader(ctx, span, 0, s.base)
	defer r.lines.Close()
	tally, err := cells.Batches(r.fill, func(formats.Cells) error { return nil })
	return finding{partition.Survey{Largest: []int64{tally.Cols - 1 + s.base}}, r.shape.Row + 1, tally.Records}, err
}

// skim parses only the rows that may have the index 0, and none after one that has.
func (s *source) skim(ctx context.Context, span blocks.Range, counted bool) (found finding, err error) {
	seeking := s.part == features && s.base == formats.Unknown
	if !seeking && !counted {
		return found, nil
	}
	r := s.newReader(ctx, span, 0, 0)
	defer r.lines.Close()
	for seeking || counted {
		more, starts, err := r.next()
		if err == nil && more && seeking {
			found.ZeroBased = r.hasIndexZero(starts)
			seeking = !found.ZeroBased
		}
		if found.rows = r.shape.Row + 1; !more || err != nil {
			return found, err
		}
	}
	return found, nil
}

// hasIndexZero looks at the current line. It leaves a bad one for the scan to
// report, which finds the first.
func (r *reader) hasIndexZero(starts bool) bool {
	suspect := r.lines.MayLeadWithZero(len(r.line)) || bytes.HasPrefix(r.line, []byte("0")) && (!starts || r.leading == firstFeature)
	var err *syntaxError
	// The prefix also tells how the rest of a folded line is separated.
	if starts && (suspect || r.folded) {
		r.at, err = r.parse(r.line, r.leading)
	}
	for suspect && err == nil {
		var f feature
		at := r.at
		if f, r.at, err = parseFeature(r.line, at, r.commas); r.at == at {
			break
		}
		if err == nil && f.index == 0 {
			return true
		}
	}
	return false
}
