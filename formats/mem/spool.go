package mem

import (
	"cmp"
	"context"
	"io"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
)

const (
	// stepCells is how many cells are copied at a time.
	stepCells = 1 << 15
	cellBytes = 24
)

// spool is a copy of values. Once closed it would read as zeros, so it says so.
type spool struct {
	formats.ScratchFile
	closed atomic.Bool
}

func (s *stack) write(content []byte) error {
	_, err := s.spool.WriteAt(content, s.size)
	s.size += int64(len(content))
	return err
}

// copyCells appends the entries of a sparse batch, and returns its settled Info.
func (s *stack) copyCells(ctx context.Context, batch formats.Source) (formats.Info, error) {
	matrix, info, err := reblock.LoadSparse[float64](ctx, batch, false, s.resources)
	if err != nil {
		return info, err
	}
	var buffer reblock.Buffer[float64]
	defer buffer.Free()
	var cells formats.Cells
	err = matrix.Scan(blocks.Whole(info.Rows, info.Cols), &buffer, func(entries *blocks.Sparse[float64]) error {
		cells = cells[:0]
		for cell := range entries.Cells() {
			cell.Row += s.info.Rows
			cells = append(cells, cell)
		}
		return cmp.Or(s.write(memory.Bytes(cells)), ctx.Err())
	})
	return info, cmp.Or(err, matrix.Close())
}

// copyRows appends the rows of a dense batch, and returns its settled Info.
func copyRows[T blocks.Float](ctx context.Context, s *stack, batch formats.Source) (formats.Info, error) {
	matrix, info, err := reblock.LoadDense[T](ctx, batch, s.resources)
	if err != nil {
		return info, err
	}
	defer matrix.Close() //nolint:errcheck // It has been read by then.
	var read, packed memory.Buffer[T]
	defer read.Free()
	defer packed.Free()
	if info.Cols == 0 {
		return info, nil
	}
	grid := blocks.Grid{Box: blocks.Whole(info.Rows, info.Cols), TileRows: max(1, stepCells/info.Cols), TileCols: stepCells}
	for box := range grid.Tiles() {
		tile, err := matrix.Read(box, &read)
		if err != nil {
			return info, err
		}
		rows := blocks.RowMajor(tile.Rows, tile.Cols, packed.Take(tile.Rows*tile.Cols))
		rows.CopyFrom(tile)
		if err := cmp.Or(s.write(memory.Bytes(rows.Data)), ctx.Err()); err != nil {
			return info, err
		}
	}
	return info, nil
}

// result returns a source that owns the spool.
func (s *stack) result() formats.Source {
	s.info.Name = "a matrix of batches"
	if s.info.Sparse {
		s.info.Entries = s.size / cellBytes
		return &listed{s.source, func(at int64, dst formats.Cells) error {
			_, err := s.spool.ReadAt(memory.Bytes(dst), at*cellBytes)
			return err
		}}
	}
	s.info.InferredCols = false
	var values formats.Array = stored[float64]{s.spool, s.info.Rows * s.info.Cols}
	if s.info.Type == blocks.Float32 {
		values = stored[float32]{s.spool, values.Len()}
	}
	return &dense{s.source, values, s.info.Cols}
}

// stored is an array in a file.
type stored[T blocks.Float] struct {
	file   io.ReaderAt
	length int64
}

func (a stored[T]) Len() int64 { return a.length }

func (a stored[T]) ReadFloat32(at int64, dst []float32) error { return readStored(a, at, dst) }

func (a stored[T]) ReadFloat64(at int64, dst []float64) error { return readStored(a, at, dst) }

func (a stored[T]) ReadInt64(at int64, dst []int64) error { return readStored(a, at, dst) }

func readStored[From blocks.Float, To formats.Number](a stored[From], at int64, dst []To) error {
	if err := formats.CheckRange(a.length, at, len(dst)); err != nil {
		return err
	}
	size := blocks.TypeOf[From]().Size()
	if _, same := any(dst).([]From); same {
		_, err := a.file.ReadAt(memory.Bytes(dst), at*size)
		return err
	}
	var stage memory.Buffer[From]
	defer stage.Free()
	for part := range (blocks.Range{To: int64(len(dst))}).Steps(stepCells) {
		values := stage.Take(int(part.Len()))
		if _, err := a.file.ReadAt(memory.Bytes(values), (at+part.From)*size); err != nil {
			return err
		}
		for i, v := range values {
			dst[part.From+int64(i)] = To(v)
		}
	}
	return nil
}
