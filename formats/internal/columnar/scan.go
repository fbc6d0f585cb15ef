package columnar

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/partition"
)

func (t *table) Splits(ctx context.Context, size int64) ([]partition.Split, error) {
	return t.splits(ctx, len(t.chosen.Values), t.chunk, size)
}

// locate returns the group and the chosen column of a cell in the file's order, and its place in that chunk.
func (t *table) locate(cell int64) (group, n int, within blocks.Range) {
	group = t.groupOf(cell / t.info.Cols)
	rows := t.rowsOf(group)
	cell, cells := cell-rows.From*t.info.Cols, rows.Len()*t.width
	return group, int(cell / cells), blocks.Range{From: cell % cells, To: cells}
}

func (s *source) checkSplit(split partition.Split, end int64) error {
	if split.Span.From < 0 || split.Span.To > end {
		return fmt.Errorf("%s has no split from %d to %d", s.Name(), split.Span.From, split.Span.To)
	}
	return nil
}

// tileCells is the most in a tile. Each costs the engine a write, and together they stay in the cache.
const tileCells = 4 * RunCells

func (t *table) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	if err := t.checkSplit(split, t.info.Rows*t.info.Cols); err != nil {
		return formats.Tally{}, err
	}
	// A product in float64 must see the value for missing cells as it was given.
	if missing := t.rules.Missing; t.info.Type == blocks.Float32 && (float64(float32(missing)) == missing || math.IsNaN(missing)) {
		return scanTable[float32](ctx, t, split, maxLine, yield)
	}
	return scanTable[float64](ctx, t, split, maxLine, yield)
}

func scanTable[T blocks.Float](ctx context.Context, t *table, split partition.Split, maxLine int64, yield func(formats.Batch) error) (tally formats.Tally, err error) {
	m := &Memory{limit: maxLine}
	buffer := m.NewBuffer()
	defer buffer.Free()
	room, err := buffer.Take(8 * tileCells)
	for cell := split.Span.From; cell < split.Span.To && err == nil; {
		group, n, within := t.locate(cell)
		within.To = min(within.To, within.From+split.Span.To-cell)
		cell += within.Len()

		c, tile := t.chunk(group, n), memory.View[T](room)[:0]
		element := t.columns[c.Column].Element
		var stopped error
		flush := func(end int64, cells []T) error {
			if stopped = ctx.Err(); stopped == nil {
				stopped = yieldTiles(t, t.starts[group], n, end-int64(len(cells)), cells, yield)
			}
			return stopped
		}
		err = eachRun(t.file, c, within, m, func(at int64, run Run) error {
			end := at + int64(run.Len)
			// A long run of floats with no nulls is a tile as it lies.
			if isStoredAs[T](element) && len(run.Values) == element.Size*run.Len && run.Len >= RunCells/4 && len(tile) == 0 {
				return flush(end, memory.View[T](run.Values))
			}
			tally.Missing += int64(floats(element, tile[len(tile):][:run.Len], run, T(t.rules.Missing)))
			if tile = tile[:len(tile)+run.Len]; len(tile) <= tileCells-RunCells && end < within.To {
				return nil
			}
			full := tile
			tile = tile[:0]
			return flush(end, full)
		})
		switch {
		case stopped != nil:
			return tally, stopped
		case errors.Is(err, ErrRagged):
			err = t.ragged(c, m)
		case err != nil:
			err = t.inChunk(c, err)
		}
	}
	tally.Records, tally.Rows, tally.Cols = split.Span.Len(), t.info.Rows, t.info.Cols
	return tally, t.named(err)
}

// yieldTiles yields the cells from a place in the chunk of the n-th column that starts at a row.
func yieldTiles[T blocks.Float](t *table, row int64, n int, at int64, cells []T, yield func(formats.Batch) error) error {
	if !t.isList {
		return yield(formats.TileOf[T]{Row: row + at, Col: int64(n), Values: blocks.ColMajor(len(cells), 1, cells)})
	}
	for len(cells) > 0 {
		col, rows := at%t.width, int64(1)
		cols := min(t.width-col, int64(len(cells)))
		if cols == t.width {
			rows = int64(len(cells)) / cols
		}
		if err := yield(formats.TileOf[T]{Row: row + at/t.width, Col: col, Values: blocks.RowMajor(int(rows), int(cols), cells[:rows*cols])}); err != nil {
			return err
		}
		at, cells = at+rows*cols, cells[rows*cols:]
	}
	return nil
}
