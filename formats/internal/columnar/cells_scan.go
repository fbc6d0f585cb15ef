package columnar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/partition"
)

// entries is a batch of cells on its way from three columns. The first two
// fields are for what cannot be used as it is stored.
type entries struct {
	indices [2][RunCells]int64
	values  [RunCells]float64
	// cells stays in the level 1 cache until the engine has taken it.
	cells [1 << 10]blocks.Cell[float64]
}

var spareEntries = sync.Pool{New: func() any { return new(entries) }}

// indices fills dst with a run of whole numbers. row is the first one's, for messages.
func (e Element) indices(dst []int64, run Run, row int64) error {
	if null := slices.Index(run.Present, 0); null >= 0 {
		return fmt.Errorf("row %d has no index", row+int64(null)+1)
	}
	if dst = dst[:run.Len]; e.Kind == Int || e.Kind == Uint {
		ndarray.Decode(e.DType(), run.Values, dst)
		return nil
	}
	values := memory.View[float64](memory.Bytes(dst))
	floats(e, values, run, 0)
	for i, v := range values {
		// Above 2^53 a decimal may have been rounded to another index.
		if dst[i] = int64(v); float64(dst[i]) != v || v >= 1<<53 {
			return fmt.Errorf("row %d has the index %v, which is not a whole number below 2^53", row+int64(i)+1, v)
		}
	}
	return nil
}

// hasZero reports whether any index is 0.
func (c *cells) hasZero(ctx context.Context) (bool, error) {
	batch := spareEntries.Get().(*entries)
	defer spareEntries.Put(batch)
	for group := range c.groups() {
		for axis := range batch.indices {
			chunk, rows, indices := c.chunk(group, axis), c.rowsOf(group), batch.indices[axis][:]
			// If the claim is false, the scan refuses the 0.
			if file, ok := c.file.(Bounder); ok && file.IsPositive(chunk) {
				continue
			}
			switch err := eachRun(c.file, chunk, blocks.Range{To: rows.Len()}, Unshared(), func(at int64, run Run) error {
				err := c.columns[chunk.Column].Element.indices(indices, run, rows.From+at)
				if err == nil && slices.Contains(indices[:run.Len], 0) {
					return errEnough
				}
				return cmp.Or(err, ctx.Err())
			}); {
			case errors.Is(err, errEnough):
				return true, nil
			case err != nil:
				return false, c.inChunk(chunk, err)
			}
		}
	}
	return false, nil
}

func (c *cells) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	if err := c.checkSplit(split, c.rows()); err != nil {
		return formats.Tally{}, err
	}
	s := cellScan{
		cells: c, memory: &Memory{limit: maxLine}, batch: spareEntries.Get().(*entries), base: split.Survey.Base(c.shape.Base),
		tally: formats.Tally{Records: split.Span.Len(), Survey: split.Survey},
	}
	defer spareEntries.Put(s.batch)
	for rows := split.Span; rows.Len() > 0; {
		group := c.groupOf(rows.From)
		if err := s.scanGroup(ctx, group, rows.Intersect(c.rowsOf(group)), yield); err != nil {
			return s.tally, err
		}
		rows.From = c.rowsOf(group).To
	}
	return s.tally, nil
}

type cellScan struct {
	*cells
	memory *Memory
	batch  *entries
	base   int64
	tally  formats.Tally
}

func (s *cellScan) scanGroup(ctx context.Context, group int, rows blocks.Range, yield func(formats.Batch) error) error {
	if s.columns[s.ijv[0]].Element.is(Int, 4) && s.columns[s.ijv[1]].Element.is(Int, 4) {
		return scanEntries[int32](ctx, s, group, rows, yield)
	}
	return scanEntries[int64](ctx, s, group, rows, yield)
}

