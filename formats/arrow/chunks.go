package arrow

import (
	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/saturate"
)

func (f *file) find(c columnar.Chunk) (array, field, error) {
	field := f.fields[c.Column]
	a, err := f.batches[c.Group].column(field.first)
	return a, field, err
}

// Open implements columnar.File.
func (f *file) Open(c columnar.Chunk, from int64, m *columnar.Memory) (columnar.Reader, error) {
	a, field, err := f.find(c)
	switch {
	case err != nil:
		return nil, err
	case f.schema.Columns[c.Column].List:
		return a.openLists(field, from/c.Width, c.Width, m)
	case field.indices != nil:
		return f.openIndices(a, field, c.Group, from, m)
	}
	return a.open(field.values, from, m)
}

// leaf returns the array that has a chunk's values, and their buffer.
func (f *file) leaf(c columnar.Chunk) (array, buffer, error) {
	a, field, err := f.find(c)
	if err == nil && f.schema.Columns[c.Column].List {
		a, err = a.child(field.list)
	}
	if err != nil {
		return a, buffer{}, err
	}
	data, err := a.buffer(1)
	return a, data, err
}

// Cuts implements columnar.File with whole rows. A compressed buffer can be read only from its start.
func (f *file) Cuts(c columnar.Chunk, size int64) (cuts []int64, err error) {
	a, data, err := f.leaf(c)
	if err != nil || data.compressed() || f.fields[c.Column].indices != nil {
		return nil, err
	}
	// A bit of the file is the least that a value takes, whatever the count claims.
	step, end := max(1, size/8/c.Width)*c.Width, min(a.rows*c.Width, 8*data.size)
	for cut := step; cut < end; cut += step {
		cuts = append(cuts, cut)
	}
	return cuts, nil
}

// Place implements columnar.Placer. It leaves any fault for a scan to report.
func (f *file) Place(c columnar.Chunk, m *columnar.Memory) (place columnar.Place, ok bool) {
	field := f.fields[c.Column]
	if kind := field.values.Kind; field.indices != nil || kind == columnar.Bool || kind == columnar.Decimal {
		return place, false
	}
	a, data, err := f.leaf(c)
	if err != nil || data.compressed() || a.nulls > 0 {
		return place, false
	}
	var first int64
	if f.schema.Columns[c.Column].List {
		if first, ok = f.firstOfEvenLists(c, m); !ok {
			return place, false
		}
	}
	size, end := int64(field.values.Size), saturate.Add(first, a.rows*c.Width)
	data.plain.Offset += first * size
	return data.plain, end <= min(a.length, data.size/size)
}

// firstOfEvenLists returns where the values start, if every row has a list of the chunk's width.
func (f *file) firstOfEvenLists(c columnar.Chunk, m *columnar.Memory) (first int64, ok bool) {
	a, field, err := f.find(c)
	if err != nil || a.nulls > 0 {
		return 0, false
	}
	if field.list.offsetSize == 0 {
		return 0, field.list.fixedLength == c.Width
	}
	r := a.newRows(field.list, m)
	defer r.close()
	if first, err = r.start(0); err != nil {
		return 0, false
	}
	return first, r.offsets.allOfLength(a.length, c.Width)
}
