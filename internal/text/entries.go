package text

import (
	"strconv"
	"unsafe"

	"github.com/mapmm/mapmm/blocks"
)

const (
	// entryRun is how many values are spelled before their lines are put together.
	entryRun = 64
	// indexRoom is the most that an index, its space and the stores past them touch.
	indexRoom = 24
)

// AppendEntries appends a line for each entry: its row and column from 1, and its value.
func AppendEntries[T blocks.Float](dst []byte, entries *blocks.Sparse[T]) []byte {
	if entries.Len() == 0 {
		return dst
	}
	var (
		decimals [entryRun]decimal
		storage  [(entryRun + 1) * room]byte
		row      [indexRoom]byte
	)
	for i := range decimals {
		decimals[i].after = '\n'
	}
	first, end := int(entries.Ptr[0]), int(entries.Ptr[len(entries.Row)])
	r, rowEnd, rowLength, start := -1, first, 0, len(dst)
	for at := first; at < end; at += entryRun {
		cols := entries.Col[at:min(at+entryRun, end)]
		values := cursorAt(appendRun(storage[:0], entries.Val[at:][:len(cols)], decimals[:len(cols)]))
		dst = reserve(dst, len(cols)*(2*indexRoom+room), len(dst)-start, at-first, end-at)
		out, length := unsafe.Pointer(unsafe.SliceData(dst)), len(dst)
		for i, col := range cols {
			for at+i == rowEnd {
				r++
				rowEnd, rowLength = int(entries.Ptr[r+1]), putIndex(&row, entries.Row[r]+1)
			}
			*(*[indexRoom]byte)(unsafe.Add(out, length)) = row
			length += rowLength
			length += putIndex((*[indexRoom]byte)(unsafe.Add(out, length)), col+1)
			*(*[room]byte)(unsafe.Add(out, length)) = *(*[room]byte)(values.p)
			length, values = length+int(decimals[i].length), values.skip(uint(decimals[i].length))
		}
		dst = dst[:length]
	}
	return dst
}

// putIndex writes a positive number and a space, and returns their length.
func putIndex(dst *[indexRoom]byte, index int64) int {
	if index >= 1e8 {
		return len(append(strconv.AppendInt(dst[:0], index, 10), ' '))
	}
	digits := putWhole(unsafe.Pointer(dst), uint64(index))
	dst[digits] = ' '
	return digits + 1
}
