package ignite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/ignite/internal/thin"
	"github.com/mapmm/mapmm/formats/internal/columns"
)

// reading is where entries have their indices and their numbers. All processes of a job must agree on it.
type reading struct {
	// indices are the fields of the row and perhaps the column. With none, the key is the row.
	indices []string
	// indexInValue says that the row is a field of the value, not of the key.
	indexInValue bool
	// Either each of columns is a number, or path leads to a number or a list. An empty path leads to the value.
	columns, path []string
	// valueType is that of all values if the fields were chosen among its own, and else 0.
	valueType int32
	// width is the numbers in an entry.
	width           int64
	isList, is32Bit bool
}

func (r *reading) isCells() bool { return len(r.indices) == 2 }

// layout is what the first entry shows.
type layout struct {
	reading
	entryBytes int
	selection  columns.Selection
}

var errEnough = errors.New("the layout is known")

// sample reads one entry at a time, since it cannot know how large they are.
func (s *source) sample(ctx context.Context, conn *thin.Conn) (l layout, err error) {
	const mostNulls, largestEntry = 1000, 32 << 20
	var seen int
	page := pageRoom{limit: largestEntry, pageSize: 1}
	defer page.free()
	err = conn.Scan(ctx, thin.Query{Cache: s.query.Cache, PageSize: 1, Partition: thin.AllPartitions}, page.in(ctx), func(e thin.Entry) (err error) {
		seen++
		if l, err = s.layoutOf(ctx, conn, e); err == nil && (l.width != formats.Unknown || seen == mostNulls) {
			return errEnough
		}
		return err
	})
	switch {
	case err != nil && !errors.Is(err, errEnough):
		return l, err
	case seen == 0:
		l.indices, l.isList, l.width = s.key, true, max(0, s.cols)
	case l.width == formats.Unknown && s.cols == formats.Unknown:
		return l, fmt.Errorf("the first %d rows are null, so give their length with cols=", seen)
	case l.width == formats.Unknown:
		l.width = s.cols
	}
	return l, nil
}

// layoutOf leaves the width unknown if the entry's row is null.
func (s *source) layoutOf(ctx context.Context, conn *thin.Conn, e thin.Entry) (l layout, err error) {
	l.entryBytes, l.path = e.Size, s.field
	keyType, keyFields, err := typeOf(ctx, conn, e.Key)
	if err != nil {
		return l, err
	}
	valueType, _, err := typeOf(ctx, conn, e.Value)
	if err != nil {
		return l, err
	}
	if err := l.chooseIndices(s.key, e.Key, keyType, keyFields, valueType); err != nil {
		return l, err
	}
	if valueType == nil && s.columnList != "" {
		return l, fmt.Errorf("columns= picks fields of objects, but its values have the type %s", e.Value.Kind)
	}
	if valueType != nil && s.field == nil {
		if err := l.chooseFields(valueType, s.columnList); err != nil || l.columns != nil {
			return l, err
		}
	}
	numbers, err := newDecoder(s, l.reading).follow(ctx, conn, e.Value)
	switch l.width, l.isList, l.is32Bit = 1, !numbers.IsNumber() && !l.isCells(), numbers.IsFloat32(); {
	case err != nil || !l.isList:
		return l, err
	case numbers.IsNull():
		l.width = formats.Unknown
		return l, nil
	}
	list, err := numbers.List()
	l.width = int64(list.Len)
	return l, err
}

// typeOf returns nil for a value that is no object, and else also how many fields it has.
func typeOf(ctx context.Context, conn *thin.Conn, v thin.Value) (_ *thin.Type, fields int, _ error) {
	if !v.IsObject() {
		return nil, 0, nil
	}
	object, err := v.Object()
	if err != nil {
		return nil, 0, err
	}
	t, err := conn.TypeOf(ctx, &object)
	return t, object.Len(), err
}

