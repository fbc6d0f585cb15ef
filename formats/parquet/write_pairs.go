package parquet

import (
	"encoding/binary"
	"encoding/json"

	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/formats/internal/names"
	"github.com/mapmm/mapmm/internal/storage"
)

// pairSink implements formats.RankedSink. Ids vary in length, so a row group is
// gathered in memory, as one page for each column.
type pairSink[T blocks.Float] struct {
	out      *storage.Output
	contents *contents
	ids      names.Pair
	// kinds says how the ids of each axis are stored.
	kinds [2]*idColumn

	pages   [3][]byte
	entries int64
	id      []byte
}

func createPairs[T blocks.Float](path string, h formats.Header, scratch formats.Scratch) (_ formats.Sink, err error) {
	s := &pairSink[T]{}
	if s.ids, err = names.NewPair(h.Labels, scratch); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Abort()
		}
	}()
	columns := []outColumn{{physical: format.Int64}, {physical: format.Int64}, {physical: floatType(h.Type)}}
	for axis, all := range []*formats.Names{h.Labels.Rows, h.Labels.Cols} {
		if s.ids[axis] != nil {
			if s.kinds[axis], err = surveyIDs(all, blocks.MaxDimension); err != nil {
				return nil, err
			}
			columns[axis] = s.kinds[axis].column()
		}
	}
	for i, title := range formats.PairTitles {
		columns[i].name = title
	}
	if s.contents = newContents(columns); s.ids == (names.Pair{}) {
		shape, _ := json.Marshal(columnar.CellsShape{Rows: h.Rows, Cols: h.Cols}) // Integers cannot fail.
		s.contents.KeyValues = []format.KeyValue{{Key: columnar.CellsKey, Value: string(shape)}}
	}
	if s.out, err = storage.Create(path, 0); err == nil {
		_, err = s.out.Write([]byte(magic))
	}
	return s, err
}

func (*pairSink[T]) BestFirst() bool { return true }

func (*pairSink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	encodeCells[int64](part, entries)
}

func (s *pairSink[T]) Append(part *formats.Part) (err error) {
	size := blocks.TypeOf[T]().Size()
	for e := range part.Entries {
		for axis, ids := range s.ids {
			index := binary.NativeEndian.Uint64(part.Streams[axis][8*e:]) - 1
			if ids == nil {
				s.pages[axis] = binary.LittleEndian.AppendUint64(s.pages[axis], index)
				continue
			}
			if s.id, err = ids.Read(s.id, int64(index)); err != nil {
				return err
			}
			if s.pages[axis], err = s.kinds[axis].encode(s.pages[axis], s.id); err != nil {
				return err
			}
		}
		s.pages[2] = append(s.pages[2], part.Streams[2][e*size:][:size]...)
		if s.entries++; max(len(s.pages[0]), len(s.pages[1])) >= pageBytes {
			if err := s.writeGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *pairSink[T]) writeGroup() error {
	var sizes [3]int64
	for i, values := range s.pages {
		header := pageHeader(s.entries, int64(len(values)))
		for _, bytes := range [][]byte{header, values} {
			if _, err := s.out.Write(bytes); err != nil {
				return err
			}
		}
		sizes[i], s.pages[i] = int64(len(header)+len(values)), values[:0]
	}
	s.contents.addGroup(s.entries, func(i int) (levels, size int64) { return s.entries, sizes[i] })
	s.entries = 0
	return nil
}

func (s *pairSink[T]) Commit() error {
	if s.entries > 0 {
		if err := s.writeGroup(); err != nil {
			return err
		}
	}
	if _, err := s.out.Write(s.contents.tail()); err != nil {
		return err
	}
	return s.out.Commit(nil)
}

func (s *pairSink[T]) Abort() {
	if s.ids.Close(); s.out != nil {
		s.out.Abort()
	}
}
