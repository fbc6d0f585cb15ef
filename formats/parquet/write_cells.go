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

// cellsInGroup is the entries of a full row group.
const cellsInGroup = 1 << 18

// cellSink implements formats.SparseSink and formats.PlacingSink with the columns
// i, j and v. Indices start at 1. Entries are written where they lie in full
// groups, and at the end the last group is closed up.
type cellSink[T blocks.Float] struct {
	out      *storage.Output
	contents *contents
	// sizes has the bytes of a value in each column.
	sizes   [3]int64
	full    cellGroup
	entries int64
}

// cellGroup is the layout of a row group of so many entries.
type cellGroup struct {
	entries, size int64
	pages         []cellPage
	// chunkSizes has the bytes of each column.
	chunkSizes [3]int64
}

// cellPage is some entries of a column, whose values follow its header and start at an offset in the group.
type cellPage struct {
	column  int
	entries blocks.Range
	header  []byte
	values  int64
}

func (s *cellSink[T]) layOut(entries int64) cellGroup {
	g := cellGroup{entries: entries}
	for column, size := range s.sizes {
		start := g.size
		for step := range (blocks.Range{To: entries}).Steps(pageBytes / size) {
			header := pageHeader(step.Len(), step.Len()*size)
			g.pages = append(g.pages, cellPage{column, step, header, g.size + int64(len(header))})
			g.size += int64(len(header)) + step.Len()*size
		}
		g.chunkSizes[column] = g.size - start
	}
	return g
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
	s.full = s.layOut(cellsInGroup)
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
	if entries.Len() == 0 {
		return
	}
	extend := func(stream *[]byte) []I {
		start, size := len(*stream), entries.Len()*len(memory.Bytes([]I{0}))
		*stream = slices.Grow(*stream, size)[:start+size]
		return memory.View[I]((*stream)[start:])
	}
	is, js := extend(&part.Streams[0]), extend(&part.Streams[1])
	for r, row := range entries.Row {
		cols, _ := entries.Entries(r)
		fill(is[:len(cols)], I(row+1))
		is = is[len(cols):]
	}
	for e, col := range entries.Col[entries.Ptr[0]:][:len(js)] {
		js[e] = I(col + 1)
	}
	part.Streams[2] = append(part.Streams[2], memory.Bytes(entries.Val[entries.Ptr[0]:][:len(js)])...)
	part.Entries += int64(entries.Len())
}

func (s *cellSink[T]) Append(part *formats.Part) error { return s.Place(part)() }

func (s *cellSink[T]) Place(part *formats.Part) (write func() error) {
	entries := blocks.Range{From: s.entries, To: s.entries + part.Entries}
	s.entries = entries.To
	return func() error {
		for group := entries.From / cellsInGroup; group*cellsInGroup < entries.To; group++ {
			first := entries.From - group*cellsInGroup
			for _, page := range s.full.pages {
				within, size := page.entries.Intersect(blocks.Range{From: first, To: first + part.Entries}), s.sizes[page.column]
				if within.Len() == 0 {
					continue
				}
				if err := s.write(group, page, within.From, part.Streams[page.column][(within.From-first)*size:][:within.Len()*size]); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func (s *cellSink[T]) offsetOf(group int64) int64 { return int64(len(magic)) + group*s.full.size }

// write stores the values of a page from an entry on. The header goes with the first.
func (s *cellSink[T]) write(group int64, page cellPage, from int64, values []byte) (err error) {
	at := s.offsetOf(group) + page.values
	if from == page.entries.From {
		_, err = s.out.WriteAt(page.header, at-int64(len(page.header)))
	}
	if err == nil {
		_, err = s.out.WriteAt(values, at+(from-page.entries.From)*s.sizes[page.column])
	}
	return err
}

// closeUp moves the pages of the last group together. None moves to a higher offset.
func (s *cellSink[T]) closeUp(group int64, last cellGroup) error {
	var buffer memory.Buffer[byte]
	defer buffer.Free()
	for _, page := range last.pages {
		was := s.full.pages[slices.IndexFunc(s.full.pages, func(p cellPage) bool {
			return p.column == page.column && p.entries.From == page.entries.From
		})]
		values := buffer.Take(int(page.entries.Len() * s.sizes[page.column]))
		if _, err := s.out.ReadAt(values, s.offsetOf(group)+was.values); err != nil {
			return err
		}
		if err := s.write(group, page, page.entries.From, values); err != nil {
			return err
		}
	}
	return nil
}

func (s *cellSink[T]) Commit() error {
	add := func(g cellGroup) {
		s.contents.addGroup(g.entries, func(i int) (levels, size int64) { return g.entries, g.chunkSizes[i] })
	}
	for range s.entries / cellsInGroup {
		add(s.full)
	}
	if last := s.layOut(s.entries % cellsInGroup); last.entries > 0 {
		if err := s.closeUp(s.entries/cellsInGroup, last); err != nil {
			return err
		}
		add(last)
	}
	s.out.EndAt(s.contents.end)
	if _, err := s.out.WriteAt(s.contents.tail(), s.contents.end); err != nil {
		return err
	}
	return s.out.Commit(nil)
}

func (s *cellSink[T]) Abort() { s.out.Abort() }