func (l *layout) chooseIndices(named []string, key thin.Value, keyType *thin.Type, keyFields int, valueType *thin.Type) error {
	has := func(t *thin.Type, name string) bool {
		if t == nil {
			return false
		}
		_, err := t.Finder()(name)
		return err == nil
	}
	switch l.indices = named; {
	case len(named) == 2 && (keyFields != 2 || strings.EqualFold(named[0], named[1])):
		// Otherwise a cell could come several times, and be summed in the order of a scan.
		return errors.New("the two fields in key= must together be the whole key, but its keys are not objects of those two")
	case len(named) == 1 && !has(keyType, named[0]):
		if l.indexInValue = true; !has(valueType, named[0]) {
			return fmt.Errorf("option key=: neither its keys nor its values have a field %q", named[0])
		}
	case named != nil, key.IsNumber():
	case keyType == nil:
		return fmt.Errorf("its keys have the type %s, which is no row index: name a field that holds one with key=", key.Kind)
	case len(keyType.Fields) == 1:
		l.indices = []string{keyType.Fields[0].Name}
	default:
		for _, pair := range [][]string{{"i", "j"}, {"row", "col"}, {"row", "column"}} {
			if keyFields == 2 && has(keyType, pair[0]) && has(keyType, pair[1]) {
				l.indices = pair
				return nil
			}
		}
		return fmt.Errorf("its keys are objects of %s: name the field of the row with key=, or those of a cell with key=ROW,COLUMN", keyType)
	}
	return nil
}

// chooseFields takes those in the list, else the only array of floats, else all numbers but ids.
func (l *layout) chooseFields(t *thin.Type, list string) (err error) {
	var all []columns.Column
	var floatArrays, lists []string
	for _, field := range t.Fields {
		isIndex := l.indexInValue && strings.EqualFold(field.Name, l.indices[0])
		if all = append(all, columns.Column{Name: field.Name, Numeric: field.IsNumber(), Index: isIndex}); field.IsFloatArray() {
			floatArrays = append(floatArrays, field.Name)
		} else if field.IsList() {
			lists = append(lists, field.Name)
		}
	}
	if floatArrays != nil || slices.ContainsFunc(all, func(c columns.Column) bool { return c.Numeric && !c.IsID() }) {
		lists = floatArrays
	}
	switch l.valueType = t.ID; {
	case list == "" && len(lists) > 1:
		return fmt.Errorf("its values are objects of %s, which have several arrays: pick one with field=", t)
	case list == "" && len(lists) == 1:
		list = lists[0]
	}
	if l.selection, err = selectFields(t, all, list); err != nil {
		return err
	}
	return l.takeFields(t)
}

func selectFields(t *thin.Type, all []columns.Column, list string) (columns.Selection, error) {
	names, find, opts := split(list, ","), t.Finder(), formats.Options{}
	for i, name := range names {
		if field, err := find(name); err == nil {
			names[i] = field.Name
		}
	}
	if names != nil {
		opts["columns"] = strings.Join(names, ",")
	}
	rules, err := columns.Parse(opts)
	if err != nil {
		return columns.Selection{}, err
	}
	selection, err := rules.Select(all)
	if list == "" && len(selection.Values) == 0 {
		err = fmt.Errorf("its values are objects of %s, with no numbers but ids: name a field with field=, such as field=outer.inner", t)
	}
	return selection, err
}

func (l *layout) takeFields(t *thin.Type) error {
	chosen := l.selection.Values
	if len(chosen) == 1 && t.Fields[chosen[0]].IsList() {
		l.path = []string{t.Fields[chosen[0]].Name}
		return nil
	}
	l.width, l.is32Bit = int64(len(chosen)), true
	for _, i := range chosen {
		field := t.Fields[i]
		if !field.IsNumber() {
			return fmt.Errorf("the field %q has the type %s, and a column must be a number", field.Name, field.Kind)
		}
		l.columns, l.is32Bit = append(l.columns, field.Name), l.is32Bit && field.IsFloat32()
	}
	if l.isCells() && l.width != 1 {
		return fmt.Errorf("a cell has one value, but its values are objects of %s: pick one with field=", t)
	}
	return nil
}
