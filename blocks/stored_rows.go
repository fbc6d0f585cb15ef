package blocks

import (
	"slices"

	"github.com/mapmm/mapmm/internal/memory"
)

// StoredRows describes a small Table whose arrays lie end to end in some bytes. Rows
// can be taken from those without touching the others.
type StoredRows struct {
	// Rows is from the first to the last that has entries.
	Rows                                     Range
	entries, pointers, listed, starts, shift int
	hugeCols                                 bool
}

// Pack makes the table hold entries, which are not empty, for Store.
func (t *Table[T]) Pack(entries *Sparse[T], cols int64) StoredRows {
	rows := Range{entries.Row[0], entries.Row[len(entries.Row)-1] + 1}
	t.Reset(entries.Len(), rows.Len(), cols)
	t.first = rows.From
	if t.Append(entries); t.numbersRows {
		t.rows.seal()
	}
	s := StoredRows{Rows: rows, entries: entries.Len(), pointers: len(t.ptr), hugeCols: t.hugeCols}
	if t.numbersRows {
		s.listed, s.starts, s.shift = len(t.rows.sorted), len(t.rows.starts), t.rows.shift
	}
	return s
}

// Store copies a table that was packed to the front of dst, which is aligned. It
// returns the bytes that it took, or 0 if there are too few.
func (t *Table[T]) Store(s StoredRows, dst []byte) int {
	const mostPadding = 6 * 8
	if 8*(len(t.entryCol)+s.listed)+4*(len(t.slot)+s.pointers+s.starts)+len(memory.Bytes(t.val))+mostPadding > len(dst) {
		return 0
	}
	stored, rest := storedTable[T](s, dst)
	copy(stored.ptr, t.ptr)
	copy(stored.rows.sorted, t.rows.sorted)
	copy(stored.rows.starts, t.rows.starts)
	copy(stored.slot, t.slot)
	copy(stored.entryCol, t.entryCol)
	copy(stored.val, t.val)
	return len(dst) - len(rest)
}

// storedTable returns the table that lies at the front of data, and the bytes after it.
func storedTable[T Float](s StoredRows, data []byte) (t Table[T], rest []byte) {
	t.first, t.numbersRows, t.rows.shift = s.Rows.From, s.listed > 0, s.shift
	t.ptr, t.rows.sorted, t.rows.starts = carve[int32](&data, s.pointers), carve[int64](&data, s.listed), carve[int32](&data, s.starts)
	if s.hugeCols {
		t.entryCol = carve[int64](&data, s.entries)
	} else {
		t.slot = carve[int32](&data, s.entries)
	}
	t.val = carve[T](&data, s.entries)
	return t, data
}

// carve cuts n values off the front of data, and leaves it aligned.
func carve[V int32 | int64 | Float](data *[]byte, n int) []V {
	values := memory.View[V](*data)[:n]
	*data = (*data)[(len(memory.Bytes(values))+7)&^7:]
	return values
}

// AppendStored adds some ascending rows of what Store put in data, to a table that
// is gathered. It reports false if they do not fit.
func (t *Table[T]) AppendStored(w *Workspace[T], s StoredRows, data []byte, rows []int64) bool {
	if t.source == nil {
		t.source = &finder[T]{right: &Table[T]{}}
	}
	f, stored := t.source, t.source.right
	f.kernels = w.kernels
	*stored, _ = storedTable[T](s, data)
	defer func() { *stored = Table[T]{} }() // The data is only lent.
	for rows := range slices.Chunk(rows, RunLength) {
		spans := f.find(rows)
		if termsOf(spans) > t.room-len(t.val) {
			return false
		}
		for i, s := range spans {
			if i%lookahead == 0 {
				f.prefetchUpTo(min(len(spans), i+2*lookahead))
			}
			if long, found := longAfter(spans, i); found {
				f.prefetchLong(long)
			}
			if t.val = append(t.val, stored.val[s.from:s.to]...); t.hugeCols {
				t.entryCol = append(t.entryCol, stored.entryCol[s.from:s.to]...)
			} else {
				t.slot = append(t.slot, stored.slot[s.from:s.to]...)
			}
			t.endRow(rows[i], len(t.val))
		}
	}
	return true
}
