package zarr

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

// mostSplits keeps their list small, whatever shape is declared.
const mostSplits = 1 << 15

// source is a formats.Banded. A split's span counts groups of chunks.
type source struct {
	info     formats.Info
	metadata *storage.Input
	files    *chunkFiles
	// unfolding is nil for an array of no cells.
	unfolding *unfolding
}

func newSource(ctx context.Context, metadata *storage.Input, dir string, a *array, opts formats.Options) (formats.Source, error) {
	cells, _ := a.shape.Product()
	matrix, err := ndarray.NewSource(metadata, Name, a.shape, &ndarray.Array{Header: ndarray.Header{DType: a.dtype, Len: cells}}, opts)
	if err != nil {
		return nil, err
	}
	s := &source{info: matrix.About, metadata: metadata}
	if s.files, err = listChunks(ctx, metadata.FS(), dir, a); err != nil {
		return nil, err
	}
	s.info.Name, s.info.Notes = dir, slices.Concat(s.info.Notes, a.notes, a.describe(int64(len(s.files.present))))
	if len(a.shape) == 0 {
		one := ndarray.Shape{1}
		if a.shape, a.object, a.chunk, a.order = one, one, one, []int{0}; a.index != nil {
			a.index.steps = one
		}
	}
	if cells > 0 {
		s.unfolding = unfold(a, matrix.Mode)
		s.info.ColMajor = s.unfolding.colMajor
	}
	return s, nil
}

// describe says how an array is stored, so many of whose files are present.
func (a *array) describe(present int64) []string {
	layout, unit := fmt.Sprint("chunks of ", a.chunk), "chunks"
	if a.index != nil {
		layout, unit = fmt.Sprint(layout, " in shards of ", a.object), "shards"
	}
	notes := []string{layout}
	if len(a.filters) > 0 {
		notes = append(notes, strings.Join(a.filters, " and "))
	}
	if all := whole(a.shape).count(a.object); present < all {
		notes = append(notes, fmt.Sprintf("%d of %d %s absent, read as %v", all-present, all, unit, a.fill))
	}
	return notes
}

func (s *source) Info() formats.Info { return s.info }

func (s *source) Verify() error { return cmp.Or(s.metadata.Verify(), s.files.verify()) }

func (s *source) Close() error { return nil }

func (s *source) Finish(formats.Tally) (formats.Info, error) { return s.info, nil }

// notABand is the First of a split that need not yield its zeros.
const notABand = formats.Unknown

func (s *source) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	u := s.unfolding
	if u == nil {
		return nil, nil
	}
	splits := s.cut(whole(u.shape).count(u.group), size)
	for i := range splits {
		splits[i].First = notABand
	}
	return splits, nil
}

func (s *source) Bands(_ context.Context, size int64) (bands []partition.Split, rows int64, _ error) {
	u := s.unfolding
	if u == nil || !u.banded {
		return nil, 0, nil
	}
	height := u.group[u.mode]
	down := saturate.CeilDiv(s.info.Rows, height)
	across := whole(u.shape).count(u.group) / down
	bands = s.cut(down, size)
	for i, band := range bands {
		bands[i] = partition.Split{Span: blocks.Range{From: band.Span.From * across, To: band.Span.To * across}, First: band.Span.From * height}
	}
	return bands, s.info.Rows, nil
}

// cut groups so many equal shares of the matrix into splits of about size bytes.
func (s *source) cut(shares, size int64) []partition.Split {
	each := size / s.info.Type.Size() / saturate.CeilDiv(s.info.Entries, shares)
	return partition.Splits(blocks.Range{To: shares}, max(each, saturate.CeilDiv(shares, mostSplits)))
}

func (s *source) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (_ formats.Tally, err error) {
	u := s.unfolding
	if u == nil || !(blocks.Range{To: whole(u.shape).count(u.group)}).Contains(split.Span.To-1) || split.Span.From < 0 {
		return formats.Tally{}, fmt.Errorf("%s has no such chunks", s.info.Name)
	}
	skipZeros := split.First == notABand && math.Float64bits(u.fill) == 0
	tally := formats.Tally{Rows: s.info.Rows, Cols: s.info.Cols}
	count := func(batch formats.Batch) error {
		tally.Records += int64(batch.Len())
		return yield(batch)
	}
	if s.info.Type == blocks.Float32 {
		err = (&scan[float32]{unfolding: u, ctx: ctx, files: s.files, yield: count, limit: maxLine, skipZeros: skipZeros}).run(split.Span)
	} else {
		err = (&scan[float64]{unfolding: u, ctx: ctx, files: s.files, yield: count, limit: maxLine, skipZeros: skipZeros}).run(split.Span)
	}
	return tally, err
}
