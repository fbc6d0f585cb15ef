package systemds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
	"github.com/mapmm/mapmm/partition"
)

type source struct {
	*file
	info formats.Info
	// side is the block size.
	side int64
	// exact is the shape that blocks must tile, where the metadata gives it.
	exact place
	// hint is the metadata's count of non-zeros, or formats.Unknown.
	hint int64
}

// Open returns a formats.Scanner that owns in. The shape and the block size come
// from the options rows=, cols= and block=, else from the metadata, else from the blocks.
// It is also a formats.CompressedSource if all its blocks are dense and not compressed.
func Open(in *storage.Input, opts formats.Options) (formats.Source, error) {
	rows, rowsErr := opts.Count("rows")
	cols, colsErr := opts.Count("cols")
	side, sideErr := blockOption(opts, math.MaxInt32)
	if err := cmp.Or(opts.Allow(Name, "rows", "cols", "block"), rowsErr, colsErr, sideErr); err != nil {
		return nil, fmt.Errorf("%s: %w", in.Name(), err)
	}
	f, err := readHeader(in)
	if err != nil {
		return nil, err
	}
	meta, err := metadata(in)
	if err != nil {
		return nil, err
	}
	s := &source{file: f, hint: meta.NonZeros, exact: place{meta.Rows, meta.Cols}}
	if rows == formats.Unknown {
		rows = meta.Rows
	} else {
		s.exact.row = formats.Unknown
	}
	if cols == formats.Unknown {
		cols = meta.Cols
	} else {
		s.exact.col = formats.Unknown
	}
	s.info = formats.Info{
		Name: in.Name(), Format: Name, Rows: rows, Cols: cols, InferredRows: rows == formats.Unknown, InferredCols: cols == formats.Unknown,
		Entries: s.estimate(), Type: blocks.Float64, Untyped: true, Sparse: true, Indexed: true,
	}
	if err := s.settleSide(cmp.Or(side, meta.BlockSize)); err != nil {
		return nil, err
	}
	if s.codec != nil {
		s.info.Notes = append(s.info.Notes, s.codec.name)
	}
	if s.info.InferredRows || s.info.InferredCols {
		s.info.Notes = append(s.info.Notes, "shape from the last block")
	}
	if placed := s.place(); placed != nil {
		return placed, nil
	}
	return s, nil
}

// blockOption returns the option block=, or 0 if it is not set.
func blockOption(opts formats.Options, most int64) (int64, error) {
	side, err := opts.Count("block")
	if err != nil || side == 0 || side > most {
		return 0, fmt.Errorf("option block=%s must be a whole number from 1 to %d", opts["block"], most)
	}
	return max(side, 0), nil
}

func metadata(in *storage.Input) (*mtd.Metadata, error) {
	meta, err := mtd.Read(in.FS(), in.Name())
	switch {
	case err != nil:
		return nil, err
	case meta == nil || meta.Format != "" && meta.Format != mtd.Binary:
		return &mtd.Metadata{Rows: formats.Unknown, Cols: formats.Unknown, NonZeros: formats.Unknown}, nil
	case meta.DataType != mtd.Matrix:
		return nil, fmt.Errorf("%s is a %s, as %s says, and only matrices are read", in.Name(), text.Quote([]byte(meta.DataType)), meta.Path)
	}
	return meta, nil
}

func (s *source) estimate() int64 {
	const valueSize, entrySize, mostPacked = 8, 12, 1032
	switch size := s.Size() - s.start; {
	case s.hint == formats.Unknown:
		return size / entrySize
	case s.codec == nil:
		return min(s.hint, size/valueSize)
	default:
		return min(s.hint, size*(mostPacked/valueSize))
	}
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	return partition.Splits(blocks.Range{From: s.start, To: s.Size()}, max(size, 1)), nil
}

func (s *source) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	d := decoder{source: s, yield: yield, batch: batches.Get().(*batch)}
	defer batches.Put(d.batch)
	err := s.records(ctx, split.Span, d.block)
	if err == nil {
		d.flush()
	}
	return d.tally, cmp.Or(d.stopped, s.located(err))
}

// located words an error of a walk over the records.
func (s *source) located(err error) error {
	if bad, ok := errors.AsType[*recordError](err); ok {
		return s.explain(bad.offset, bad.error)
	}
	return err
}

func (s *source) Finish(total formats.Tally) (formats.Info, error) {
	info := s.info.Counted(total)
	// SystemDS itself miscounts, but nothing else can show a cut between two records.
	if total.Records < s.hint {
		info.Notes = append(slices.Clip(info.Notes), fmt.Sprintf("%d entries where .mtd counts %d", total.Records, s.hint))
	}
	return info, nil
}
