package reblock

import (
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

// A window holds the whole rows of the box that was last read of a matrix, so that
// more reads in them cost nothing. It is for one goroutine, which must call Free.

// DenseWindow is the window of a dense matrix.
type DenseWindow[T blocks.Float] struct {
	held   blocks.Box
	cells  blocks.Dense[T]
	buffer memory.Buffer[T]
}

// Onto returns a matrix of this shape as it is seen through the window. What is read of it is valid until other rows are.
func (w *DenseWindow[T]) Onto(matrix Dense[T], rows, cols int64) Dense[T] {
	return NewDense(rows, cols, func(box blocks.Box, _ *memory.Buffer[T]) (_ blocks.Dense[T], err error) {
		if !w.held.Holds(box) {
			w.held = blocks.Box{Rows: box.Rows, Cols: blocks.Range{To: cols}}
			if w.cells, err = matrix.Read(w.held, &w.buffer); err != nil {
				w.held = blocks.Box{}
				return w.cells, err
			}
		}
		return w.cells.Slice(box.Within(w.held)), nil
	})
}

// Free gives back the window's memory.
func (w *DenseWindow[T]) Free() { w.buffer.Free() }

const (
	// WindowEntries is the most entries that a SparseWindow holds. Rows with more are read each time.
	WindowEntries = 8 * PageEntries
	// WindowBytes is the most memory that it takes: four arrays of numbers, and one end for each page.
	WindowBytes = 5 * 8 * WindowEntries
)

// SparseWindow is the window of a sparse matrix.
type SparseWindow[T blocks.Float] struct {
	matrix *Sparse[T]
	rows   blocks.Range
	// held has the rows, if they fit.
	held     resident[T]
	fit      bool
	row, ptr memory.Buffer[int64]
}

// Onto returns a matrix of so many columns as it is seen through the window. One
// scan of it may start another, of the same rows and with another Buffer.
func (w *SparseWindow[T]) Onto(matrix *Sparse[T], cols int64) *Sparse[T] {
	w.matrix, w.held.cols = matrix, cols
	return &Sparse[T]{reader: w, entries: matrix.entries, fences: matrix.fences}
}

var errWindowFull = errors.New("the rows do not fit in the window")

// Scan implements SparseReader.
func (w *SparseWindow[T]) Scan(box blocks.Box, buf *Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	if box.Rows != w.rows {
		w.rows = blocks.Range{}
		err := w.hold(box.Rows, buf)
		if err != nil && !errors.Is(err, errWindowFull) {
			return err
		}
		w.rows, w.fit = box.Rows, err == nil
	}
	if !w.fit {
		return w.matrix.Scan(box, buf, yield)
	}
	return w.held.Scan(box, buf, yield)
}

func (w *SparseWindow[T]) hold(rows blocks.Range, buf *Buffer[T]) error {
	room := int(min(w.matrix.entries, WindowEntries))
	free := blocks.Sparse[T]{Row: w.row.Take(room), Ptr: w.ptr.Take(2 * room), Col: w.held.col.Take(room), Val: w.held.val.Take(room)}
	w.held.pages = w.held.pages[:0]
	return w.matrix.Scan(blocks.Box{Rows: rows, Cols: blocks.Range{To: w.held.cols}}, buf, func(page *blocks.Sparse[T]) error {
		n, count, first := page.Len(), len(page.Row), page.Ptr[0]
		if n > len(free.Col) {
			return errWindowFull
		}
		kept := blocks.Sparse[T]{Row: free.Row[:count], Ptr: free.Ptr[:count+1], Col: free.Col[:n], Val: free.Val[:n]}
		free = blocks.Sparse[T]{Row: free.Row[count:], Ptr: free.Ptr[count+1:], Col: free.Col[n:], Val: free.Val[n:]}
		copy(kept.Row, page.Row)
		copy(kept.Col, page.Col[first:])
		copy(kept.Val, page.Val[first:])
		for r := range kept.Ptr {
			kept.Ptr[r] = page.Ptr[r] - first
		}
		w.held.pages = append(w.held.pages, kept)
		return nil
	})
}

// Close implements SparseReader. It leaves the matrix open.
func (*SparseWindow[T]) Close() error { return nil }

// Free gives back the window's memory.
func (w *SparseWindow[T]) Free() {
	_ = w.held.Close() // It cannot fail.
	w.row.Free()
	w.ptr.Free()
}
