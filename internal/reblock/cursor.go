package reblock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
)

// Cursor reads bands from top to bottom, and decodes them as it is read. It holds
// only the rows of the last read or, if the source is column-major, all its bands.
// It is for one goroutine, which must call Free. The zero value is ready.
type Cursor[T blocks.Float] struct {
	info formats.Info
	rows blocks.Range
	// resume runs the scans until they have filled cells, or have ended.
	resume func() (struct{}, bool)
	tally  formats.Tally
	err    error

	// cells is the box held, and lacks so many of its cells.
	cells   blocks.Dense[T]
	held    blocks.Box
	lacking int

	buffer, converted memory.Buffer[T]
}

// CursorBytes returns the memory of a Cursor on these bands that reads so many rows at a time.
func (b *Bands) CursorBytes(rows int64, t blocks.Type) int64 {
	info := b.Info()
	if info.ColMajor {
		rows = b.Rows().Len()
	}
	return saturate.Add(saturate.Mul(rows, info.Cols, t.Size()), scanBytes, 2*8*bounceCells)
}

// Over lets use read all rows of the bands, in order, and returns their tally.
func (c *Cursor[T]) Over(ctx context.Context, bands *Bands, maxLine int64, use func() error) (formats.Tally, error) {
	c.info, c.rows, c.tally, c.err = bands.Info(), bands.Rows(), formats.Tally{}, nil
	c.held, c.lacking = blocks.Box{Rows: blocks.Range{From: c.rows.From, To: c.rows.From}}, 0
	var stop func()
	c.resume, stop = iter.Pull(func(pause func(struct{}) bool) { c.err = c.scan(ctx, bands, maxLine, pause) })
	defer stop()
	if err := use(); err != nil {
		return formats.Tally{}, err
	}
	// A scan may check some things only at its end.
	if _, more := c.resume(); more {
		return formats.Tally{}, c.misfit()
	}
	return c.tally, c.err
}

// Read is a ReadBox. The rows must be those of the last read, or the next ones.
func (c *Cursor[T]) Read(box blocks.Box, _ *memory.Buffer[T]) (blocks.Dense[T], error) {
	if box.Rows.From == c.held.Rows.To {
		if err := c.hold(box.Rows); err != nil {
			return blocks.Dense[T]{}, err
		}
	}
	if !c.held.Holds(box) {
		return blocks.Dense[T]{}, fmt.Errorf("%s cannot be read out of order", c.info.Name)
	}
	return c.cells.Slice(box.Within(c.held)), nil
}

// hold decodes the next rows.
func (c *Cursor[T]) hold(rows blocks.Range) error {
	layout := blocks.RowMajor[T]
	if c.info.ColMajor {
		layout, rows = blocks.ColMajor[T], c.rows
	}
	c.held, c.lacking = blocks.Box{Rows: rows, Cols: blocks.Range{To: c.info.Cols}}, int(rows.Len()*c.info.Cols)
	c.cells = layout(int(rows.Len()), int(c.info.Cols), c.buffer.Take(c.lacking))
	if c.resume(); c.lacking != 0 {
		return cmp.Or(c.err, c.misfit())
	}
	return nil
}

var errStopped = errors.New("the cursor was stopped")

// scan puts the cells of the bands in their places. It pauses at the first that lies below those held.
func (c *Cursor[T]) scan(ctx context.Context, bands *Bands, maxLine int64, pause func(struct{}) bool) error {
	put := func(row, col int64, cells blocks.Dense[T]) error {
		box := formats.TileOf[T]{Row: row, Col: col, Values: cells}.Box()
		for {
			if part := box.Intersect(c.held); !part.IsEmpty() {
				c.cells.Slice(part.Within(c.held)).CopyFrom(cells.Slice(part.Within(box)))
				c.lacking -= int(part.Rows.Len() * part.Cols.Len())
			}
			if box.Rows.To <= c.held.Rows.To {
				return ctx.Err()
			}
			if !pause(struct{}{}) {
				return errStopped
			}
		}
	}
	for _, band := range bands.bands {
		// The source may wrap or reword what it is returned, which is not about the source.
		var stopped error
		tally, err := bands.Scan(ctx, band, maxLine, func(batch formats.Batch) error {
			stopped = eachTileAs(bands, batch, &c.converted, put)
			return stopped
		})
		if err = cmp.Or(stopped, err); err != nil {
			return err
		}
		c.tally = c.tally.Add(tally)
	}
	return nil
}

func (c *Cursor[T]) misfit() error {
	return fmt.Errorf("%s does not have the cells that were counted in rows %d to %d", c.info.Name, c.rows.From+1, c.rows.To)
}

// Free gives back the cursor's memory.
func (c *Cursor[T]) Free() {
	c.buffer.Free()
	c.converted.Free()
}
