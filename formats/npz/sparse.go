package npz

import (
	"fmt"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// sparse is what every layout of scipy.sparse.save_npz has.
type sparse struct {
	*archive
	source ndarray.Source
	shape  ndarray.Shape
	data   *member
}

func openSparse(a *archive, opts formats.Options) (formats.Source, error) {
	format, err := a.word("format")
	if err != nil {
		return nil, err
	}
	s := &sparse{archive: a}
	if s.shape, err = a.integers("shape", ndarray.MaxDimensions); err != nil {
		return nil, err
	}
	if err := ndarray.CheckShape(s.shape); err != nil {
		return nil, fmt.Errorf("%s: %w", a.in.Name(), err)
	}
	if s.data, err = a.member("data"); err != nil {
		return nil, err
	}
	if s.source, err = ndarray.NewSource(a.in, formatName, s.shape, &s.data.Array, opts); err != nil {
		return nil, err
	}
	s.source.About.Sparse = true
	s.source.About.Notes = append([]string{"SciPy " + format}, s.source.About.Notes...)
	switch dimensions := len(s.shape); {
	case format == "coo" && dimensions > 0:
		return s.openCoordinates()
	case s.source.Mode > 0:
		return nil, fmt.Errorf("%s: mode= is for dense arrays and coo, not for %q; transpose the operand instead", a.in.Name(), format)
	case format == "csr" && dimensions == 2:
		return s.openCompressed(false)
	// SciPy keeps a vector as one row, and here it is one column.
	case format == "csc" && dimensions == 2, format == "csr" && dimensions == 1:
		return s.openCompressed(true)
	case format == "bsr" && dimensions == 2:
		return s.openBlocks()
	case format == "dia" && dimensions == 2:
		return s.openDiagonals()
	}
	return nil, fmt.Errorf("%s: the sparse format %q with shape %v is not supported; save it as csr, csc, coo, bsr or dia", a.in.Name(), format, s.shape)
}
