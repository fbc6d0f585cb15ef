package parquet

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
)

// grid implements formats.GridSink. As plain pages have sizes that are known
// beforehand, tiles go straight to their place and no row group is held in memory.
type grid[T blocks.Float] struct {
	*layout
	out  *storage.Output
	cols int64
	// starts has the offset of each group's first chunk of values.
	starts []int64
	// headed says, by band and then chunk, which pages have their prefix.
	headed []atomic.Bool
	stages sync.Pool
}

func createGrid[T blocks.Float](path string, h formats.Header, isList bool) (formats.Sink, error) {
	// Only a list can have no cells.
	isList = isList || h.Cols == 0
	switch size := h.Type.Size(); {
	case saturate.Mul(h.Rows, max(1, h.Cols), size) > blocks.MaxDimension/2:
		return nil, fmt.Errorf("cannot write %s: %d x %d cells need more than 2^61 bytes; use layout=cells", path, h.Rows, h.Cols)
	case !isList && h.Cols > maxChunks:
		return nil, fmt.Errorf("cannot write %s: it has %d columns, above the limit of %d; use layout=list", path, h.Cols, maxChunks)
	case h.Cols > maxRowBytes/size:
		return nil, fmt.Errorf("cannot write %s: a row of %d cells is above the limit of 1 GiB; use layout=cells", path, h.Cols)
	}
	g := &grid[T]{layout: newLayout(h.Rows, h.Cols, h.Type.Size(), isList), cols: h.Cols}
	ids, err := surveyIDs(h.Labels.Rows, g.groupRows)
	if err != nil {
		return nil, err
	}
	columns, err := nameColumns(h, ids, isList)
	if err != nil {
		return nil, err
	}
	var metadata []format.KeyValue
	if ids != nil {
		metadata = []format.KeyValue{{Key: columnar.IDsKey, Value: columns[0].name}}
	}
	c := newContents(columns, metadata...)
	for group := range g.groups() {
		rows := g.rowsIn(group)
		c.addGroup(rows, func(column int) (levels, size int64) {
			if ids != nil && column == 0 {
				return rows, ids.chunkSize(group)
			}
			return g.levels(rows), g.chunkSize(group)
		})
		g.starts = append(g.starts, c.end-g.chunks*g.chunkSize(group))
	}

	tail := c.tail()
	if g.out, err = storage.CreateSized(path, c.end+int64(len(tail))); err != nil {
		return nil, err
	}
	g.headed = make([]atomic.Bool, g.groups()*g.pagesInGroup()*g.chunks)
	if _, err = g.out.WriteAt([]byte(magic), 0); err == nil {
		_, err = g.out.WriteAt(tail, c.end)
	}
	if err == nil && ids != nil {
		err = ids.write(g.out, g.starts)
	}
	if err != nil {
		g.out.Abort()
		return nil, err
	}
	return g, nil
}

// head writes the prefix of a page if that has none yet, and returns where its values start.
func (g *grid[T]) head(b band, chunk int64) (values int64, err error) {
	offset, prefix := g.starts[b.group]+chunk*g.chunkSize(b.group)+b.offset, g.prefixes[b.rows]
	if !g.headed[b.number*g.chunks+chunk].Swap(true) {
		_, err = g.out.WriteAt(prefix, offset)
	}
	return offset + int64(len(prefix)), err
}

func (g *grid[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	if row < 0 || col < 0 || row > g.rows-int64(tile.Rows) || col > g.cols-int64(tile.Cols) || !tile.IsRowMajor() {
		return fmt.Errorf("a %d x %d tile at (%d, %d) is not a row-major part of a %d x %d matrix", tile.Rows, tile.Cols, row, col, g.rows, g.cols)
	}
	write := g.writeColumns
	if g.isList {
		write = g.writeLists
	}
	for at, end := row, row+int64(tile.Rows); at < end && tile.Cols > 0; {
		b := g.bandOf(at)
		next := min(end, b.first+b.rows)
		part := tile.Slice(blocks.Box{Rows: blocks.Range{From: at - row, To: next - row}, Cols: blocks.Range{To: int64(tile.Cols)}})
		if err := write(b, at-b.first, col, part); err != nil {
			return err
		}
		at = next
	}
	return nil
}

// writeLists writes a tile that starts at a row of a band, and ends within it.
func (g *grid[T]) writeLists(b band, row, col int64, tile blocks.Dense[T]) error {
	offset, err := g.head(b, 0)
	if err != nil {
		return err
	}
	if int64(tile.Cols) == g.cols && tile.RowStride == tile.Cols {
		tile = blocks.RowMajor(1, tile.Rows*tile.Cols, tile.Data)
	}
	return g.out.WriteRows(offset+(row*g.cols+col)*g.size, g.cols*g.size, tile.Rows, func(i int) []byte { return memory.Bytes(tile.Row(i)) })
}

// stageCells is the size of the buffer that a tile is transposed in. It stays in the cache.
const stageCells = 1 << 15

// writeColumns is writeLists for a file of columns.
func (g *grid[T]) writeColumns(b band, row, col int64, tile blocks.Dense[T]) error {
	stage, ok := g.stages.Get().(*[stageCells]T)
	if !ok {
		stage = new([stageCells]T)
	}
	defer g.stages.Put(stage)
	var first int64
	for j := range int64(tile.Cols) {
		offset, err := g.head(b, col+j)
		if err != nil {
			return err
		}
		first = cmp.Or(first, offset)
	}
	// Eight columns at a time use all of each cache line that the transpose loads.
	const together = 8
	for rows := range (blocks.Range{To: int64(tile.Rows)}).Steps(stageCells / int64(min(tile.Cols, together))) {
		var columns blocks.Dense[T]
		err := g.out.WriteRows(first+(row+rows.From)*g.size, g.chunkSize(b.group), tile.Cols, func(j int) []byte {
			if j%together == 0 {
				columns = blocks.RowMajor(min(together, tile.Cols-j), int(rows.Len()), stage[:])
				columns.CopyFrom(tile.Slice(blocks.Box{Rows: rows, Cols: blocks.Range{From: int64(j), To: int64(j + columns.Rows)}}).T())
			}
			return memory.Bytes(columns.Row(j % together))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// Commit first heads the pages that are all zeros, which no tile has come for.
func (g *grid[T]) Commit() error {
	for row := int64(0); row < g.rows; {
		b := g.bandOf(row)
		for chunk := range g.chunks {
			if _, err := g.head(b, chunk); err != nil {
				return err
			}
		}
		row += b.rows
	}
	return g.out.Commit(nil)
}

func (g *grid[T]) Abort() { g.out.Abort() }
