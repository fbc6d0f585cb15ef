package mem

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
)

func checkType[T blocks.Float](h formats.Header) error {
	if h.Type != blocks.TypeOf[T]() {
		return fmt.Errorf("the result is %s and its target holds %s; set Options.Type", h.Type, blocks.TypeOf[T]())
	}
	return nil
}

// DenseResult is a target that keeps every cell of a result. The result does
// not count against the memory cap.
type DenseResult[T blocks.Float] struct {
	// Cells is the result. If it is set beforehand, it must be row-major and of
	// the right shape, and is overwritten, even by a job that fails.
	Cells blocks.Dense[T]
}

// Create implements formats.Target.
func (r *DenseResult[T]) Create(h formats.Header, _ formats.Scratch) (formats.Sink, error) {
	if err := checkType[T](h); err != nil {
		return nil, err
	}
	if r.Cells.Data == nil {
		if bytes := saturate.Mul(h.Rows, h.Cols, h.Type.Size()); bytes > memory.Machine() {
			return nil, fmt.Errorf("a dense %d × %d result does not fit in memory; write it to a file", h.Rows, h.Cols)
		}
		return denseSink[T]{r, blocks.NewDense[T](int(h.Rows), int(h.Cols))}, nil
	}
	if int64(r.Cells.Rows) != h.Rows || int64(r.Cells.Cols) != h.Cols {
		return nil, fmt.Errorf("the result is %d × %d and its target is %d × %d", h.Rows, h.Cols, r.Cells.Rows, r.Cells.Cols)
	}
	cells, err := trimRows(r.Cells)
	if err == nil && h.Sparse {
		cells.Clear()
	}
	return denseSink[T]{r, cells}, err
}

type denseSink[T blocks.Float] struct {
	result *DenseResult[T]
	cells  blocks.Dense[T]
}

func (s denseSink[T]) Cells() blocks.Dense[T] { return s.cells }

func (s denseSink[T]) Write(row, col int64, tile blocks.Dense[T]) error {
	s.cells.Slice(blocks.Box{
		Rows: blocks.Range{From: row, To: row + int64(tile.Rows)},
		Cols: blocks.Range{From: col, To: col + int64(tile.Cols)},
	}).CopyFrom(tile)
	return nil
}

func (s denseSink[T]) Commit() error {
	s.result.Cells = s.cells
	return nil
}

func (denseSink[T]) Abort() {}

// SparseResult is a target that keeps the non-zero entries of a result. The
// result does not count against the memory cap.
type SparseResult[T blocks.Float] struct {
	Rows, Cols int64
	Entries    blocks.Sparse[T]
}

// Create implements formats.Target.
func (r *SparseResult[T]) Create(h formats.Header, _ formats.Scratch) (formats.Sink, error) {
	return &sparseSink[T]{result: r, made: SparseResult[T]{Rows: h.Rows, Cols: h.Cols}}, checkType[T](h)
}

type sparseSink[T blocks.Float] struct {
	result *SparseResult[T]
	made   SparseResult[T]
}

// Encode stores pairs of a row and its length, the columns, and the values.
func (*sparseSink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	for r, row := range entries.Row {
		col, val := entries.Entries(r)
		part.Streams[0] = append(part.Streams[0], memory.Bytes([]int64{row, int64(len(col))})...)
		part.Streams[1] = append(part.Streams[1], memory.Bytes(col)...)
		part.Streams[2] = append(part.Streams[2], memory.Bytes(val)...)
	}
}

func (s *sparseSink[T]) Append(part *formats.Part) error {
	all, col, val := &s.made.Entries, memory.View[int64](part.Streams[1]), memory.View[T](part.Streams[2])
	for rows := memory.View[int64](part.Streams[0]); len(rows) > 0; rows = rows[2:] {
		n := rows[1]
		all.Col, all.Val = append(all.Col, col[:n]...), append(all.Val, val[:n]...)
		all.EndRow(rows[0])
		col, val = col[n:], val[n:]
	}
	return nil
}

func (s *sparseSink[T]) Commit() error {
	*s.result = s.made
	return nil
}

func (*sparseSink[T]) Abort() {}
