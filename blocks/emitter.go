package blocks

import (
	"slices"

	"github.com/mapmm/mapmm/internal/kernel"
)

// PieceEntries is the most entries in one piece of a sparse result: few enough
// to stay in cache until they are encoded.
const PieceEntries = 1 << 14

// emitter gathers the entries of a sparse result into pieces.
type emitter[T Float] struct {
	piece Sparse[T]
	emit  func(*Sparse[T]) error
}

// room returns space for the next n entries, n <= PieceEntries.
func (e *emitter[T]) room(n int) (col []int64, val []T, err error) {
	if len(e.piece.Col)+n > PieceEntries {
		err = e.flush()
	}
	at := len(e.piece.Col)
	e.piece.Col, e.piece.Val = slices.Grow(e.piece.Col, n), slices.Grow(e.piece.Val, n)
	return e.piece.Col[at : at+n], e.piece.Val[at : at+n], err
}

// keep adds to row the n entries that were put in the room, less any zeros.
func (e *emitter[T]) keep(row int64, n int) {
	end := len(e.piece.Col)
	col, val := e.piece.Col[:end+n], e.piece.Val[:end+n]
	// A square needs no branch on the sign. It stops the loop at zero, NaN and the tiniest values.
	for end < len(val) && val[end]*val[end] > 0 {
		end++
	}
	for i := end; i < len(col); i++ {
		if v := val[i]; v != 0 {
			col[end], val[end] = col[i], kernel.Canonical(v)
			end++
		}
	}
	e.keepAll(row, end-len(e.piece.Col))
}

// keepAll is keep for entries that are final.
func (e *emitter[T]) keepAll(row int64, n int) {
	end := len(e.piece.Col) + n
	e.piece.Col, e.piece.Val = e.piece.Col[:end], e.piece.Val[:end]
	e.piece.EndRow(row)
}

func (e *emitter[T]) flush() error {
	if e.piece.Len() == 0 {
		return nil
	}
	defer e.piece.Reset()
	return e.emit(&e.piece)
}
