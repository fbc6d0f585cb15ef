// Package libsvm owns the format of LIBSVM, SVMlight, XGBoost and Spark: a line
// "label[:weight] [qid:n] index:value …" for each row.
package libsvm

import (
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// Name is the format's name in format= and in messages.
const Name = "libsvm"

type source struct {
	*storage.Input
	layout
	// body is the text after any header.
	body *text.File
	info formats.Info
}

// Open returns a formats.Scanner that owns in. It gives the features or, under
// the option part=, the labels, weights or query ids.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	meta, err := mtd.Read(in.FS(), in.Name())
	if err != nil {
		return nil, err
	}
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	seen := look(file.Head())
	y, err := newLayout(seen, meta, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	if len(file.Head()) == 0 && y.rows == formats.Unknown {
		return nil, fmt.Errorf("%s is empty; if it is a matrix of no rows, add rows=0", in.Name())
	}
	s := y.open(in, file, seen)
	if y.headed {
		first, err := cells.FirstLines(file, 1)
		if err != nil {
			return nil, err
		}
		s.body = file.From(first[0].Next)
	}
	return s, nil
}

// OpenPart implements formats.Leader.
func (s *source) OpenPart(in *storage.Input) (formats.Source, error) {
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	if s.headed {
		return nil, fmt.Errorf("%s starts with its counts, so it is a whole matrix and cannot have %s as a part", s.Name(), in.Name())
	}
	return s.open(in, file, look(file.Head())), nil
}

func (y layout) open(in *storage.Input, file *text.File, seen sample) *source {
	// The rows stay open even if declared, so that no plan is made before the base is known.
	info := formats.Info{
		Name: in.Name(), Format: Name, Rows: formats.Unknown, Cols: y.cols, InferredCols: y.cols == formats.Unknown,
		Entries: cells.Extrapolate(file, seen.pairs+seen.bare), Type: blocks.Float64, Untyped: true, Sparse: true, Notes: append(file.Notes(), y.notes...),
	}
	if y.base != formats.Unknown {
		info.Rows = y.rows
	}
	if y.part != features {
		info.Entries = cells.Estimate(file)
	}
	if y.part.isColumn() {
		info.Sparse, info.Vector = false, true
	}
	return &source{Input: in, layout: y, body: file, info: info}
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (tally formats.Tally, err error) {
	r := s.newReader(ctx, split.Span, split.First, split.Survey.Base(s.base))
	defer r.lines.Close()
	if r.labelLast = s.hasLabelColumn(split.Survey); r.labelLast {
		r.shape.Cols--
	}
	var column []float64
	tally, err = cells.Batches(r.fill, func(batch formats.Cells) error {
		if !s.part.isColumn() {
			return yield(batch)
		}
		column = column[:0]
		for _, cell := range batch {
			column = append(column, cell.Val)
		}
		return yield(formats.Tile{Row: batch[0].Row, Values: blocks.RowMajor(len(column), 1, column)})
	})
	tally.Rows, tally.Survey = r.shape.Row+1, split.Survey
	return tally, err
}

// hasLabelColumn reports whether SystemDS's metadata counts the label as the last column.
func (y *layout) hasLabelColumn(found partition.Survey) bool {
	return y.mayCountLabel && found.Size(0, found.Base(y.base)) == y.cols-1
}

func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	if s.rows != formats.Unknown && total.Rows != s.rows {
		return s.info, fmt.Errorf("%s is declared to have %d rows and lists %d, so it may be cut off", s.Name(), s.rows, total.Rows)
	}
	return s.FinishParts(total)
}

// FinishParts implements formats.Leader.
func (s *source) FinishParts(total formats.Tally) (formats.Info, error) {
	info := s.info
	if info.Rows, info.Entries = total.Rows, total.Records; info.InferredCols {
		info.Cols = total.Cols
	}
	if s.part != features {
		return info, nil
	}
	base, labels := total.Survey.Base(s.base), "labels left out"
	if s.hasLabelColumn(total.Survey) {
		labels = "label in the last column, as .mtd counts it"
	}
	if s.base == formats.Unknown && base == 1 {
		info.UnsureCols = total.Cols
	}
	info.Notes = append(slices.Clip(info.Notes), fmt.Sprintf("%d-based", base), labels)
	return info, nil
}
