package shard

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
)

// A shard that must outlive its process is stored as what Send writes. If it is
// sparse, its stretches follow, and then their count.

// Store writes the cells of a shard that an outline covers, for Open to read.
func Store(ctx context.Context, held Held, outline Outline, w io.Writer) error {
	entries, ok := held.(*sparse)
	if !ok {
		return held.Send(ctx, outline.Box, w)
	}
	buffered := bufio.NewWriterSize(w, stretchBytes)
	var index stretches
	var encoded []byte
	if err := entries.scan(ctx, outline.Box, func(block *blocks.Sparse[float64]) error {
		encoded = block.AppendWire(encoded[:0])
		index.add(rowsOf(block), len(encoded))
		_, err := buffered.Write(encoded)
		return err
	}); err != nil {
		return err
	}
	return cmp.Or(binary.Write(buffered, binary.LittleEndian, index), binary.Write(buffered, binary.LittleEndian, int64(len(index))), buffered.Flush())
}

var errBadShard = errors.New("a stored part of an operand is malformed")

// Open returns the shard that Store wrote, for a box of a layout. Closing it leaves the file open.
func Open(file *io.SectionReader, l Layout, box blocks.Box) (Held, error) {
	switch {
	case l.Info.Sparse:
		return openSparse(file, box)
	case l.Type == blocks.Float32:
		return openDense[float32](file, box)
	}
	return openDense[float64](file, box)
}

func openDense[T blocks.Float](file *io.SectionReader, box blocks.Box) (Held, error) {
	if box.IsEmpty() || file.Size()/blocks.TypeOf[T]().Size()/box.Cols.Len() != box.Rows.Len() {
		return nil, errBadShard
	}
	cells := reblock.DenseIn[T](file, box.Rows.Len(), box.Cols.Len())
	read := func(part blocks.Box, buf *memory.Buffer[T]) (blocks.Dense[T], error) {
		return cells.Read(part.Within(box), buf)
	}
	return &dense[T]{reblock.NewDense(box.Rows.To, box.Cols.To, read), Outline{Box: box}}, nil
}

func openSparse(file *io.SectionReader, box blocks.Box) (Held, error) {
	var count int64
	end, each := file.Size()-int64(binary.Size(count)), int64(binary.Size(stretch{}))
	if end < 0 {
		return nil, errBadShard
	}
	if err := binary.Read(io.NewSectionReader(file, end, file.Size()-end), binary.LittleEndian, &count); err != nil {
		return nil, err
	}
	if count < 0 || count > end/stretchBytes+1 || count*each > end {
		return nil, errBadShard
	}
	index := make(stretches, count)
	if err := binary.Read(io.NewSectionReader(file, end-count*each, count*each), binary.LittleEndian, index); err != nil {
		return nil, err
	}
	// It has no more entries than bytes, and only needs to know whether it has any.
	return &sparse{reblock.NewSparse[float64](&wireFile{file, func() error { return nil }, box, index}, end, nil), Outline{Box: box}}, nil
}
