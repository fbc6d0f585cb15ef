package reblock

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/partition"
)

// AsScanner lets a source be scanned even if it could be read in place.
func AsScanner(src formats.Source) (formats.Scanner, error) {
	switch src := src.(type) {
	case formats.Scanner:
		return src, nil
	case formats.DenseSource:
		cells, err := denseInPlace[float64](src)
		return denseScanner{src, cells}, err
	case formats.CompressedSource:
		arrays, err := openCompressed(src)
		return surveyingScanner{compressedScanner{src, arrays}}, err
	}
	return nil, fmt.Errorf("%s cannot be scanned", src.Info().Name)
}

// surveyingScanner checks the pointers before it cuts the splits.
type surveyingScanner struct{ compressedScanner }

func (s surveyingScanner) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	if _, _, err := s.arrays.survey(ctx, 1, false); err != nil {
		return nil, err
	}
	return s.compressedScanner.Splits(ctx, size)
}

// denseScanner has splits whose spans are rows.
type denseScanner struct {
	formats.Source
	cells Dense[float64]
}

// leastHeight keeps the reads down the columns of a column-major source long.
func (s denseScanner) leastHeight() int64 {
	if s.cells.colMajor {
		return 512
	}
	return 1
}

func (s denseScanner) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	info := s.Info()
	if info.Cols == 0 {
		return nil, nil
	}
	return partition.Splits(blocks.Range{To: info.Rows}, max(s.leastHeight(), size/8/info.Cols)), nil
}

func (s denseScanner) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	const tileCells = 1 << 16
	cols := blocks.Range{To: s.Info().Cols}
	width := min(cols.To, tileCells/s.leastHeight())
	var buf memory.Buffer[float64]
	defer buf.Free()
	for box := range (blocks.Grid{Box: blocks.Box{Rows: split.Span, Cols: cols}, TileRows: tileCells / width, TileCols: width}).Tiles() {
		tile, err := s.cells.Read(box, &buf)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			err = yield(formats.Tile{Row: box.Rows.From, Col: box.Cols.From, Values: tile})
		}
		if err != nil {
			return formats.Tally{}, err
		}
	}
	return formats.Tally{Records: split.Span.Len() * cols.To, Rows: split.Span.To, Cols: cols.To}, nil
}

func (s denseScanner) Finish(formats.Tally) (formats.Info, error) { return s.Info(), nil }
