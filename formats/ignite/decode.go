package ignite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
)

// decoder turns the entries of one scan into indices and numbers, and tallies them.
type decoder struct {
	*source
	reading
	indexFields, columnFields thin.Picker
	steps                     []thin.Picker

	tally formats.Tally
	// seen has a bit for each row, in a partial scan. A whole one has the tally's digest instead.
	seen []byte
}

func newDecoder(s *source, r reading) *decoder {
	d := &decoder{source: s, reading: r, indexFields: thin.Picker{Names: r.indices}, columnFields: thin.Picker{Names: r.columns}}
	for i := range r.path {
		d.steps = append(d.steps, thin.Picker{Names: r.path[i : i+1]})
	}
	return d
}

// decode stages an entry: its row, its column if it is a cell, and its numbers.
func (d *decoder) decode(ctx context.Context, conn *thin.Conn, e thin.Entry, to *stage) error {
	// This also ends a scan that would go on for ever.
	if d.tally.Records++; d.tally.Records > d.entries+1 {
		return fmt.Errorf("a scan gives more than its %d entries: %s", d.entries, changedAdvice)
	}
	at, err := d.indicesOf(ctx, conn, e)
	if err != nil {
		return fmt.Errorf("the index of an entry: %w", err)
	}
	if err := d.place(at); err != nil {
		return err
	}
	if to.putIndex(at[0] - d.base); d.isCells() {
		to.putIndex(at[1] - d.base)
	}
	if d.columns != nil {
		err = d.putColumns(ctx, conn, e.Value, to)
	} else {
		err = d.putPath(ctx, conn, e.Value, to)
	}
	switch {
	case err == nil:
		return to.err
	case d.isCells():
		return fmt.Errorf("cell (%d, %d): %w", at[0], at[1], err)
	}
	return fmt.Errorf("row %d: %w", at[0], err)
}

// indicesOf returns them as they are stored.
func (d *decoder) indicesOf(ctx context.Context, conn *thin.Conn, e thin.Entry) (at [2]int64, err error) {
	if d.indices == nil {
		at[0], err = e.Key.Whole()
		return at, err
	}
	holder := e.Key
	if d.indexInValue {
		holder = e.Value
	}
	object, places, err := d.indexFields.Pick(ctx, conn, holder)
	if err == nil && d.isCells() && object.Len() != len(at) {
		return at, errors.New("a key has other fields than the row and the column")
	}
	for i := 0; err == nil && i < len(places); i++ {
		var index thin.Value
		if index, err = object.Field(places[i]); err == nil {
			at[i], err = index.Whole()
		}
	}
	return at, err
}

// place holds indices to the shape, and tallies them.
func (d *decoder) place(at [2]int64) error {
	if !d.isCells() {
		return d.placeRow(at[0])
	}
	for axis, size := range [2]int64{d.rows, d.cols} {
		if size == formats.Unknown {
			size = blocks.MaxDimension
		}
		if at[axis] < d.base || at[axis]-d.base >= size {
			return fmt.Errorf("cell (%d, %d) has an index outside %d to %d", at[0], at[1], d.base, size-1+d.base)
		}
	}
	t := &d.tally
	t.Rows, t.Cols = max(t.Rows, at[0]-d.base+1), max(t.Cols, at[1]-d.base+1)
	t.Digest += hashOfRow(int64(hashOfRow(at[0])) + at[1])
	t.Survey.ZeroBased = t.Survey.ZeroBased || at[0] == 0 || at[1] == 0
	return nil
}

func (d *decoder) placeRow(index int64) error {
	// One row too far is let pass in a whole scan, so that Finish can name the row that is missing.
	row := index - d.base
	if index < d.base || row > d.entries || row == d.entries && d.isPartial() {
		return fmt.Errorf("it has row %d, but only %d entries: %s", index, d.entries, d.everyRowAdvice())
	}
	if d.isPartial() {
		if d.seen[row/8]&(1<<(row%8)) != 0 {
			return fmt.Errorf("row %d came twice", index)
		}
		d.seen[row/8] |= 1 << (row % 8)
	}
	d.tally.Rows, d.tally.Digest = max(d.tally.Rows, row+1), d.tally.Digest+hashOfRow(row)
	return nil
}

// follow returns what the path leads to, or null if it meets one.
func (d *decoder) follow(ctx context.Context, conn *thin.Conn, v thin.Value) (thin.Value, error) {
	for i := 0; i < len(d.steps) && !v.IsNull(); i++ {
		object, places, err := d.steps[i].Pick(ctx, conn, v)
		if err == nil && i == 0 {
			err = d.checkType(&object)
		}
		if err == nil {
			v, err = object.Field(places[0])
		}
		if err != nil {
			return v, fmt.Errorf("field %s: %w", strings.Join(d.path, "."), err)
		}
	}
	return v, nil
}

// checkType keeps the matrix from depending on which entry came first.
func (d *decoder) checkType(object *thin.Object) error {
	if d.valueType != 0 && object.TypeID() != d.valueType {
		return errors.New("the values are objects of several types, which only field= can read")
	}
	return nil
}

func (d *decoder) putColumns(ctx context.Context, conn *thin.Conn, v thin.Value, to *stage) error {
	object, places, err := d.columnFields.Pick(ctx, conn, v)
	if err == nil {
		err = d.checkType(&object)
	}
	if err != nil {
		return err
	}
	for i, place := range places {
		if v, err = object.Field(place); err == nil {
			err = d.putNumber(v, to)
		}
		if err != nil {
			return fmt.Errorf("field %q: %w", d.columns[i], err)
		}
	}
	return nil
}

func (d *decoder) putPath(ctx context.Context, conn *thin.Conn, v thin.Value, to *stage) error {
	v, err := d.follow(ctx, conn, v)
	switch {
	case err != nil:
		return err
	case !d.isList:
		return d.putNumber(v, to)
	case v.IsNull():
		for left := d.width; left > 0 && to.err == nil; left-- {
			d.putMissing(to)
		}
		return nil
	}
	list, err := v.List()
	switch {
	case err != nil:
		return err
	case int64(list.Len) != d.width:
		return fmt.Errorf("it has %d values, and another has %d", list.Len, d.width)
	case d.is32Bit && !v.IsFloat32():
		return mixedTypes(v)
	}
	for left := list.Len; left > 0; {
		part := to.next(left)
		nulls, err := list.Read(part, d.rules.Missing)
		if err != nil {
			return err
		}
		d.tally.Missing, left = d.tally.Missing+nulls, left-len(part)
	}
	return nil
}

func (d *decoder) putNumber(v thin.Value, to *stage) (err error) {
	switch {
	case v.IsNull():
		d.putMissing(to)
	case d.is32Bit && !v.IsFloat32():
		return mixedTypes(v)
	default:
		to.next(1)[0], err = v.Number()
	}
	return err
}

func (d *decoder) putMissing(to *stage) {
	to.next(1)[0] = d.rules.Missing
	d.tally.Missing++
}

func mixedTypes(v thin.Value) error {
	return fmt.Errorf("it has the type %s, where another has 32-bit floats", v.Kind)
}
