package csv

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/names"
	"github.com/mapmm/mapmm/internal/text"
)

// createPairs returns a formats.RankedSink, with a line for each entry.
func createPairs[T blocks.Float](path string, h formats.Header, t style, scratch formats.Scratch) (formats.Sink, error) {
	ids, err := names.NewPair(h.Labels, scratch)
	if err != nil {
		return nil, err
	}
	var header []byte
	if t.header != 0 {
		header = []byte(strings.Join(formats.PairTitles[:], string(t.sep)) + "\n")
	}
	out, err := text.Create(path, header, int64(len(header)))
	switch {
	case err != nil:
		ids.Close()
		return nil, err
	case ids == names.Pair{}:
		return numberedPairs[T]{out, t.sep}, nil
	}
	return &namedPairs[T]{lines: writer{style: t, out: out}, ids: ids}, nil
}

// numberedPairs has indices, so a part is whole lines.
type numberedPairs[T blocks.Float] struct {
	*text.Output
	sep byte
}

func (numberedPairs[T]) BestFirst() bool { return true }

func (s numberedPairs[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	var start []byte
	lines := part.Streams[0]
	for r, row := range entries.Row {
		start = appendIndex(start[:0], row, s.sep)
		col, val := entries.Entries(r)
		for e, v := range val {
			lines = append(text.AppendFloat(appendIndex(append(lines, start...), col[e], s.sep), v), '\n')
		}
	}
	part.Streams[0], part.Entries = lines, part.Entries+int64(entries.Len())
}

func appendIndex(dst []byte, index int64, sep byte) []byte {
	return append(strconv.AppendInt(dst, index, 10), sep)
}

// namedPairs has ids, which may be of any length. So that a part's size follows its entries,
// it holds only their rows, their columns and the ends of their lines, and ids are added as it is written.
type namedPairs[T blocks.Float] struct {
	lines writer
	ids   names.Pair
	id    []byte
}

func (*namedPairs[T]) BestFirst() bool { return true }

func (*namedPairs[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	rows, cols, ends := part.Streams[0], part.Streams[1], part.Streams[2]
	for cell := range entries.Cells() {
		rows, cols = binary.NativeEndian.AppendUint64(rows, uint64(cell.Row)), binary.NativeEndian.AppendUint64(cols, uint64(cell.Col))
		ends = append(text.AppendFloat(ends, cell.Val), '\n')
	}
	part.Streams, part.Entries = [...][]byte{rows, cols, ends}, part.Entries+int64(entries.Len())
}

func (s *namedPairs[T]) Append(part *formats.Part) (err error) {
	var start []byte
	w, last, at := &s.lines, int64(-1), 0
	for end := range bytes.Lines(part.Streams[2]) {
		row, col := int64(binary.NativeEndian.Uint64(part.Streams[0][at:])), int64(binary.NativeEndian.Uint64(part.Streams[1][at:]))
		if row != last {
			if start, err = s.appendID(start[:0], 0, row); err != nil {
				return err
			}
		}
		if w.pending, err = s.appendID(append(w.pending, start...), 1, col); err != nil {
			return err
		}
		w.pending, last, at = append(w.pending, end...), row, at+8
		if err := w.flush(flushBytes); err != nil {
			return err
		}
	}
	return nil
}

// appendID adds the index itself if its axis has no ids.
func (s *namedPairs[T]) appendID(dst []byte, axis int, index int64) (_ []byte, err error) {
	if s.ids[axis] == nil {
		return appendIndex(dst, index, s.lines.sep), nil
	}
	s.id, err = s.ids[axis].Read(s.id, index)
	return append(s.lines.appendName(dst, s.id), s.lines.sep), err
}

func (s *namedPairs[T]) Commit() error {
	if err := s.lines.flush(0); err != nil {
		return err
	}
	return s.lines.out.Commit()
}

func (s *namedPairs[T]) Abort() {
	s.ids.Close()
	s.lines.out.Abort()
}
