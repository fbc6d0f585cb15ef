package parquet

import (
	"encoding/binary"
	"slices"

	"github.com/mapmm/mapmm/internal/saturate"
)

const (
	// usualColumns is the most that a matrix gets by default. Readers are slow on more.
	usualColumns = 1 << 14
	// maxChunks bounds the footer, and so the columns too.
	maxChunks = 1 << 16
	// maxRowBytes keeps a page, which has whole rows, within its 32-bit size.
	maxRowBytes = 1 << 30

	// groupBytes and leastGroupRows keep chunks long, and the writes of a band of rows close together.
	groupBytes     = 8 << 20
	leastGroupRows = 1 << 13
)

// layout gives every cell of a dense matrix its place. Each row group is the ids,
// if any, and then chunks of equal size: one for each column, or one of lists.
type layout struct {
	rows, groupRows, pageRows int64
	isList                    bool
	// There are so many chunks of values in a group, each with width cells of size bytes in a row.
	chunks, width, size int64
	// prefixes has the header and the levels of a page, by its rows.
	prefixes map[int64][]byte
}

func newLayout(rows, cols, size int64, isList bool) *layout {
	l := &layout{rows: rows, isList: isList, chunks: cols, width: 1, size: size, prefixes: map[int64][]byte{}}
	if isList {
		l.chunks, l.width = 1, cols
	}
	l.pageRows = max(1, pageBytes/max(1, l.width)/size)
	mostGroups := max(1, maxChunks/(l.chunks+1))
	l.groupRows = max(groupBytes/max(1, cols)/size, leastGroupRows, saturate.CeilDiv(rows, mostGroups))
	for _, groupRows := range []int64{min(rows, l.groupRows), rows % l.groupRows} {
		for _, n := range []int64{min(groupRows, l.pageRows), groupRows % l.pageRows} {
			if _, known := l.prefixes[n]; n > 0 && !known {
				l.prefixes[n] = l.prefix(n)
			}
		}
	}
	return l
}

// levels returns those of so many rows. An empty list has one.
func (l *layout) levels(rows int64) int64 { return rows * max(1, l.width) }

func (l *layout) prefix(rows int64) []byte {
	var levels []byte
	if l.isList {
		row := appendRun(nil, 1, 0)
		if l.width > 1 {
			row = appendRun(row, l.width-1, 1)
		}
		for _, runs := range [][]byte{slices.Repeat(row, int(rows)), appendRun(nil, l.levels(rows), byte(min(1, l.width)))} {
			levels = append(binary.LittleEndian.AppendUint32(levels, uint32(len(runs))), runs...)
		}
	}
	return append(pageHeader(l.levels(rows), int64(len(levels))+rows*l.width*l.size), levels...)
}

func appendRun(runs []byte, count int64, level byte) []byte {
	return append(binary.AppendUvarint(runs, uint64(count)<<1), level)
}

func (l *layout) groups() int64 { return saturate.CeilDiv(l.rows, l.groupRows) }

func (l *layout) rowsIn(group int64) int64 { return min(l.groupRows, l.rows-group*l.groupRows) }

func (l *layout) pageSize(rows int64) int64 {
	return int64(len(l.prefixes[rows])) + rows*l.width*l.size
}

func (l *layout) chunkSize(group int64) int64 {
	rows := l.rowsIn(group)
	return rows/l.pageRows*l.pageSize(l.pageRows) + l.pageSize(rows%l.pageRows)
}

// pagesInGroup is the most in one chunk.
func (l *layout) pagesInGroup() int64 { return saturate.CeilDiv(l.groupRows, l.pageRows) }

// band is the pages, one in each chunk of a group, that hold the same rows.
type band struct {
	// number counts bands in the whole file.
	group, number int64
	first, rows   int64
	// offset is where the page starts in its chunk.
	offset int64
}

func (l *layout) bandOf(row int64) band {
	group, page := row/l.groupRows, row%l.groupRows/l.pageRows
	return band{
		group: group, number: group*l.pagesInGroup() + page, offset: page * l.pageSize(l.pageRows),
		first: group*l.groupRows + page*l.pageRows, rows: min(l.pageRows, l.rowsIn(group)-page*l.pageRows),
	}
}
