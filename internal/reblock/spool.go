package reblock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// Spool is a dense matrix in a scratch file. Unwritten cells are zero.
type Spool[T blocks.Float] struct{ dense Dense[T] }

// NewSpool returns a matrix of zeros, stored row by row or, if colMajor, column by column.
func NewSpool[T blocks.Float](scratch formats.Scratch, rows, cols int64, colMajor bool) *Spool[T] {
	if colMajor {
		rows, cols = cols, rows
	}
	l, size := &lines[T]{count: rows, length: cols, stride: cols}, blocks.TypeOf[T]().Size()
	if cols == 0 || rows <= tinyBytes/size/cols {
		l.memory = make([]T, rows*cols)
	} else {
		l.file = scratch.NewFile()
		l.read = readerOf[T](l.file)
	}
	return &Spool[T]{Dense[T]{lines: l, colMajor: colMajor}}
}

// Dense returns the reader of the spool. Closing it frees the spool.
func (s *Spool[T]) Dense() Dense[T] { return s.dense }

// Write stores a tile of any layout whose first cell is (row, col). Tiles that
// do not overlap may be written concurrently.
func (s *Spool[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	if s.dense.colMajor {
		row, col, tile = col, row, tile.T()
	}
	l, rows, cols := s.dense.lines, int64(tile.Rows), int64(tile.Cols)
	if rows == 0 || cols == 0 {
		return nil
	}
	if !l.holds(blocks.Box{Rows: blocks.Range{From: row, To: row + rows}, Cols: blocks.Range{From: col, To: col + cols}}) {
		return errOutside
	}
	if row+rows > math.MaxInt64/blocks.TypeOf[T]().Size()/l.stride {
		return errors.New("a dense matrix of more than 2^63 bytes cannot be stored")
	}
	at := row*l.stride + col
	if l.file == nil {
		l.view(l.memory[at:], tile.Rows, tile.Cols).CopyFrom(tile)
		return nil
	}
	// Full but short lines are worth joining into one write.
	joins := cols == l.stride && tile.RowStride != tile.Cols && 2*cols <= bounceCells
	if tile.IsRowMajor() && !joins {
		return l.writeRows(at, tile)
	}
	bounce := l.bounce()
	defer l.bounces.Put(bounce)
	// Eight lines at a time use all of each cache line that a transpose loads.
	width := min(cols, bounceCells/min(rows, 8))
	return eachTile(tile, bounceCells/width, width, func(box blocks.Box, part blocks.Dense[T]) error {
		packed := blocks.RowMajor(part.Rows, part.Cols, bounce[:])
		packed.CopyFrom(part)
		return l.writeRows(at+box.Rows.From*l.stride+box.Cols.From, packed)
	})
}

// writeRows writes a row-major tile whose first cell is at the given position.
func (l *lines[T]) writeRows(at int64, tile blocks.Dense[T]) error {
	if int64(tile.Cols) == l.stride && tile.RowStride == tile.Cols {
		tile = blocks.RowMajor(1, tile.Rows*tile.Cols, tile.Data)
	}
	size := blocks.TypeOf[T]().Size()
	for i := range tile.Rows {
		if _, err := l.file.WriteAt(memory.Bytes(tile.Row(i)), (at+int64(i)*l.stride)*size); err != nil {
			return err
		}
	}
	return nil
}

// eachTile visits the parts of d on a grid.
func eachTile[T blocks.Float](d blocks.Dense[T], height, width int64, visit func(blocks.Box, blocks.Dense[T]) error) error {
	for box := range (blocks.Grid{Box: blocks.Whole(int64(d.Rows), int64(d.Cols)), TileRows: height, TileCols: width}).Tiles() {
		if err := visit(box, d.Slice(box)); err != nil {
			return err
		}
	}
	return nil
}

// spoolTiles scans a dense source into a spool.
func spoolTiles[T blocks.Float](ctx context.Context, src formats.Scanner, res Resources) (Dense[T], formats.Info, error) {
	threads := res.threads(scanBytes + 3*8*bounceCells)
	pass, err := newScan(ctx, src, res, threads, defaultSplit, progressTotal)
	if err != nil {
		return Dense[T]{}, formats.Info{}, err
	}
	// The number of lines may stay open until the end, but not their length.
	info := src.Info()
	count, length := &info.Rows, &info.Cols
	if info.ColMajor {
		count, length = length, count
	}
	if *length == formats.Unknown {
		return Dense[T]{}, formats.Info{}, fmt.Errorf("%s is dense, but does not tell its shape", info.Name)
	}
	if *count == formats.Unknown {
		*count = blocks.MaxDimension
	}
	spool := NewSpool[T](res.Scratch, info.Rows, info.Cols, info.ColMajor)
	buffers := make([]memory.Buffer[T], threads)
	info, err = pass.run(ctx, func(thread, _ int, batch formats.Batch) error {
		return eachTileAs(src, batch, &buffers[thread], spool.Write)
	}, func(int, int) error { return nil })
	for i := range buffers {
		buffers[i].Free()
	}
	if err != nil {
		return Dense[T]{}, formats.Info{}, cmp.Or(err, spool.dense.Close())
	}
	spool.dense.lines.count = min(spool.dense.lines.count, *count) // It is settled now.
	return spool.dense, info, nil
}
