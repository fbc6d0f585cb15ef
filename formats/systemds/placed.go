package systemds

import (
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/saturate"
)

const (
	// maxPlaced bounds the offsets that are kept in memory.
	maxPlaced = 1 << 18
	// widestPlaced keeps rows short: a reader passes over each long one before it starts.
	widestPlaced = 1 << 15
	// leastStretch is the cells of a row that are worth a system call.
	leastStretch = 256
)

// placed is a matrix whose blocks are all there, dense and not compressed. It is
// read in place as CSR in which each cell is stored, so its zeros still add nothing.
type placed struct {
	*source
	grid blocks.Grid
	// offsets has that of each block's values, row after row.
	offsets []int64
}

// place returns nil unless the matrix can be read in place. It leaves any fault for a scan to report.
func (s *source) place() *placed {
	rows, cols := s.exact.row, s.exact.col
	if s.codec != nil || rows <= 0 || cols <= 0 || cols > widestPlaced || s.side < min(cols, leastStretch) || saturate.Mul(rows, cols, 8) > s.Size() {
		return nil
	}
	p := &placed{source: s, grid: gridOf(rows, cols, s.side)}
	down, across := p.grid.Dims()
	if down*across > maxPlaced {
		return nil
	}
	p.offsets = make([]int64, down*across)
	// Only the start of each record is read, so there is little to cancel.
	err := s.records(context.Background(), blocks.Range{From: s.start, To: s.Size()}, func(at place, r *reader) error {
		height, width, kind := r.int32(), r.int32(), layout(r.take(1)[0])
		if _, err := s.locate(at, height, width, kind); err != nil || kind != dense || height*width == 0 || p.offsets[at.row*across+at.col] != 0 {
			return errEnough
		}
		p.offsets[at.row*across+at.col] = r.at
		s.skip(r, 8*height*width)
		return r.err
	})
	if err != nil || slices.Contains(p.offsets, 0) {
		return nil
	}
	if s.hint == formats.Unknown {
		s.info.Entries = rows * cols
	}
	return p
}

// Compressed implements formats.CompressedSource.
func (p *placed) Compressed() formats.Compressed {
	rows, cols := p.info.Rows, p.info.Cols
	return formats.Compressed{Pointers: counter{rows + 1, rows + 1, cols}, Indices: counter{rows * cols, cols, 1}, Values: p}
}

func (p *placed) Len() int64 { return p.info.Rows * p.info.Cols }

func (p *placed) ReadFloat32(at int64, dst []float32) error {
	return readPlaced(p, at, dst, (*ndarray.Array).ReadFloat32)
}

func (p *placed) ReadFloat64(at int64, dst []float64) error {
	return readPlaced(p, at, dst, (*ndarray.Array).ReadFloat64)
}

func (p *placed) ReadInt64(at int64, dst []int64) error {
	return readPlaced(p, at, dst, (*ndarray.Array).ReadInt64)
}

func readPlaced[T formats.Number](p *placed, at int64, dst []T, read func(*ndarray.Array, int64, []T) error) error {
	if err := formats.CheckRange(p.Len(), at, len(dst)); err != nil {
		return fmt.Errorf("%s: %w", p.Name(), err)
	}
	block := ndarray.Array{Name: p.Name(), File: p.Input, Header: ndarray.Header{DType: ndarray.DType{Kind: ndarray.Float, Size: 8, Swapped: true}}}
	for _, across := p.grid.Dims(); len(dst) > 0; {
		row, col := at/p.info.Cols, at%p.info.Cols
		box := p.grid.Tile(row/p.side, col/p.side)
		block.Offset, block.Header.Len = p.offsets[row/p.side*across+col/p.side], box.Rows.Len()*box.Cols.Len()
		from, count := (row-box.Rows.From)*box.Cols.Len()+col-box.Cols.From, box.Cols.To-col
		if across == 1 {
			count = block.Len() - from
		}
		count = min(count, int64(len(dst)))
		if err := read(&block, from, dst[:count]); err != nil {
			return err
		}
		at, dst = at+count, dst[count:]
	}
	return nil
}

// counter is an array of multiples of step, which start again from 0 after each period.
type counter struct{ length, period, step int64 }

func (c counter) Len() int64 { return c.length }

func (c counter) ReadFloat32(at int64, dst []float32) error { return count(c, at, dst) }

func (c counter) ReadFloat64(at int64, dst []float64) error { return count(c, at, dst) }

func (c counter) ReadInt64(at int64, dst []int64) error { return count(c, at, dst) }

func count[T formats.Number](c counter, at int64, dst []T) error {
	first, next := dst[:min(int64(len(dst)), c.period)], at%c.period
	for i := range first {
		if first[i], next = T(next*c.step), next+1; next == c.period {
			next = 0
		}
	}
	for done := len(first); done < len(dst); {
		done += copy(dst[done:], dst[:done])
	}
	return formats.CheckRange(c.length, at, len(dst))
}
