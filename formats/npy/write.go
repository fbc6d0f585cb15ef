package npy

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

// Create starts a formats.GridSink whose bytes are those of numpy.save.
func Create(path string, h formats.Header, _ formats.Scratch) (formats.Sink, error) {
	shape := ndarray.Shape{h.Rows, h.Cols}
	size, ok := ndarray.Shape{h.Rows, h.Cols, h.Type.Size()}.Product()
	if !ok {
		return nil, fmt.Errorf("cannot write %s: %d x %d cells need more than 2^62 bytes; use a sparse format such as .npz", path, h.Rows, h.Cols)
	}
	if h.Vector {
		shape = ndarray.Shape{h.Rows * h.Cols}
	}
	header := ndarray.FormatHeader(ndarray.FloatOf(h.Type), shape)
	start := int64(len(header))
	out, err := storage.CreateSized(path, start+size)
	if err != nil {
		return nil, err
	}
	if _, err := out.Write(header); err != nil {
		out.Abort()
		return nil, err
	}
	if h.Type == blocks.Float32 {
		return &sink[float32]{out, h, start}, nil
	}
	return &sink[float64]{out, h, start}, nil
}

type sink[T blocks.Float] struct {
	out    *storage.Output
	header formats.Header
	start  int64 // Of the first cell.
}

func (s *sink[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	h := s.header
	if row < 0 || col < 0 || row > h.Rows-int64(tile.Rows) || col > h.Cols-int64(tile.Cols) || !tile.IsRowMajor() {
		return fmt.Errorf("a %d x %d tile at (%d, %d) is not a row-major part of a %d x %d matrix", tile.Rows, tile.Cols, row, col, h.Rows, h.Cols)
	}
	size := h.Type.Size()
	offset := s.start + (row*h.Cols+col)*size
	if int64(tile.Cols) == h.Cols && tile.RowStride == tile.Cols {
		_, err := s.out.WriteAt(memory.Bytes(tile.Data[:tile.Rows*tile.Cols]), offset)
		return err
	}
	return s.out.WriteRows(offset, h.Cols*size, tile.Rows, func(i int) []byte { return memory.Bytes(tile.Row(i)) })
}

func (s *sink[T]) Commit() error { return s.out.Commit(nil) }

func (s *sink[T]) Abort() { s.out.Abort() }
