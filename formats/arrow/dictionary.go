package arrow

import (
	"errors"
	"math"

	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
)

// dictionaryPiece replaces a dictionary or, if isDelta, adds to it, from a record batch on.
type dictionaryPiece struct {
	batch
	from    int
	isDelta bool
}

// indices implements columnar.Reader for a categorical column.
type indices struct {
	*values
	dictionary columnar.Dictionary

	entries, ends, wide, found columnar.Buffer
}

func (f *file) openIndices(a array, field field, group int, from int64, m *columnar.Memory) (columnar.Reader, error) {
	stored, err := a.open(*field.indices, from, m)
	if err != nil {
		return nil, err
	}
	r := &indices{values: stored, entries: m.NewBuffer(), ends: m.NewBuffer(), wide: m.NewBuffer(), found: m.NewBuffer()}
	r.dictionary.Size = field.values.Size
	pieces, first, end := f.dictionaries[field.dictionary], 0, 0
	for ; end < len(pieces) && pieces[end].from <= group; end++ {
		if !pieces[end].isDelta {
			first = end
		}
	}
	for _, piece := range pieces[first:end] {
		if err := r.load(&piece.batch, field.values, m); err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

func (r *indices) Close() {
	r.values.Close()
	for _, b := range []*columnar.Buffer{&r.entries, &r.ends, &r.wide, &r.found} {
		b.Free()
	}
}

// load adds a piece to the dictionary.
func (r *indices) load(piece *batch, l layout, m *columnar.Memory) error {
	a, err := piece.column(position{})
	if err != nil {
		return err
	}
	if a.nulls > 0 {
		return errors.New("a dictionary that holds nulls is not supported")
	}
	entries, err := a.open(l, 0, m)
	if err != nil {
		return err
	}
	defer entries.Close()
	for d := &r.dictionary; entries.left > 0; {
		run, err := entries.Next(int(min(entries.left, columnar.RunCells)))
		if err == nil {
			d.Values, err = r.entries.Append(d.Values, run.Values)
		}
		if err == nil && l.Size == 0 {
			var ends []byte
			ends, err = r.ends.Append(memory.Bytes(d.Ends), memory.Bytes([]int32{int32(len(d.Values))}))
			d.Ends = memory.View[int32](ends)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *indices) Next(most int) (columnar.Run, error) {
	if r.dictionary.Size == 0 {
		most = 1
	}
	run, err := r.values.Next(most)
	count := len(run.Values) / r.Size
	if err != nil || count == 0 {
		return run, err
	}
	room, err := r.wide.Take(8 * int64(count))
	if err != nil {
		return run, err
	}
	wide, narrow := memory.View[int64](room), memory.View[int32](room)[:count]
	ndarray.Decode(r.DType(), run.Values, wide)
	for i, index := range wide {
		narrow[i] = int32(min(uint64(index), math.MaxInt32))
	}
	run.Values, err = r.dictionary.LookUp(narrow, &r.found)
	return run, err
}
