package ndarray

import (
	"cmp"
	"context"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/partition"
)

// Source is the part of a formats.Source that all of NumPy's formats share.
type Source struct {
	Input *storage.Input
	About formats.Info
	// Mode is the 0-based dimension that is in the rows.
	Mode int
}

// Info implements formats.Source.
func (s *Source) Info() formats.Info { return s.About }

// Verify implements formats.Source.
func (s *Source) Verify() error { return s.Input.Verify() }

// Close implements formats.Source.
func (s *Source) Close() error { return s.Input.Close() }

// NewSource describes the matrix that an array of the given shape unfolds to
// along the option mode=, and whose values are those of a.
func NewSource(in *storage.Input, format string, shape Shape, a *Array, opts formats.Options) (Source, error) {
	if a.DType.IsText() {
		return Source{}, fmt.Errorf("%s holds text, not numbers; save it as a numeric array", a.Name)
	}
	mode, err := shape.Mode(opts)
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", in.Name(), err)
	}
	rows, cols, err := shape.Unfold(mode)
	if err != nil {
		return Source{}, fmt.Errorf("%s: %w", in.Name(), err)
	}
	info := formats.Info{
		Name: in.Name(), Format: format, Rows: rows, Cols: cols,
		Entries: a.Len(), Type: a.DType.ValueType(), Vector: len(shape) == 1,
	}
	if a.DType.String() != string(info.Type) {
		info.Notes = append(info.Notes, "stored as "+a.DType.String())
	}
	if len(shape) > 2 || mode > 0 {
		info.Notes = append(info.Notes, shape.Note(mode))
	}
	return Source{Input: in, About: info, Mode: mode}, nil
}

// NewDenseSource is NewSource for an array that holds all cells.
func NewDenseSource(in *storage.Input, format string, a *Array, opts formats.Options) (Source, error) {
	source, err := NewSource(in, format, a.Shape, a, opts)
	if source.About.ColMajor = a.colMajor(source.Mode); a.Fortran && len(a.Shape) > 1 {
		source.About.Notes = append(source.About.Notes, "Fortran order")
	}
	return source, err
}

// Over returns a dense source's matrix, whose array can be read at any offset. It
// is read in place, unless its cells lie so far apart that it is better scanned.
func (s Source) Over(a *Array) formats.Source {
	r := newRuns(a, s.Mode)
	switch {
	case len(r.outer) == 0:
		return &inPlace{s, a}
	case r.areCheap():
		return &inPlace{s, r}
	}
	return &tiled{s, a, NewTiling(a.Header, s.Mode, false)}
}

type inPlace struct {
	Source
	values formats.Array
}

func (s *inPlace) Dense() (formats.Array, int64) {
	if s.About.ColMajor {
		return s.values, s.About.Rows
	}
	return s.values, s.About.Cols
}

type tiled struct {
	Source
	array  *Array
	tiling *Tiling
}

func (s *tiled) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	return partition.Splits(blocks.Range{To: s.tiling.Boxes()}, max(1, size/boxCells/s.array.DType.Size)), nil
}

func (s *tiled) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	tally := formats.Tally{Rows: s.About.Rows, Cols: s.About.Cols}
	err := s.tiling.Read(s.array, split.Span, func(tile formats.Tile) error {
		tally.Records += int64(tile.Len())
		return cmp.Or(yield(tile), ctx.Err())
	})
	return tally, err
}

func (s *tiled) Finish(formats.Tally) (formats.Info, error) { return s.About, nil }
