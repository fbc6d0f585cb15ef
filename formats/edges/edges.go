// Package edges owns edge lists: a line "from to [weight]" for each edge of a
// graph, as SNAP, KONECT, the Network Repository and NetworkX write them.
package edges

import (
	"context"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// Name is the format's name in format= and in messages.
const Name = "edges"

type source struct {
	*storage.Input
	layout
	// body is the text after any column names.
	body *text.File
	info formats.Info
}

// Open returns the adjacency matrix as a formats.Scanner that owns in. It is
// square, up to the largest id, unless both rows= and cols= are given.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	y, err := newLayout(file, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	s, err := y.open(in, file)
	if err != nil {
		return nil, err
	}
	return s, nil
}

// OpenPart implements formats.Leader.
func (s *source) OpenPart(in *storage.Input) (formats.Source, error) {
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	part, err := s.open(in, file)
	if err != nil {
		return nil, err
	}
	return part, nil
}

func (y layout) open(in *storage.Input, file *text.File) (*source, error) {
	first, err := cells.FirstLines(file, 2)
	if err != nil {
		return nil, err
	}
	inferred := y.rows == formats.Unknown
	s := &source{Input: in, layout: y, body: file, info: formats.Info{
		Name: in.Name(), Format: Name, Rows: y.rows, Cols: y.cols, InferredRows: inferred, InferredCols: inferred,
		Entries: cells.Estimate(file), Type: blocks.Float64, Untyped: true, Sparse: true, Indexed: true, Notes: append(file.Notes(), y.notes...),
	}}
	if y.mirrored {
		s.info.Entries *= 2
	}
	if len(first) == 2 && namesColumns(first[0].Text) && !namesColumns(first[1].Text) {
		if err := y.checkNames(first[0].Text); err != nil {
			return nil, fmt.Errorf("%s: %w", in.Name(), err)
		}
		s.info.Notes = append(s.info.Notes, "header "+text.Quote(first[0].Text))
		s.body, first = file.From(first[0].Next), first[1:]
	}
	if len(first) > 0 {
		s.separator = cells.SeparatorOf(first[0].Text)
	} else if len(file.Head()) == 0 && inferred {
		return nil, fmt.Errorf("%s is empty; if it is a graph with no edges, give its number of nodes with rows=", in.Name())
	}
	return s, nil
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	return cells.Splits(s.body, size), nil
}

func (s *source) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	shape := text.TupleShape{
		Axes: []text.Axis{{Size: cells.Limit(s.rows), RowStep: 1}, {Size: cells.Limit(s.cols), ColStep: 1}},
		Base: s.base, Separator: s.separator, Valued: text.OptionalValue, Open: s.timed,
	}
	if s.weights == "false" {
		shape.Valued = text.IgnoredValue
	}
	var both formats.Cells
	return cells.ScanTuples(ctx, s.body, split.Span, maxLine, &shape, s.parse, func(batch formats.Cells) error {
		if !s.mirrored {
			return yield(batch)
		}
		both = cells.Mirror(both, batch, false)
		return yield(both)
	})
}

func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	info := s.info
	if info.Entries = total.Records; s.mirrored {
		info.Entries *= 2
	}
	if info.InferredRows {
		info.Rows = max(total.Rows, total.Cols)
		info.Cols = info.Rows
	}
	return info, nil
}

// FinishParts implements formats.Leader.
func (s *source) FinishParts(total formats.Tally) (formats.Info, error) { return s.Finish(total) }
