package npz

import (
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

// coordinateLayout is COO: each entry has one index for each dimension.
type coordinateLayout struct {
	shape ndarray.Shape
	mode  int
	data  *member
	axes  []axis
}

// axis says where the indices of a dimension lie: that of entry e is at
// position start+e*stride.
type axis struct {
	*member
	start, stride int64
}

func (s *sparse) openCoordinates() (formats.Source, error) {
	if err := s.data.checkDimensions(1); err != nil {
		return nil, err
	}
	find := s.rowAndCol
	if s.has("coords") || len(s.shape) != 2 {
		find = s.coords
	}
	axes, err := find()
	if err != nil {
		return nil, err
	}
	return newScanner(s.source, &coordinateLayout{s.shape, s.source.Mode, s.data, axes}), nil
}

func (s *sparse) rowAndCol() (axes []axis, err error) {
	for _, name := range []string{"row", "col"} {
		m, err := s.indices(name, 1)
		if err != nil {
			return nil, err
		}
		if err := m.checkLen(s.data.Len(), "one for each entry of the data"); err != nil {
			return nil, err
		}
		axes = append(axes, axis{m, 0, 1})
	}
	return axes, nil
}

func (s *sparse) coords() (axes []axis, err error) {
	m, err := s.indices("coords", 2)
	if err != nil {
		return nil, err
	}
	dimensions, entries := int64(len(s.shape)), s.data.Len()
	if want := (ndarray.Shape{dimensions, entries}); !slices.Equal(m.Shape, want) {
		return nil, fmt.Errorf("%s has shape %v, but needs %v: dimensions by entries", m.Name, m.Shape, want)
	}
	for d := range dimensions {
		if m.Fortran {
			axes = append(axes, axis{m, d, dimensions})
		} else {
			axes = append(axes, axis{m, d * entries, 1})
		}
	}
	return axes, nil
}

func (l *coordinateLayout) units() int64 { return l.data.Len() }

func (l *coordinateLayout) members() []*member {
	members := []*member{l.data}
	for _, a := range l.axes {
		members = append(members, a.member)
	}
	return members
}

func (l *coordinateLayout) decode(s *scan, arrays []*ndarray.Array, span blocks.Range) error {
	stride := l.axes[0].stride
	step := max(1, min(batchCells/stride, span.Len()))
	valueBuffer, indexBuffer, cellBuffer := make([]float64, step), make([]int64, step*stride), make(formats.Cells, step)
	for entries := range span.Steps(step) {
		n := entries.Len()
		values, indices, cells := valueBuffer[:n], indexBuffer[:(n-1)*stride+1], cellBuffer[:n]
		if err := arrays[0].ReadFloat64(entries.From, values); err != nil {
			return err
		}
		for e, v := range values {
			cells[e] = blocks.Cell[float64]{Val: v}
		}
		for d, size := range l.shape {
			array, at := arrays[1+d], l.axes[d].start+entries.From*stride
			if err := array.ReadInt64(at, indices); err != nil {
				return err
			}
			for e := range n {
				switch index := indices[e*stride]; {
				case uint64(index) >= uint64(size):
					return outside(array, at+e*stride, index, size)
				case d == l.mode:
					cells[e].Row = index
				default:
					cells[e].Col = cells[e].Col*size + index
				}
			}
		}
		if err := s.emitCells(cells); err != nil {
			return err
		}
	}
	return nil
}
