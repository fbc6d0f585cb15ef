package parts

import (
	"context"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/formats"
)

// Labels implements formats.Labeled. The columns' names are the first part's,
// and the rows' are those of each part in turn.
func (m *matrix) Labels(ctx context.Context) formats.Labels {
	labels := labelsOf(ctx, m.first)
	if labels.Rows == nil || m.info.Indexed {
		return labels
	}
	labels.Rows = &formats.Names{Title: labels.Rows.Title, All: func(yield func([]byte, error) bool) {
		if err := m.walkRows(ctx, yield); err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}}
	return labels
}

func labelsOf(ctx context.Context, source formats.Source) formats.Labels {
	if labeled, ok := source.(formats.Labeled); ok {
		return labeled.Labels(ctx)
	}
	return formats.Labels{}
}

var errStopped = errors.New("the walk was stopped")

func (m *matrix) walkRows(ctx context.Context, yield func([]byte, error) bool) error {
	for i, p := range m.parts {
		if p.rows == 0 {
			continue
		}
		err := m.with(ctx, i, func(source formats.Source) error {
			names := labelsOf(ctx, source).Rows
			if names == nil {
				return fmt.Errorf("%s has no row ids, and %s has", source.Info().Name, m.first.Info().Name)
			}
			for name, err := range names.All {
				if err != nil {
					return err
				}
				if !yield(name, nil) {
					return errStopped
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
