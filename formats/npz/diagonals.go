package npz

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// maxDiagonals bounds the offsets, which are held in memory.
const maxDiagonals = 1 << 20

// diagonalLayout is DIA: data[k, j] is cell (j-offsets[k], j), and is padding
// where that lies outside the matrix.
type diagonalLayout struct {
	rows, cols int64
	data       *member
	offsets    []int64
}

func (s *sparse) openDiagonals() (formats.Source, error) {
	if err := s.data.checkDimensions(2); err != nil {
		return nil, err
	}
	offsets, err := s.integers("offsets", maxDiagonals)
	if err != nil {
		return nil, err
	}
	if int64(len(offsets)) != s.data.Shape[0] {
		return nil, fmt.Errorf("%s has %d diagonals, but there are %d offsets", s.data.Name, s.data.Shape[0], len(offsets))
	}
	return newScanner(s.source, &diagonalLayout{s.shape[0], s.shape[1], s.data, offsets}), nil
}

func (l *diagonalLayout) units() int64 { return l.data.Len() }

func (l *diagonalLayout) members() []*member { return []*member{l.data} }

func (l *diagonalLayout) decode(s *scan, arrays []*ndarray.Array, span blocks.Range) error {
	size := min(batchCells, span.Len())
	buffer, cells := make([]float64, size), make(formats.Cells, 0, size)
	width := l.data.Shape[1]
	if l.data.Fortran {
		width = l.data.Shape[0]
	}
	for part := range span.Steps(batchCells) {
		values := buffer[:part.Len()]
		if err := arrays[0].ReadFloat64(part.From, values); err != nil {
			return err
		}
		cells = cells[:0]
		slow, fast := part.From/width, part.From%width
		for _, v := range values {
			diagonal, col := slow, fast
			if l.data.Fortran {
				diagonal, col = fast, slow
			}
			// An overflow gives a negative row, which is outside too.
			if row := col - l.offsets[diagonal]; row >= 0 && row < l.rows && col < l.cols {
				cells = append(cells, blocks.Cell[float64]{Row: row, Col: col, Val: v})
			}
			if fast++; fast == width {
				slow, fast = slow+1, 0
			}
		}
		if err := s.emitCells(cells); err != nil {
			return err
		}
	}
	return nil
}
