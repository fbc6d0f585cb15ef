package parquet

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

// cellsInGroup is the entries of a row group, which is held in memory until it is full.
const cellsInGroup = 1 << 18

// cellSink implements formats.SparseSink with the columns i, j and v. Indices start at 1.
type cellSink[T blocks.Float] struct {
	out      *storage.Output
	contents *contents
	// sizes has the bytes of a value in each column.
	sizes [3]int64
	// group is the columns of so many entries that wait.
	group   [3]memory.Buffer[byte]
	entries int64
}

func createCells[T blocks.Float](path string, h formats.Header) (formats.Sink, error) {
	shape, err := json.Marshal(columnar.CellsShape{Rows: h.Rows, Cols: h.Cols, Base: 1})
	if err != nil {
		return nil, err
	}
	s, index := &cellSink[T]{sizes: [3]int64{4, 4, h.Type.Size()}}, format.Int32
	if max(h.Rows, h.Cols) > math.MaxInt32 {
		s.sizes[0], s.sizes[1], index = 8, 8, format.Int64
	}
	columns := []outColumn{{name: "i", physical: index}, {name: "j", physical: index}, {name: "v", physical: floatType(h.Type)}}
	s.contents = newContents(columns, format.KeyValue{Key: columnar.CellsKey, Value: string(shape)})
	if s.out, err = storage.Create(path, 0); err != nil {
		return nil, err
	}
	if _, err := s.out.Write([]byte(magic)); err != nil {
		s.Abort()
		return nil, err
	}
	return s, nil
}

func (s *cellSink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	if s.sizes[0] == 4 {
		encodeCells[int32](part, entries)
	} else {
		encodeCells[int64](part, entries)
	}
}

func encodeCells[I int32 | int64, T blocks.Float](part *formats.Part, entries *blocks.Sparse[T]) {
	extend := func(stream *[]byte) []I {
		start, size := len(*stream), entries.Len()*len(memory.Bytes([]I{0}))
		*stream = slices.Grow(*stream, size)[:start+size]
		return memory.View[I]((*stream)[start:])
	}
	is, js := extend(&part.Streams[0]), extend(&part.Streams[1])
	for r, row := range entries.Row {
		cols, values := entries.Entries(r)
		for e, col := range cols {
			is[e], js[e] = I(row+1), I(col+1)
		}
		is, js = is[len(cols):], js[len(cols):]
		part.Streams[2] = append(part.Streams[2], memory.Bytes(values)...)
	}
	part.Entries += int64(entries.Len())
}

func (s *cellSink[T]) Append(part *formats.Part) error {
	for done := int64(0); done < part.Entries; {
		n := min(part.Entries-done, cellsInGroup-s.entries)
		for i, size := range s.sizes {
			copy(s.column(i)[s.entries*size:], part.Streams[i][done*size:][:n*size])
		}
		if done, s.entries = done+n, s.entries+n; s.entries == cellsInGroup {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *cellSink[T]) column(i int) []byte { return s.group[i].Take(int(cellsInGroup * s.sizes[i])) }

// flush writes the entries that wait as a row group.
func (s *cellSink[T]) flush() error {
	var written [3]int64
	for i, size := range s.sizes {
		for values := range slices.Chunk(s.column(i)[:s.entries*size], pageBytes) {
			for _, part := range [][]byte{pageHeader(int64(len(values))/size, int64(len(values))), values} {
				if _, err := s.out.Write(part); err != nil {
					return err
				}
				written[i] += int64(len(part))
			}
		}
	}
	s.contents.addGroup(s.entries, func(i int) (levels, size int64) { return s.entries, written[i] })
	s.entries = 0
	return nil
}

func (s *cellSink[T]) Commit() error {
	defer s.free()
	if s.entries > 0 {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if _, err := s.out.Write(s.contents.tail()); err != nil {
		return err
	}
	return s.out.Commit(nil)
}

func (s *cellSink[T]) Abort() {
	s.free()
	s.out.Abort()
}

func (s *cellSink[T]) free() {
	for i := range s.group {
		s.group[i].Free()
	}
}
