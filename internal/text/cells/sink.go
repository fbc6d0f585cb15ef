package cells

import (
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
		return &sink[float32]{out, finish}, nil
	}
	return &sink[float64]{out, finish}, nil
}

type sink[T blocks.Float] struct {
	*text.Output
	finish Finish
}

func (*sink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	part.Streams[0] = text.AppendEntries(part.Streams[0], entries)
	part.Entries += int64(entries.Len())
}

func (s *sink[T]) Commit() error { return s.finish(s.File, s.Entries) }
