package csv

import (
	"context"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/text"
)

// Labels implements formats.Labeled.
func (s *source) Labels(ctx context.Context) formats.Labels {
	labels := s.selection.Labels(func(yield func([]byte, error) bool) {
		if err := s.walkLabels(ctx, func(label []byte) bool { return yield(label, nil) }); err != nil {
			yield(nil, locate(ctx, s.file, err))
		}
	})
	if labels.Cols != nil && s.width > maxJudged {
		// Only the first names are in memory.
		labels.Cols.All = func(yield func([]byte, error) bool) {
			more := true
			err := s.readNames(ctx, s.file, s.headerAt, func(column int, name []byte) bool {
				more = s.run(column) == 0 || yield(name, nil)
				return more
			})
			if err != nil && more {
				yield(nil, locate(ctx, s.file, err))
			}
		}
	}
	return labels
}

// walkLabels gives use the label of each row, for as long as it returns true.
func (s *source) walkLabels(ctx context.Context, use func([]byte) bool) error {
	r := s.read(ctx, s.body, s.body.Span(), text.MaxLine)
	defer r.Close()
	for {
		empty, found := r.nextRow(s.layout)
		if !found {
			empty.rows = s.trailing(empty.rows)
		}
		for range empty.rows {
			if !use(nil) {
				return nil
			}
		}
		if !found {
			return r.err()
		}
		var label []byte
		for range s.selection.Label + 1 {
			label, _ = r.next()
		}
		switch {
		case r.err() != nil:
			return r.err()
		case len(label) > maxCell && s.selection.Carries():
			return faultAt(r.cellAt, "the id in %s is longer than the limit of %d KiB", s.columnName(s.selection.Label), maxCell>>10)
		case !use(label):
			return nil
		}
		r.skipRecord()
	}
}
