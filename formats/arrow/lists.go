package arrow

import (
	"iter"

	"github.com/mapmm/mapmm/formats/internal/columnar"
	"github.com/mapmm/mapmm/internal/saturate"
)

// rows reads the lengths of lists.
type rows struct {
	array
	listLayout
	valid   bitmap
	offsets offsets
}

func (a array) newRows(l listLayout, m *columnar.Memory) *rows {
	return &rows{array: a, listLayout: l, valid: newBitmap(m), offsets: offsets{stored: m.NewStream()}}
}

// start goes to a row, and returns the place of its first value.
func (r *rows) start(row int64) (int64, error) {
	if r.nulls > 0 {
		if err := r.valid.start(r.array, 0, row); err != nil {
			return 0, err
		}
	}
	if r.offsetSize == 0 {
		return saturate.Mul(row, r.fixedLength), nil
	}
	err := r.offsets.start(r.array, r.offsetSize, row)
	return r.offsets.at, err
}

// next returns the values that a row takes up, which a null one may too.
func (r *rows) next() (length int64, null bool, err error) {
	if r.nulls > 0 {
		valid, err := r.valid.next(1)
		if err != nil {
			return 0, false, err
		}
		null = valid[0] == 0
	}
	if length = r.fixedLength; r.offsetSize > 0 {
		length, err = r.offsets.nextLength()
	}
	return length, null, err
}

func (r *rows) close() {
	r.valid.close()
	r.offsets.stored.Close()
}

// child returns the values of the lists.
func (a array) child(l listLayout) (array, error) {
	if l.offsetSize == 0 {
		return a.array(a.node+1, a.validity+1)
	}
	return a.array(a.node+1, a.validity+2)
}

// lists implements columnar.Reader for lists of one width.
type lists struct {
	rows   *rows
	values *values
	width  int64
	// unread counts the rows that have not been looked at.
	unread int64
	// To come are so many values, then as many to skip, then the cells of a null list.
	ready, skip, nulls int64
}

func (a array) openLists(f field, row, width int64, m *columnar.Memory) (columnar.Reader, error) {
	l := &lists{rows: a.newRows(f.list, m), width: width, unread: a.length - row}
	first, err := l.rows.start(row)
	if err == nil {
		a, err = a.child(f.list)
	}
	if err == nil {
		l.values, err = a.open(f.values, first, m)
	}
	if err != nil {
		l.rows.close()
		return nil, err
	}
	return l, nil
}

func (l *lists) Close() {
	l.rows.close()
	l.values.Close()
}

func (l *lists) Next(most int) (columnar.Run, error) {
	for ; l.ready < int64(most) && l.nulls == 0 && l.unread > 0; l.unread-- {
		switch length, null, err := l.rows.next(); {
		case err != nil:
			return columnar.Run{}, err
		case null:
			l.skip, l.nulls = length, l.width
		case length != l.width:
			return columnar.Run{}, columnar.ErrRagged
		default:
			l.ready += length
		}
	}
	if l.ready > 0 {
		run, err := l.values.Next(int(min(l.ready, int64(most))))
		l.ready -= int64(run.Len)
		return run, err
	}
	for l.skip > 0 {
		run, err := l.values.Next(int(min(l.skip, columnar.RunCells)))
		if l.skip -= int64(run.Len); err != nil {
			return run, err
		}
	}
	n := min(l.nulls, int64(most))
	l.nulls -= n
	return columnar.Nulls(int(n)), nil
}

// Lengths implements columnar.File.
func (f *file) Lengths(c columnar.Chunk, m *columnar.Memory) iter.Seq2[int64, error] {
	return func(yield func(int64, error) bool) {
		a, field, err := f.find(c)
		r := a.newRows(field.list, m)
		defer r.close()
		if err == nil {
			_, err = r.start(0)
		}
		// Lists of no values take no room, so their count could be anything.
		if err == nil && field.list == (listLayout{}) {
			a.length = min(a.length, 1)
		}
		for row := int64(0); err == nil && row < a.length; row++ {
			length, null, failure := r.next()
			if null {
				length = columnar.NullList
			}
			if err = failure; err == nil && !yield(length, nil) {
				return
			}
		}
		if err != nil {
			yield(0, err)
		}
	}
}
