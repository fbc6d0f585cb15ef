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

// entries is a batch of cells on its way from three columns.
type entries struct {
	indices [2][RunCells]int64
	values  [RunCells]float64
	cells   [RunCells]blocks.Cell[float64]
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

func (s *cellScan) scanGroup(ctx context.Context, group int, rows blocks.Range, yield func(formats.Batch) error) (err error) {
	var readers [3]Reader
	for n := range readers {
		if readers[n], err = s.file.Open(s.chunk(group, n), rows.From-s.starts[group], s.memory); err != nil {
			return s.named(s.inChunk(s.chunk(group, n), err))
		}
		defer readers[n].Close()
	}
	for step := range rows.Steps(RunCells) {
		for n, reader := range readers {
			if err := s.read(reader, n, step); err != nil {
				return s.named(s.inChunk(s.chunk(group, n), err))
			}
		}
		if err := cmp.Or(s.named(s.join(step)), ctx.Err()); err != nil {
			return err
		}
		if err := yield(formats.Cells(s.batch.cells[:step.Len()])); err != nil {
			return err
		}
	}
	return nil
}

// read fills the batch with some rows of the n-th column.
func (s *cellScan) read(reader Reader, n int, rows blocks.Range) error {
	element := s.columns[s.ijv[n]].Element
	for done := 0; done < int(rows.Len()); {
		run, err := reader.Next(int(rows.Len()) - done)
		if err != nil {
			return err
		}
		if n == 2 {
			s.tally.Missing += int64(floats(element, s.batch.values[done:], run, s.rules.Missing))
		} else if err := element.indices(s.batch.indices[n][done:], run, rows.From+int64(done)); err != nil {
			return err
		}
		done += run.Len
	}
	return nil
}

// join checks the indices of the batch, and makes its cells.
func (s *cellScan) join(rows blocks.Range) error {
	b, n, base := s.batch, int(rows.Len()), s.base
	var largest [2]uint64
	for e := range b.cells[:n] {
		row, col := b.indices[0][e]-base, b.indices[1][e]-base
		b.cells[e] = blocks.Cell[float64]{Row: row, Col: col, Val: b.values[e]}
		largest[0], largest[1] = max(largest[0], uint64(row)), max(largest[1], uint64(col))
	}
	for axis, size := range [2]int64{s.shape.Rows, s.shape.Cols} {
		if size == formats.Unknown {
			size = blocks.MaxDimension
		}
		if largest[axis] >= uint64(size) {
			e := slices.IndexFunc(b.indices[axis][:n], func(index int64) bool { return uint64(index-base) >= uint64(size) })
			return fmt.Errorf("row %d of column %s has the index %d, outside %d to %d",
				rows.From+int64(e)+1, s.quoted(s.ijv[axis]), b.indices[axis][e], base, size-1+base)
		}
	}
	s.tally.Rows, s.tally.Cols = max(s.tally.Rows, int64(largest[0])+1), max(s.tally.Cols, int64(largest[1])+1)
	return nil
}
