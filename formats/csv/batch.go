package csv

import (
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// batchCells keeps a batch in the L2 cache, beside the text that it came from.
const batchCells = 16 << 10

// batch has room for one row of any table whose columns can be put in another order.
type batch [maxJudged]float64

var batches = sync.Pool{New: func() any { return new(batch) }}

// batcher turns a stream of values, row after row, into tiles.
type batcher struct {
	storage *batch
	// values are filled up to n. The first is at position at of the stream.
	values []float64
	n      int
	at     int64
	// rows is the most that are yielded, unless it is formats.Unknown.
	rows, cols int64
	order      []int
	spare      []float64
	yield      func(formats.Batch) error
}

func newBatcher(y *layout, firstRow, rows int64, yield func(formats.Batch) error) batcher {
	b := batcher{storage: batches.Get().(*batch), rows: rows, cols: int64(y.values), order: y.order, yield: yield}
	b.values = b.storage[:min(max(1, batchCells/y.values)*y.values, len(b.storage))]
	b.at = firstRow * b.cols
	return b
}

func (b *batcher) close() { batches.Put(b.storage) }

// position returns the number of values in the matrix before the next.
func (b *batcher) position() int64 { return b.at + int64(b.n) }

// room returns the place for at least one value. add says how many were put there.
func (b *batcher) room() (room []float64, err error) {
	if b.n == len(b.values) {
		err = b.flush()
	}
	return b.values[b.n:], err
}

func (b *batcher) add(n int) { b.n += n }

// flush yields the rest of a row, whole rows, and the start of another.
func (b *batcher) flush() error {
	values := b.values[:b.n]
	b.reorder(values)
	for b.n = 0; len(values) > 0; {
		row, col := b.at/b.cols, b.at%b.cols
		height, width := 1, int(min(b.cols-col, int64(len(values))))
		if int64(width) == b.cols {
			height = len(values) / width
		}
		tile := values[:height*width]
		b.at, values = b.at+int64(len(tile)), values[len(tile):]
		// Rows past a declared end have no place. Finish reports how many there are.
		if b.rows != formats.Unknown {
			if height = int(min(int64(height), b.rows-row)); height <= 0 {
				continue
			}
		}
		if err := b.yield(formats.Tile{Row: row, Col: col, Values: blocks.RowMajor(height, width, tile)}); err != nil {
			return err
		}
	}
	return nil
}

func (b *batcher) reorder(rows []float64) {
	for ; b.order != nil && len(rows) >= len(b.order); rows = rows[len(b.order):] {
		b.spare = append(b.spare[:0], rows[:len(b.order)]...)
		for j, from := range b.order {
			rows[j] = b.spare[from]
		}
	}
}
