package csv

import (
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/names"
	"github.com/mapmm/mapmm/internal/text"
)

// pairSink implements formats.RankedSink, with a line for each entry.
type pairSink[T blocks.Float] struct {
	*text.Output
	style
	ids names.Pair
	// failure is that of reading an id, which Encode cannot return.
	failure atomic.Pointer[error]
}

func createPairs[T blocks.Float](path string, h formats.Header, t style, scratch formats.Scratch) (_ formats.Sink, err error) {
	s := &pairSink[T]{style: t}
	if s.ids, err = names.NewPair(h.Labels, scratch); err != nil {
		return nil, err
	}
	var header []byte
	if t.header != 0 {
		header = []byte(strings.Join(formats.PairTitles[:], string(t.sep)) + "\n")
	}
	if s.Output, err = text.Create(path, header, int64(len(header))); err != nil {
		s.ids.Close()
		return nil, err
	}
	return s, nil
}

func (*pairSink[T]) BestFirst() bool { return true }

func (s *pairSink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	var id, start []byte
	appendIndex := func(dst []byte, axis int, index int64) []byte {
		if s.ids[axis] == nil {
			return append(strconv.AppendInt(dst, index, 10), s.sep)
		}
		var err error
		if id, err = s.ids[axis].Read(id, index); err != nil {
			s.failure.Store(new(err))
		}
		return append(s.appendName(dst, id), s.sep)
	}
	lines := part.Streams[0]
	for r, row := range entries.Row {
		start = appendIndex(start[:0], 0, row)
		col, val := entries.Entries(r)
		for e, v := range val {
			lines = append(text.AppendFloat(appendIndex(append(lines, start...), 1, col[e]), v), '\n')
		}
	}
	part.Streams[0], part.Entries = lines, part.Entries+int64(entries.Len())
}

func (s *pairSink[T]) Commit() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return s.Output.Commit()
}

func (s *pairSink[T]) Abort() {
	s.ids.Close()
	s.Output.Abort()
}
