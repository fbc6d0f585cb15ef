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
	size, ok := ndarray.Shape{h.Rows, h.Cols, h.Type.Size()}.Product()
	if !ok {
		return nil, fmt.Errorf("cannot write %s: %d x %d cells need more than 2^62 bytes; use a sparse format such as .npz", path, h.Rows, h.Cols)
	}
	header := headerOf(h)
	out, err := storage.CreateSized(path, int64(len(header))+size)
	if err != nil {
		return nil, err
	}
	if _, err := out.Write(header); err != nil {
		out.Abort()
		return nil, err
	}
	return Join(out, h), nil
}

// Join returns the formats.GridSink that writes the cells of an output whose
// header is written, perhaps by another process.
func Join(out *storage.Output, h formats.Header) formats.Sink {
	start := int64(len(headerOf(h)))
	if h.Type == blocks.Float32 {
		return &sink[float32]{out, h, start}
	}
	return &sink[float64]{out, h, start}
}

func headerOf(h formats.Header) []byte {
	shape := ndarray.Shape{h.Rows, h.Cols}
	if h.Vector {
		shape = ndarray.Shape{h.Rows * h.Cols}
	}
	return ndarray.FormatHeader(ndarray.FloatOf(h.Type), shape)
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

// File returns the output, which other processes may Join.
func (s *sink[T]) File() *storage.Output { return s.out }

func (s *sink[T]) Commit() error { return s.out.Commit(nil) }

func (s *sink[T]) Abort() { s.out.Abort() }
