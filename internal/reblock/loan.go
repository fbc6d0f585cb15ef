package reblock

import (
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// lender is a scratch file that can hand out memory, which lasts until it is closed.
type lender interface {
	Lend() []byte
}

// loans is memory that is borrowed from scratch, and so may outlast the sort. Cells
// are staged straight into it, and the pages then take the place of their runs.
// It is safe for concurrent use.
type loans[I index] struct{ file formats.ScratchFile }

// borrow returns room for some records, or nil if scratch has no memory left.
func (l *loans[I]) borrow() []record[I] {
	if file, lends := l.file.(lender); lends {
		return memory.View[record[I]](file.Lend())
	}
	return nil
}

// close gives all back. It may be called again.
func (l *loans[I]) close() error {
	file := l.file
	if l.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
