package systemds

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

type batch [4 << 10]blocks.Cell[float64]

var batches = sync.Pool{New: func() any { return new(batch) }}

// decoder turns blocks into batches of cells.
type decoder struct {
	*source
	yield func(formats.Batch) error
	// stopped is what yield returned.
	stopped error
	batch   *batch
	filled  int
	tally   formats.Tally
}

func float64At(b []byte) float64 { return math.Float64frombits(binary.BigEndian.Uint64(b)) }

// room returns the free part of the batch, which is not empty.
func (d *decoder) room(r *reader) []blocks.Cell[float64] {
	if d.filled == len(d.batch) {
		if d.flush(); d.stopped != nil {
			r.fail(d.stopped)
		}
	}
	return d.batch[d.filled:]
}

func (d *decoder) flush() {
	if d.filled > 0 && d.stopped == nil {
		d.stopped = d.yield(formats.Cells(d.batch[:d.filled]))
	}
	d.tally.Records += int64(d.filled)
	d.filled = 0
}

func (d *decoder) block(at place, r *reader) error {
	rows, cols, kind := r.int32(), r.int32(), layout(r.take(1)[0])
	if r.err != nil {
		return r.err
	}
	box, err := d.locate(at, rows, cols, kind)
	if err != nil {
		return err
	}
	d.tally.Rows, d.tally.Cols = max(d.tally.Rows, box.Rows.To), max(d.tally.Cols, box.Cols.To)
	switch kind {
	case empty:
	case ultraSparse:
		d.ultraSparse(r, box)
	case sparse:
		d.sparse(r, box)
	case dense:
		d.dense(r, box)
	case deduplicated:
		return errors.New("a block has deduplicated rows, which are not read; write the matrix again without deduplication")
	default:
		return fmt.Errorf("expected a block's type from 0 to 3, found %d", kind)
	}
	return r.err
}

func (d *decoder) dense(r *reader, box blocks.Box) {
	row, col := box.Rows.From, box.Cols.From
	for left := box.Rows.Len() * box.Cols.Len(); left > 0 && r.err == nil; {
		cells, n := d.room(r), 0
		values := r.run(8, min(left, int64(len(cells))))
		left -= int64(len(values) / 8)
		for ; len(values) >= 8; values = values[8:] {
			v := float64At(values)
			if cells[n] = (blocks.Cell[float64]{Row: row, Col: col, Val: v}); v != 0 {
				n++
			}
			if col++; col == box.Cols.To {
				row, col = row+1, box.Cols.From
			}
		}
		d.filled += n
	}
}

func (d *decoder) sparse(r *reader, box blocks.Box) {
	// The rows' counts say all that the block's does, which is long in a huge block.
	if r.int32(); box.Rows.Len()*box.Cols.Len() > math.MaxInt32 {
		r.int32()
	}
	for row := box.Rows.From; row < box.Rows.To && r.err == nil; row++ {
		count := r.int32()
		if count < 0 || count > box.Cols.Len() {
			r.fail(fmt.Errorf("a row of a block with %d columns declares %d entries", box.Cols.Len(), count))
		}
		for count > 0 && r.err == nil {
			cells, n := d.room(r), 0
			for entries := r.run(12, min(count, int64(len(cells)))); len(entries) >= 12; entries = entries[12:] {
				col := int32At(entries)
				if uint64(col) >= uint64(box.Cols.Len()) {
					r.fail(outside(row-box.Rows.From, col, box))
					return
				}
				cells[n] = blocks.Cell[float64]{Row: row, Col: box.Cols.From + col, Val: float64At(entries[4:])}
				n++
			}
			d.filled, count = d.filled+n, count-int64(n)
		}
	}
}

func (d *decoder) ultraSparse(r *reader, box blocks.Box) {
	count := r.int32()
	if count < 0 {
		r.fail(fmt.Errorf("a block declares %d entries", count))
	}
	for ; count > 0 && r.err == nil; count-- {
		row, col := r.int32(), int64(0)
		if box.Cols.Len() > 1 {
			col = r.int32()
		}
		v := float64At(r.take(8))
		if uint64(row) >= uint64(box.Rows.Len()) || uint64(col) >= uint64(box.Cols.Len()) {
			r.fail(outside(row, col, box))
			return
		}
		d.room(r)[0] = blocks.Cell[float64]{Row: box.Rows.From + row, Col: box.Cols.From + col, Val: v}
		d.filled++
	}
}

func outside(row, col int64, box blocks.Box) error {
	return fmt.Errorf("a block of %d x %d has an entry at (%d, %d), counted from 0", box.Rows.Len(), box.Cols.Len(), row, col)
}