// scanEntries takes indices of the type I, and float64 values, where their readers leave them.
func scanEntries[I int32 | int64](ctx context.Context, s *cellScan, group int, rows blocks.Range, yield func(formats.Batch) error) (err error) {
	var readers [3]Reader
	for n := range readers {
		if readers[n], err = s.file.Open(s.chunk(group, n), rows.From-s.starts[group], s.memory); err != nil {
			return s.named(s.inChunk(s.chunk(group, n), err))
		}
		defer readers[n].Close()
	}
	var (
		indices [2][]I
		values  []float64
	)
	for rows.Len() > 0 {
		for axis := range indices {
			if len(indices[axis]) > 0 {
				continue
			}
			if indices[axis], err = nextIndices[I](s, readers[axis], axis, rows); err != nil {
				return s.named(s.inChunk(s.chunk(group, axis), err))
			}
		}
		if len(values) == 0 {
			if values, err = s.nextValues(readers[2], rows); err != nil {
				return s.named(s.inChunk(s.chunk(group, 2), err))
			}
		}
		cells := s.batch.cells[:min(len(s.batch.cells), len(indices[0]), len(indices[1]), len(values))]
		if err := cmp.Or(s.named(s.check(cells, join(cells, indices[0], indices[1], values, s.base), rows.From)), ctx.Err()); err != nil {
			return err
		}
		if err := yield(formats.Cells(cells)); err != nil {
			return err
		}
		n := len(cells)
		indices[0], indices[1], values, rows.From = indices[0][n:], indices[1][n:], values[n:], rows.From+int64(n)
	}
	return nil
}

// nextIndices returns those of the first few rows.
func nextIndices[I int32 | int64](s *cellScan, reader Reader, axis int, rows blocks.Range) ([]I, error) {
	run, err := reader.Next(int(min(RunCells, rows.Len())))
	if err != nil {
		return nil, err
	}
	element, stored := s.columns[s.ijv[axis]].Element, memory.View[I](run.Values)
	if element.is(Int, len(memory.Bytes([]I{0}))) && len(stored) == run.Len {
		return stored, nil
	}
	// If I is not int64, the run has a null, which is an error.
	wide := s.batch.indices[axis][:run.Len]
	return memory.View[I](memory.Bytes(wide)), element.indices(wide, run, rows.From)
}

// nextValues returns those of the first few rows.
func (s *cellScan) nextValues(reader Reader, rows blocks.Range) ([]float64, error) {
	run, err := reader.Next(int(min(RunCells, rows.Len())))
	element := s.columns[s.ijv[2]].Element
	switch {
	case err != nil:
		return nil, err
	case isStoredAs[float64](element) && len(run.Values) == 8*run.Len:
		return memory.View[float64](run.Values), nil
	}
	s.tally.Missing += int64(floats(element, s.batch.values[:], run, s.rules.Missing))
	return s.batch.values[:run.Len], nil
}

// join makes cells, and returns their largest row and column. A negative one counts as huge.
// It is kept apart so that its loop runs in registers.
//
//go:noinline
func join[I int32 | int64](cells []blocks.Cell[float64], rows, cols []I, values []float64, base int64) [2]uint64 {
	var lowest, rightmost uint64
	rows, cols, values = rows[:len(cells)], cols[:len(cells)], values[:len(cells)]
	for e := range cells {
		row, col := int64(rows[e])-base, int64(cols[e])-base
		cells[e] = blocks.Cell[float64]{Row: row, Col: col, Val: values[e]}
		lowest, rightmost = max(lowest, uint64(row)), max(rightmost, uint64(col))
	}
	return [2]uint64{lowest, rightmost}
}

// check holds the cells from a row of the file on to the shape, and tallies them.
func (s *cellScan) check(cells []blocks.Cell[float64], largest [2]uint64, first int64) error {
	for axis, size := range [2]int64{s.shape.Rows, s.shape.Cols} {
		if size == formats.Unknown {
			size = blocks.MaxDimension
		}
		for e := 0; largest[axis] >= uint64(size); e++ {
			if index := [2]int64{cells[e].Row, cells[e].Col}[axis]; uint64(index) >= uint64(size) {
				return fmt.Errorf("row %d of column %s has the index %d, outside %d to %d",
					first+int64(e)+1, s.quoted(s.ijv[axis]), index+s.base, s.base, size-1+s.base)
			}
		}
	}
	s.tally.Rows, s.tally.Cols = max(s.tally.Rows, int64(largest[0])+1), max(s.tally.Cols, int64(largest[1])+1)
	return nil
}
