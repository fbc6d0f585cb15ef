package ndarray

import (
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
)

// Source is the part of a formats.Source that all of NumPy's formats share.
type Source struct {
	Input *storage.Input
	About formats.Info
}

// Info implements formats.Source.
func (s *Source) Info() formats.Info { return s.About }

// Verify implements formats.Source.
func (s *Source) Verify() error { return s.Input.Verify() }

// Close implements formats.Source.
func (s *Source) Close() error { return s.Input.Close() }

// NewSource describes the matrix that an array of the given shape unfolds to,
// and whose values are those of a.
func NewSource(in *storage.Input, format string, shape Shape, a *Array) (Source, error) {
	if a.DType.IsText() {
		return Source{}, fmt.Errorf("%s holds text, not numbers; save it as a numeric array", a.Name)
	}
	rows, cols, err := shape.Unfold()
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
	if len(shape) > 2 {
		info.Notes = append(info.Notes, fmt.Sprintf("tensor of shape %v, unfolded", shape))
	}
	return Source{Input: in, About: info}, nil
}

// DenseSource is an array that is read as a matrix.
type DenseSource struct {
	Source
	array *Array
}

// NewDenseSource returns a as a matrix.
func NewDenseSource(in *storage.Input, format string, a *Array) (*DenseSource, error) {
	source, err := NewSource(in, format, a.Shape, a)
	if err != nil {
		return nil, err
	}
	if source.About.ColMajor = a.Fortran && len(a.Shape) > 1; source.About.ColMajor {
		source.About.Notes = append(source.About.Notes, "Fortran order")
	}
	return &DenseSource{source, a}, nil
}

// Dense implements formats.DenseSource.
func (s *DenseSource) Dense() (formats.Array, int64) {
	switch {
	case s.array.Shuffled():
		return unshuffled{s.array}, s.About.Rows
	case s.About.ColMajor:
		return s.array, s.About.Rows
	}
	return s.array, s.About.Cols
}

// Shuffled reports whether the columns of the unfolded matrix are stored out of
// order. In Fortran order they go with the second index fastest, not the last.
func (h Header) Shuffled() bool { return h.Fortran && len(h.Shape) > 2 }

// Column returns which column of a Shuffled matrix is stored in the given place.
func (h Header) Column(place int64) (col int64) {
	for _, d := range h.Shape[1:] {
		col, place = col*d+place%d, place/d
	}
	return col
}

// place is the inverse of Column.
func (h Header) place(col int64) (place int64) {
	for _, d := range slices.Backward(h.Shape[1:]) {
		place, col = place*d+col%d, col/d
	}
	return place
}

// unshuffled gives the columns of a Shuffled matrix in their order.
type unshuffled struct{ *Array }

func (u unshuffled) ReadFloat32(at int64, dst []float32) error {
	return readColumns(u.Array, Float, at, dst)
}

func (u unshuffled) ReadFloat64(at int64, dst []float64) error {
	return readColumns(u.Array, Float, at, dst)
}

func (u unshuffled) ReadInt64(at int64, dst []int64) error {
	return readColumns(u.Array, Int, at, dst)
}

func readColumns[T target](a *Array, kind Kind, at int64, dst []T) error {
	err := a.checkRange(at, len(dst))
	for rows := a.Shape[0]; len(dst) > 0 && err == nil; {
		row := at % rows
		n := min(int64(len(dst)), rows-row)
		err = read(a, kind, a.place(at/rows)*rows+row, dst[:n])
		at, dst = at+n, dst[n:]
	}
	return err
}
