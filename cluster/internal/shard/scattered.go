package shard

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"runtime"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// scattered is a shard of a source that is formats.Info.Scattered. Its box is
// nearly all of the matrix, so it keeps and sends only the rows that it has.
type scattered[T blocks.Float] struct {
	// cells has the rows in the order of their scan.
	cells formats.ScratchFile
	// starts has one column: 1 more than the place of each row's first cell.
	starts  *reblock.Sparse[float64]
	outline Outline
}

const rowBuffer = 64 << 10

// rowMeans are the buffers for one box. Every box is asked of every shard, so making them anew would cost more than the rows.
type rowMeans struct {
	starts reblock.Buffer[float64]
	in     bufio.Reader
	out    bufio.Writer
	part   [rowBuffer]byte
}

var spareRowMeans = sync.Pool{New: func() any {
	means := &rowMeans{in: *bufio.NewReaderSize(nil, rowBuffer), out: *bufio.NewWriterSize(nil, rowBuffer)}
	runtime.SetFinalizer(means, func(means *rowMeans) { means.starts.Free() })
	return means
}}

func loadScattered[T blocks.Float](ctx context.Context, share *Share, res reblock.Resources) (Held, formats.Info, error) {
	s := &scattered[T]{cells: res.Scratch.NewFile()}
	rows := &rowFiler[T]{Share: share, file: bufio.NewWriterSize(io.NewOffsetWriter(s.cells, 0), rowBuffer)}
	res.Threads, res.KeepDuplicates = 1, true
	starts, info, err := reblock.LoadSparse[float64](ctx, rows, false, res)
	if err != nil {
		return nil, info, errors.Join(err, s.cells.Close())
	}
	s.starts, s.outline.Box = starts, share.box
	return s, share.Info(), nil
}

// rowFiler writes the rows of a share to a file, and is the sparse matrix of their starts. It is for one thread.
type rowFiler[T blocks.Float] struct {
	*Share
	file    *bufio.Writer
	written int64
}

func (f *rowFiler[T]) Info() formats.Info {
	info := f.Share.Info()
	return formats.Info{Name: info.Name, Rows: info.Rows, Cols: 1, Entries: info.Rows, Sparse: true}
}

func (f *rowFiler[T]) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	var converted memory.Buffer[T]
	defer converted.Free()
	start := make(formats.Cells, 1)
	batch := formats.Batch(start)
	return f.Share.Scan(ctx, split, maxLine, func(b formats.Batch) error {
		tile, ok := b.(formats.Tile)
		if !ok || tile.Values.Rows != 1 {
			return errors.New("a scattered source gave something other than a row")
		}
		if tile.Col == 0 {
			start[0] = blocks.Cell[float64]{Row: tile.Row, Val: float64(f.written + 1)}
			if err := yield(batch); err != nil {
				return err
			}
		}
		cells := converted.Take(tile.Values.Cols)
		for j, v := range tile.Values.Row(0) {
			cells[j] = T(v)
		}
		f.written += int64(len(cells))
		_, err := f.file.Write(memory.Bytes(cells))
		return err
	})
}

func (f *rowFiler[T]) Finish(total formats.Tally) (formats.Info, error) {
	_, err := f.Share.Finish(total)
	return f.Info(), cmp.Or(err, f.file.Flush())
}

func (s *scattered[T]) Outline() Outline { return s.outline }

func (s *scattered[T]) Close() error { return errors.Join(s.starts.Close(), s.cells.Close()) }

// eachRow visits the rows that the shard has in a box, with the offset of their first cell in that.
func (s *scattered[T]) eachRow(ctx context.Context, box blocks.Box, means *rowMeans, visit func(row, offset int64) error) error {
	if !s.outline.Box.Holds(box) {
		return errOutside
	}
	return s.starts.Scan(blocks.Box{Rows: box.Rows, Cols: blocks.Range{To: 1}}, &means.starts, func(page *blocks.Sparse[float64]) error {
		for start := range page.Cells() {
			if err := visit(start.Row, (int64(start.Val)-1+box.Cols.From)*blocks.TypeOf[T]().Size()); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

// Send writes each row as its index and then its cells.
func (s *scattered[T]) Send(ctx context.Context, box blocks.Box, w io.Writer) error {
	means := spareRowMeans.Get().(*rowMeans)
	defer spareRowMeans.Put(means)
	out, part := &means.out, means.part[:]
	out.Reset(w)
	err := s.eachRow(ctx, box, means, func(row, offset int64) (err error) {
		_, err = out.Write(binary.LittleEndian.AppendUint64(part[:0], uint64(row)))
		for end := offset + box.Cols.Len()*blocks.TypeOf[T]().Size(); offset < end && err == nil; offset += rowBuffer {
			cells := part[:min(rowBuffer, end-offset)]
			if _, err = s.cells.ReadAt(cells, offset); err == nil {
				_, err = out.Write(cells)
			}
		}
		return err
	})
	return cmp.Or(err, out.Flush())
}

// readScattered fills in those rows of a tile, which is the given box, that one shard has.
func (m mosaic[T]) readScattered(place Place, box blocks.Box, tile blocks.Dense[T]) error {
	rowOf := func(row int64) []byte { return memory.Bytes(tile.Row(int(row - box.Rows.From))) }
	means := spareRowMeans.Get().(*rowMeans)
	defer spareRowMeans.Put(means)
	held, pull := m.means.Locate(place.Shard)
	if here, ok := held.(*scattered[T]); ok {
		return here.eachRow(m.ctx, box, means, func(row, offset int64) error {
			_, err := here.cells.ReadAt(rowOf(row), offset)
			return err
		})
	}
	if held != nil {
		return errOutside
	}
	return pull(m.ctx, box, func(r io.Reader) error {
		in := &means.in
		in.Reset(r)
		for index := means.part[:8]; ; {
			if _, err := io.ReadFull(in, index); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			row := int64(binary.LittleEndian.Uint64(index))
			if row < box.Rows.From || row >= box.Rows.To {
				return errOutside
			}
			if _, err := io.ReadFull(in, rowOf(row)); err != nil {
				return err
			}
		}
	})
}
