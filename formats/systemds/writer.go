package systemds

import (
	"encoding/binary"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// syncInterval is Hadoop's least distance between two sync escapes.
	syncInterval = 100 << 10
	// flushSize is how much is gathered for one write.
	flushSize = 256 << 10
)

// writer turns bands into records.
type writer struct {
	out     *storage.Output
	grid    blocks.Grid
	empties bool
	entries int64

	// band holds the entries of blockRow.
	band     band
	blockRow int64
	// next is the first block that has been neither written nor passed over.
	next place

	// buffer follows the flushed bytes. The last sync escape ended at synced.
	buffer          []byte
	flushed, synced int64

	// The block under way has its box, its layout, and a first row that is not written.
	box    blocks.Box
	layout layout
	row    int64
}

func (w *writer) writeBand() error {
	err := w.band.drain(func(blockCol, count int64) error {
		at := place{w.blockRow, blockCol}
		if err := w.writeEmpties(at); err != nil {
			return err
		}
		w.startBlock(at, count)
		return nil
	}, w.writeRow)
	if err != nil {
		return err
	}
	return w.skipRows(w.box.Rows.To)
}

// writeEmpties ends the block under way, and goes on up to a later one.
func (w *writer) writeEmpties(until place) error {
	if err := w.skipRows(w.box.Rows.To); err != nil {
		return err
	}
	for _, across := w.grid.Dims(); w.empties && across > 0 && w.next != until; {
		w.startBlock(w.next, 0)
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

// choose returns the layout that SystemDS gives a block, and the bytes after its header.
func choose(rows, cols, count int64) (layout, int64) {
	denseSize, sparseSize, ultraSize := 8*rows*cols, 4+4*rows+entrySize*count, 4+16*count
	if cols == 1 {
		ultraSize = 4 + 12*count
	}
	const turnPoint = 0.4
	switch {
	case count == 0:
		return empty, 0
	case float64(count)/float64(rows)/float64(cols) >= turnPoint || min(sparseSize, ultraSize) >= denseSize:
		return dense, denseSize
	case count < rows:
		return ultraSparse, ultraSize
	}
	return sparse, sparseSize
}

func (w *writer) startBlock(at place, count int64) {
	w.box = w.grid.Tile(at.row, at.col)
	if _, across := w.grid.Dims(); at.col+1 < across {
		w.next = place{at.row, at.col + 1}
	} else {
		w.next = place{at.row + 1, 0}
	}
	b := w.buffer
	if w.flushed+int64(len(b)) >= w.synced+syncInterval {
		b = append(b, escape+marker...)
		w.synced = w.flushed + int64(len(b))
	}
	var size int64
	w.layout, size = choose(w.box.Rows.Len(), w.box.Cols.Len(), count)
	b = appendInt32(appendInt32(b, keySize+blockHeaderSize+size), keySize)
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(at.row+1)), uint64(at.col+1))
	b = append(appendInt32(appendInt32(b, w.box.Rows.Len()), w.box.Cols.Len()), byte(w.layout))
	if w.layout == sparse || w.layout == ultraSparse {
		b = appendInt32(b, count)
	}
	w.buffer, w.row = b, w.box.Rows.From
}

// skipRows writes the rows without entries that come before the given one.
func (w *writer) skipRows(until int64) error {
	var size int64
	switch w.layout {
	case sparse:
		size = 4
	case dense:
		size = 8 * w.box.Cols.Len()
	default:
		w.row = math.MaxInt64
	}
	for ; w.row < until; w.row++ {
		w.buffer = append(w.buffer, make([]byte, size)...)
		if err := w.flushIfFull(); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeRow(row int64, entries []byte) error {
	if err := w.skipRows(row); err != nil {
		return err
	}
	b := w.buffer
	switch w.row = row + 1; w.layout {
	case sparse:
		b = append(appendInt32(b, int64(len(entries)/entrySize)), entries...)
	case dense:
		start := len(b)
		b = append(b, make([]byte, 8*w.box.Cols.Len())...)
		for cells := b[start:]; len(entries) >= entrySize; entries = entries[entrySize:] {
			*(*[8]byte)(cells[8*int32At(entries):]) = [8]byte(entries[4:])
		}
	default:
		skipped := 0
		if w.box.Cols.Len() == 1 {
			skipped = 4
		}
		for ; len(entries) > 0; entries = entries[entrySize:] {
			b = append(appendInt32(b, row-w.box.Rows.From), entries[skipped:entrySize]...)
		}
	}
	w.buffer = b
	return w.flushIfFull()
}

func (w *writer) flushIfFull() error {
	if len(w.buffer) < flushSize {
		return nil
	}
	return w.flush()
}

func (w *writer) flush() error {
	n, err := w.out.Write(w.buffer)
	w.flushed, w.buffer = w.flushed+int64(n), w.buffer[:0]
	return err
}
