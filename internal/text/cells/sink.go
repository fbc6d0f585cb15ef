package cells

import (
	"strconv"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/text"
)

// Finish completes an output that has the given number of entries, and commits it.
type Finish func(out *storage.Output, entries int64) error

// Create starts a formats.SparseSink of the given type, whose lines follow header.
func Create(path string, t blocks.Type, header []byte, finish Finish) (formats.Sink, error) {
	out, err := text.Create(path, header, int64(len(header)))
	if err != nil {
		return nil, err
	}
	if t == blocks.Float32 {
		return &sink[float32]{out: out, finish: finish}, nil
	}
	return &sink[float64]{out: out, finish: finish}, nil
}

type sink[T blocks.Float] struct {
	out     *storage.Output
	finish  Finish
	entries int64
}

func (s *sink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	lines := part.Streams[0]
	var digits [20]byte
	for r, row := range entries.Row {
		prefix := append(strconv.AppendInt(digits[:0], row+1, 10), ' ')
		cols, values := entries.Entries(r)
		for e, col := range cols {
			lines = strconv.AppendInt(append(lines, prefix...), col+1, 10)
			lines = append(text.AppendFloat(append(lines, ' '), values[e]), '\n')
		}
	}
	part.Streams[0] = lines
	part.Entries += int64(entries.Len())
}

func (s *sink[T]) Append(part *formats.Part) error {
	s.entries += part.Entries
	_, err := s.out.Write(part.Streams[0])
	return err
}

func (s *sink[T]) Commit() error { return s.finish(s.out, s.entries) }

func (s *sink[T]) Abort() { s.out.Abort() }
