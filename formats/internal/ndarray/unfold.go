package ndarray

import (
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/formats"
)

// Mode returns the 0-based dimension that the option mode= puts in the rows.
func (s Shape) Mode(opts formats.Options) (int, error) {
	mode, err := opts.Count("mode")
	switch {
	case err == nil && mode == formats.Unknown:
		return 0, nil
	case err != nil || mode < 1 || mode > int64(max(1, len(s))):
		return 0, fmt.Errorf("option mode=%s must be one of its dimensions, from 1 to %d", opts["mode"], max(1, len(s)))
	}
	return int(mode - 1), nil
}

// Unfold returns the matrix of one dimension by all the others. A vector is one
// column, and a scalar is one cell.
func (s Shape) Unfold(mode int) (rows, cols int64, err error) {
	if len(s) == 0 {
		return 1, 1, nil
	}
	cols, ok := slices.Delete(slices.Clone(s), mode, mode+1).Product()
	if !ok {
		return 0, 0, fmt.Errorf("shape %v unfolds to more than 2^62 columns, which is the limit", s)
	}
	return s[mode], cols, nil
}

// ColumnSteps returns how many columns of the unfolded matrix lie between
// neighbours along each dimension. The last index is the fastest.
func (s Shape) ColumnSteps(mode int) []int64 {
	steps, step := make([]int64, len(s)), int64(1)
	for d, size := range slices.Backward(s) {
		if d != mode {
			steps[d], step = step, step*size
		}
	}
	return steps
}

// Note says how a tensor was read.
func (s Shape) Note(mode int) string {
	return fmt.Sprintf("tensor of shape %v, unfolded along mode %d", s, mode+1)
}

// axis is a dimension of a stored array, as a part of the unfolded matrix.
type axis struct {
	size int64
	// stride is the elements between neighbours in the file.
	stride int64
	// colStep is 0 for the axis of the rows.
	colStep int64
}

// colMajor reports whether the unfolded matrix is better read column by column.
func (h Header) colMajor(mode int) bool {
	if h.Fortran {
		return len(h.Shape) > 2 || len(h.Shape) == 2 && mode == 0
	}
	return mode > 0 && mode == len(h.Shape)-1
}

// axes returns the dimensions that are longer than 1, in the order of the
// unfolded matrix's cells, slowest first. Neighbours that are stored as one are joined.
func (h Header) axes(mode int) (axes []axis) {
	all, steps := make([]axis, len(h.Shape)), h.Shape.ColumnSteps(mode)
	for i, stride := 0, int64(1); i < len(all); i++ {
		d := i
		if !h.Fortran {
			d = len(all) - 1 - i
		}
		all[d], stride = axis{h.Shape[d], stride, steps[d]}, stride*h.Shape[d]
	}
	if len(all) > 0 {
		rows, place := all[mode], 0
		if h.colMajor(mode) {
			place = len(all) - 1
		}
		all = slices.Insert(slices.Delete(all, mode, mode+1), place, rows)
	}
	for _, a := range all {
		switch last := len(axes) - 1; {
		case a.size == 1:
		case last >= 0 && axes[last].stride == a.stride*a.size && axes[last].colStep != 0 && a.colStep != 0:
			axes[last] = axis{axes[last].size * a.size, a.stride, a.colStep}
		default:
			axes = append(axes, a)
		}
	}
	return axes
}

// runs gives the cells of an unfolded array in their order, from runs of them
// that are stored together.
type runs struct {
	*Array
	// outer leads from one run to the next.
	outer  []axis
	length int64
}

func newRuns(a *Array, mode int) runs {
	r := runs{a, a.axes(mode), 1}
	for last := len(r.outer) - 1; last >= 0 && r.outer[last].stride == r.length; last-- {
		r.outer, r.length = r.outer[:last], r.length*r.outer[last].size
	}
	return r
}

// areCheap reports whether a read for each run costs less than a copy of the array.
func (r runs) areCheap() bool {
	const longRun, fewRuns = 512, 256
	return r.Len() == 0 || r.length >= longRun || r.Len()/r.length <= fewRuns
}

func (r runs) ReadFloat32(at int64, dst []float32) error { return readRuns(r, Float, at, dst) }

func (r runs) ReadFloat64(at int64, dst []float64) error { return readRuns(r, Float, at, dst) }

func (r runs) ReadInt64(at int64, dst []int64) error { return readRuns(r, Int, at, dst) }

func readRuns[T target](r runs, kind Kind, at int64, dst []T) error {
	err := r.checkRange(at, len(dst))
	for len(dst) > 0 && err == nil {
		run, stored := at/r.length, at%r.length
		n := min(int64(len(dst)), r.length-stored)
		for _, a := range slices.Backward(r.outer) {
			run, stored = run/a.size, stored+run%a.size*a.stride
		}
		err = read(r.Array, kind, stored, dst[:n])
		at, dst = at+n, dst[n:]
	}
	return err
}
