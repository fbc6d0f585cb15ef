package reblock

import (
	"sync/atomic"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// loanBytes is what scratch keeps in one stretch of memory.
const loanBytes = 2 << 20

// loans is memory that is borrowed from scratch, and so may outlast the sort. Cells
// are staged straight into it, and the pages then take the place of their runs.
// It is safe for concurrent use.
type loans[I index] struct {
	file    formats.ScratchFile
	taken   atomic.Int64
	refused atomic.Bool
}

// borrow returns room for some records, or nil if scratch has no memory left.
func (l *loans[I]) borrow() ([]record[I], error) {
	lender, lends := l.file.(viewer)
	if !lends || l.refused.Load() {
		return nil, nil
	}
	// Only what has been written has a place.
	at := (l.taken.Add(1) - 1) * loanBytes
	if _, err := l.file.WriteAt([]byte{0}, at); err != nil {
		return nil, err
	}
	room := lender.View(at, loanBytes)
	if room == nil {
		l.refused.Store(true)
		return nil, nil
	}
	return memory.View[record[I]](room), nil
}

// close gives all back. It may be called again.
func (l *loans[I]) close() error {
	file := l.file
	if l.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
