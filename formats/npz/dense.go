package npz

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

func openDense(a *archive, name string, opts formats.Options) (formats.Source, error) {
	m, err := a.member(name)
	if err != nil {
		return nil, err
	}
	source, err := ndarray.NewDenseSource(a.in, formatName, &m.Array, opts)
	if err != nil {
		return nil, err
	}
	source.About.Notes = append(source.About.Notes, fmt.Sprintf("array %.60q", name))
	if m.stored() {
		return source.Over(&m.Array), nil
	}
	return newScanner(source, &denseLayout{m, ndarray.NewTiling(m.Header, source.Mode, true)}), nil
}

// denseLayout is a deflated array.
type denseLayout struct {
	data   *member
	tiling *ndarray.Tiling
}

func (l *denseLayout) units() int64 { return l.tiling.Boxes() }

func (l *denseLayout) members() []*member { return []*member{l.data} }

func (l *denseLayout) decode(s *scan, arrays []*ndarray.Array, span blocks.Range) error {
	return l.tiling.Read(arrays[0], span, func(tile formats.Tile) error {
		return s.emit(tile, tile.Row+int64(tile.Values.Rows), tile.Col+int64(tile.Values.Cols))
	})
}
