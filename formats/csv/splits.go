package csv

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/partition"
)

// counted is the records that start in a span, if its first line starts one.
type counted struct {
	// The records lie from start to end, and the last row that holds anything ends at rowsEnd.
	start, rowsEnd, end int64
	// rows counts those up to rowsEnd, and emptyAfter the empty ones after that.
	rows, emptyAfter int64
	err              error
}

func (y *layout) count(ctx context.Context, body *text.File, span blocks.Range) counted {
	r := y.read(ctx, body, span, text.MaxLine)
	defer r.Close()
	c := counted{start: r.Offset()}
	for {
		if y.totals != skip && r.More() {
			if rows := r.skipPlainRows(); rows > 0 {
				c.rows, c.rowsEnd = c.rows+rows, r.Offset()
				continue
			}
		}
		empty, found := r.nextRow(y)
		if !found {
			c.end, c.emptyAfter, c.err = r.Offset(), empty.rows, r.err()
			return c
		}
		r.skipRecord()
		c.rows, c.rowsEnd = c.rows+empty.rows+1, r.Offset()
	}
}

// trailing returns how many of the empty rows at the end of the file are rows of the matrix.
func (y *layout) trailing(empty int64) int64 {
	if y.emptyRows == keepAll {
		return empty
	}
	return 0
}

// Splits counts nothing if there is one split, so a stream is decoded only once.
func (s *source) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	if splits := s.body.Splits(size); len(splits) <= 1 {
		return splits, nil
	}
	splits, _, err := s.Bands(ctx, size)
	return splits, err
}

// Bands implements formats.Banded. A stream has none, as counting its rows would decode it twice.
func (s *source) Bands(ctx context.Context, size int64) ([]partition.Split, int64, error) {
	if len(s.body.Splits(size)) <= 1 {
		return nil, 0, nil
	}
	splits, rows, err := s.CountedSplits(ctx, size)
	if err == nil && !s.isPart {
		err = s.checkRows(rows)
	}
	return splits, rows, err
}

// CountedSplits cuts the file after rows that hold something.
//
// Whether a line starts a record or lies inside quotes depends on all before it.
// So each span is counted in parallel on the guess that it does, and counted
// again if the span before it turns out to end elsewhere.
func (s *source) CountedSplits(ctx context.Context, size int64) (splits []partition.Split, rows int64, err error) {
	spans, whole := s.body.Splits(size), s.body.Span()
	guesses, err := text.Survey(ctx, spans, func(ctx context.Context, split partition.Split) (counted, error) {
		return s.count(ctx, s.body, split.Span), nil
	})
	if err != nil || len(spans) == 0 {
		return nil, 0, err
	}
	from, at, empty := whole.From, s.body.Start(), int64(0)
	for i, c := range guesses {
		if i > 0 && at >= spans[i].Span.To {
			continue
		}
		if c.start != at {
			c = s.count(ctx, s.body, blocks.Range{From: at, To: spans[i].Span.To})
		}
		if c.err != nil {
			return nil, 0, locate(ctx, s.file, c.err)
		}
		if c.rows > 0 {
			splits = append(splits, partition.Split{Span: blocks.Range{From: from, To: c.rowsEnd}, First: rows})
			from, rows, empty = c.rowsEnd, rows+empty+c.rows, 0
		}
		at, empty = c.end, empty+c.emptyAfter
	}
	if len(splits) == 0 {
		splits = []partition.Split{{Span: whole}}
	}
	splits[len(splits)-1].Span.To = whole.To
	return splits, rows + s.trailing(empty), nil
}
