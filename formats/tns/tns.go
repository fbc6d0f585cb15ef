// Package tns owns tensor text cells: a line "i1 … id v" for each entry, in any
// order, as FROSTT publishes them and SystemDS writes them.
package tns

import (
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// Name is the format's name in format= and in messages.
const Name = "tns"

type source struct {
	*storage.Input
	layout
	// body is the text after any header.
	body *text.File
	info formats.Info
}

// Open returns a formats.Scanner that owns in. The tensor is unfolded to the
// dimension of mode= by the rest, last index fastest. A dimension comes from
// shape= or rows=, else from a header or the metadata, else from the largest index.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	if err := opts.Allow(Name, "mode", "shape", "base", "type", "rows", "cols"); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	meta, err := mtd.Read(in.FS(), in.Name())
	if err != nil {
		return nil, err
	}
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	first, err := cells.FirstLines(file, headerLines+1)
	if err != nil {
		return nil, err
	}
	s := &source{Input: in}
	start, err := s.decide(first, meta, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	if s.body = file; start > 0 {
		s.body = file.From(start)
	}
	s.info = formats.Info{
		Name: in.Name(), Format: Name, Rows: s.sizes[s.mode], Cols: s.cols, Entries: cells.Estimate(file),
		Type: s.types.held(), Untyped: s.types.held() == blocks.Float64, Sparse: true, Indexed: true, Vector: len(s.sizes) == 1, Notes: file.Notes(),
	}
	if s.cols == formats.Unknown && !slices.Contains(slices.Delete(slices.Clone(s.sizes), s.mode, s.mode+1), formats.Unknown) {
		if _, s.info.Cols, err = s.unfold(s.sizes); err != nil {
			return nil, err
		}
	}
	s.info.InferredRows, s.info.InferredCols = s.info.Rows == formats.Unknown, s.info.Cols == formats.Unknown
	return s, nil
}

func (s *source) Info() formats.Info { return s.info }

// unfold returns the shape of the matrix for a tensor of the given sizes.
func (s *source) unfold(sizes ndarray.Shape) (rows, cols int64, err error) {
	switch rows, cols, err = sizes.Unfold(s.mode); {
	case err != nil:
		return 0, 0, fmt.Errorf("%s: %w", s.Name(), err)
	case s.cols == formats.Unknown:
		return rows, cols, nil
	case cols > s.cols:
		return 0, 0, fmt.Errorf("%s: a tensor of shape %v unfolds to %d columns, which is more than the declared %d", s.Name(), sizes, cols, s.cols)
	}
	return rows, s.cols, nil
}

func (s *source) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	base, sizes := s.settle(split.Survey)
	if _, _, err := s.unfold(sizes); err != nil {
		return formats.Tally{}, err
	}
	shape := text.TupleShape{Axes: make([]text.Axis, len(sizes)), Base: base, Separator: s.separator, Convert: s.types.converter()}
	for axis, step := range sizes.ColumnSteps(s.mode) {
		shape.Axes[axis] = text.Axis{Size: sizes[axis], ColStep: step}
	}
	shape.Axes[s.mode].RowStep = 1
	parse := func(lines *text.Lines) (blocks.Cell[float64], bool, error) { return s.parseCell(lines, &shape) }
	tally, err := cells.ScanTuples(ctx, s.body, split.Span, maxLine, &shape, parse, func(batch formats.Cells) error { return yield(batch) })
	tally.Survey = split.Survey
	return tally, err
}

func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	if s.entries != formats.Unknown && total.Records != s.entries {
		return s.info, fmt.Errorf("%s: its header declares %d entries and it lists %d", s.Name(), s.entries, total.Records)
	}
	return s.FinishParts(total)
}

// FinishParts implements formats.Leader.
func (s *source) FinishParts(total formats.Tally) (info formats.Info, err error) {
	base, sizes := s.settle(total.Survey)
	info = s.info
	info.Entries = total.Records
	info.Notes = append(slices.Clip(info.Notes), fmt.Sprintf("%d-based", base), sizes.Note(s.mode))
	if s.types != nil {
		info.Notes = append(info.Notes, "stored as "+s.types.String())
	}
	info.Rows, info.Cols, err = s.unfold(sizes)
	// Of the dimensions in the columns, only the slowest that is in use can grow without moving cells.
	across := func(shape ndarray.Shape) ndarray.Shape { return slices.Delete(slices.Clone(shape), s.mode, s.mode+1) }
	slowest := slices.IndexFunc(across(sizes), func(size int64) bool { return size > 1 })
	if info.InferredCols && slowest >= 0 && slices.Contains(across(s.sizes)[slowest+1:], formats.Unknown) {
		info.ColGroup, _ = across(sizes)[slowest+1:].Product()
	}
	return info, err
}

// OpenPart implements formats.Leader.
func (s *source) OpenPart(in *storage.Input) (formats.Source, error) {
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	part := &source{Input: in, layout: s.layout, body: file, info: s.info}
	part.info.Name, part.info.Entries = in.Name(), cells.Estimate(file)
	return part, nil
}
