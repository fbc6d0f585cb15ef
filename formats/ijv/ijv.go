// Package ijv owns SystemDS's text cell format: a line "i j v" for each entry,
// 1-based and in any order, with the shape in a .mtd file beside it.
package ijv

import (
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/formats/mtx"
	"github.com/mapmm/mapmm/formats/tns"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/internal/text/cells"
	"github.com/mapmm/mapmm/partition"
)

// Name is the format's name in format= and in messages.
const Name = "ijv"

// placeholder is how SystemDS writes a matrix of zeros, and the shortest line.
const placeholder = "0 0 0\n"

type source struct {
	*storage.Input
	file *text.File
	info formats.Info
	// hint is the metadata's count of non-zeros, or formats.Unknown.
	hint int64
}

// Open returns a formats.Scanner that owns in. Each dimension comes from the
// option rows= or cols=, else from the metadata, else from the largest index.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	meta, err := mtd.Read(in.FS(), in.Name())
	if err != nil {
		return nil, err
	}
	// SystemDS gives its tensors the same format and extension.
	if meta != nil && meta.DataType == "tensor" {
		return tns.Open(in, opts)
	}
	if err := opts.Allow(Name, "rows", "cols"); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	file, err := text.Open(in)
	if err != nil {
		return nil, err
	}
	// The banner would pass for a comment, and the size line for a cell.
	if mtx.Recognize(file.Head()) {
		return nil, fmt.Errorf("%s has a MatrixMarket banner, so it is not bare cells: read it with format=mtx", in.Name())
	}
	s := &source{Input: in, file: file, hint: formats.Unknown, info: formats.Info{
		Name: in.Name(), Format: Name, Rows: formats.Unknown, Cols: formats.Unknown,
		Type: blocks.Float64, Untyped: true, Sparse: true, Indexed: true, Notes: append(file.Notes(), "1-based"),
	}}
	if err := s.declare(meta, opts); err != nil {
		return nil, err
	}
	if len(file.Head()) == 0 && (s.info.InferredRows || s.info.InferredCols) {
		return nil, fmt.Errorf("%s is empty; if it is a matrix of zeros, give its shape with rows= and cols=", in.Name())
	}
	s.info.Entries = s.estimate()
	return s, nil
}

// declare settles what is known of the shape before the scan.
func (s *source) declare(meta *mtd.Metadata, opts formats.Options) (err error) {
	if meta == nil || meta.Format != "" && meta.Format != mtd.Text {
		meta = &mtd.Metadata{DataType: mtd.Matrix, Rows: formats.Unknown, Cols: formats.Unknown, NonZeros: formats.Unknown}
	}
	if meta.DataType != mtd.Matrix {
		return fmt.Errorf("%s is a %s, as %s says, and only matrices and tensors are read", s.Name(), text.Quote([]byte(meta.DataType)), meta.Path)
	}
	s.hint = meta.NonZeros

	dimension := func(option string, inMetadata int64) (n int64, origin string, err error) {
		switch n, err = opts.Count(option); {
		case err != nil:
			return 0, "", fmt.Errorf("%s: %w", s.Name(), err)
		case n != formats.Unknown:
			return n, "the options", nil
		case inMetadata != formats.Unknown:
			return inMetadata, storage.MetadataSuffix, nil
		}
		return formats.Unknown, "the largest index", nil
	}
	var rowsFrom, colsFrom string
	if s.info.Rows, rowsFrom, err = dimension("rows", meta.Rows); err != nil {
		return err
	}
	if s.info.Cols, colsFrom, err = dimension("cols", meta.Cols); err != nil {
		return err
	}
	s.info.InferredRows, s.info.InferredCols = s.info.Rows == formats.Unknown, s.info.Cols == formats.Unknown
	if rowsFrom == colsFrom {
		s.info.Notes = append(s.info.Notes, "shape from "+rowsFrom)
	} else {
		s.info.Notes = append(s.info.Notes, "rows from "+rowsFrom, "columns from "+colsFrom)
	}
	return nil
}

// estimate guesses the number of entries, from the first lines if need be.
func (s *source) estimate() int64 {
	_, atMost := s.file.Size()
	guess := s.hint
	if guess == formats.Unknown {
		guess = cells.Estimate(s.file)
	}
	return min(guess, (atMost+1)/int64(len(placeholder)))
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	return cells.Splits(s.file, size), nil
}

func (s *source) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	layout := cells.Layout{Rows: s.info.Rows, Cols: s.info.Cols, Placeholder: true}
	return layout.Scan(ctx, s.file, split.Span, maxLine, func(batch formats.Cells) error { return yield(batch) })
}

func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	info := s.info.Counted(total)
	// SystemDS itself miscounts, so that alone is no error; but it ends every line.
	if total.Records < s.hint {
		if s.file.Unended() {
			return info, fmt.Errorf("%s looks truncated: it stops in the middle of a line, after %d of the %d entries that its metadata counts; if it is whole, end it with a newline",
				info.Name, total.Records, s.hint)
		}
		info.Notes = append(slices.Clip(info.Notes), fmt.Sprintf("%d entries where .mtd counts %d", total.Records, s.hint))
	}
	return info, nil
}

// Create returns a formats.SparseSink, whose Commit also writes the metadata.
func Create(path string, h formats.Header, _ formats.Scratch) (formats.Sink, error) {
	return cells.Create(path, h.Type, nil, func(out *storage.Output, entries int64) error {
		if entries == 0 {
			if _, err := out.Write([]byte(placeholder)); err != nil {
				return err
			}
		}
		return out.Commit(mtd.Metadata{DataType: mtd.Matrix, Format: mtd.Text, Rows: h.Rows, Cols: h.Cols, NonZeros: entries}.Encode())
	})
}
