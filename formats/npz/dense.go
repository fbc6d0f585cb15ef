package npz

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// tileCells is the most cells in a tile: 512 KiB.
const tileCells = 64 << 10

func openDense(a *archive, name string) (formats.Source, error) {
	m, err := a.member(name)
	if err != nil {
		return nil, err
	}
	source, err := ndarray.NewDenseSource(a.in, formatName, &m.Array)
	if err != nil {
		return nil, err
	}
	source.About.Notes = append(source.About.Notes, fmt.Sprintf("array %.60q", name))
	if m.stored() {
		return source, nil
	}
	_, width := source.Dense()
	return newScanner(source.Source, &denseLayout{m, width, source.About.ColMajor}), nil
}

// denseLayout is a deflated array: lines, which are rows or columns, of one width.
type denseLayout struct {
	data     *member
	width    int64
	colMajor bool
}

func (l *denseLayout) units() int64 { return l.data.Len() / max(1, l.width) }

func (l *denseLayout) members() []*member { return []*member{l.data} }

func (l *denseLayout) decode(s *scan, arrays []*ndarray.Array, span blocks.Range) error {
	step := max(1, tileCells/max(1, l.width))
	if l.data.Shuffled() {
		step = 1
	}
	buffer := make([]float64, min(tileCells, l.data.Len()))
	for lines := range span.Steps(step) {
		for part := range (blocks.Range{To: l.width}).Steps(tileCells) {
			values := buffer[:lines.Len()*part.Len()]
			if err := arrays[0].ReadFloat64(lines.From*l.width+part.From, values); err != nil {
				return err
			}
			tile := formats.Tile{Row: lines.From, Col: part.From, Values: blocks.RowMajor(int(lines.Len()), int(part.Len()), values)}
			if l.colMajor {
				tile = formats.Tile{Row: tile.Col, Col: l.data.Column(tile.Row), Values: tile.Values.T()}
			}
			if err := s.emit(tile, tile.Row+int64(tile.Values.Rows), tile.Col+int64(tile.Values.Cols)); err != nil {
				return err
			}
		}
	}
	return nil
}
