package arrow

import (
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// field says how a column is stored.
type field struct {
	// first is where its nodes and buffers start in a record batch.
	first position
	// list is set for a column of lists, whose values are its child.
	list listLayout
	// values describes the column itself, or its lists' values, or its dictionary.
	values layout
	// indices is set for a column that refers to a dictionary.
	indices    *layout
	dictionary int64
}

// position counts what comes before a field. Views have buffers beyond those counted.
type position struct{ nodes, buffers, views int }

// layout is how values that are not nested lie in their buffers.
type layout struct {
	columnar.Element
	// offsetSize is that of the offsets of text. It is 0 for views.
	offsetSize int
}

// listLayout has either offsets of some size, or a fixed length.
type listLayout struct {
	offsetSize  int
	fixedLength int64
}

// setSchema decodes a schema, and says where each column lies.
func (f *file) setSchema(stored table, version int16) error {
	switch {
	case version < version4:
		return errors.New("it is from before Arrow 0.8, which is not supported")
	case stored.int16(schemaEndianness, 0) != 0:
		return errors.New("it is big-endian, which is not supported")
	}
	walk := schemaWalk{position: &f.end, version: version, room: 4 * len(stored.Bytes)}
	f.schema.Metadata = walk.metadata(stored, schemaMetadata, columnar.Heeds)
	for s := range stored.tables(schemaFields) {
		first := f.end
		if err := walk.pass(s, 0); err != nil {
			return err
		}
		field, isList := describe(s)
		const extensionKey = "ARROW:extension:name"
		switch extension := walk.metadata(s, fieldMetadata, func(key string) bool { return key == extensionKey })[extensionKey]; {
		case extension == "arrow.uuid" && field.values.Size == 16:
			field.values.Kind = columnar.UUID
		case extension == "pandas.period":
			field.values.Element = columnar.Element{}
		}
		field.first = first
		f.fields = append(f.fields, field)
		f.schema.Columns = append(f.schema.Columns, columnar.Column{Name: walk.text(s, fieldName), Element: field.values.Element, List: isList})
	}
	return nil
}

// schemaWalk counts nodes and buffers. Parts of a schema may be shared, so it also bounds their total size.
type schemaWalk struct {
	*position
	version int16
	room    int
}

func (w *schemaWalk) spend(bytes int) {
	if w.room -= 4 + bytes; w.room < 0 {
		panic("the schema repeats itself")
	}
}

func (w *schemaWalk) text(t table, field int) string {
	start, count := t.vector(field, 1)
	w.spend(count)
	return string(t.Bytes[start:][:count])
}

func (w *schemaWalk) metadata(t table, field int, wanted func(key string) bool) map[string]string {
	found := map[string]string{}
	for pair := range t.tables(field) {
		if key := w.text(pair, pairKey); wanted(key) {
			found[key] = w.text(pair, pairValue)
		}
	}
	return found
}

// pass moves over the nodes and buffers of a field.
func (w *schemaWalk) pass(field table, depth int) error {
	if w.spend(0); depth > columnar.MaxNesting {
		return fmt.Errorf("its schema is nested more than %d deep", columnar.MaxNesting)
	}
	if w.nodes++; field.has(fieldDictionary) {
		// Only the indices are in a record batch.
		w.buffers += 2
		return nil
	}
	switch kind := field.byte(fieldKind); kind {
	case kindNull, kindRunEndEncoded:
	case kindStruct, kindFixedSizeList:
		w.buffers++
	case kindUnion:
		if w.buffers++; field.table(fieldType).int16(unionMode, 0) != 0 {
			w.buffers++ // A dense one has offsets.
		}
		if w.version < version5 {
			w.buffers++ // Unions had a validity bitmap.
		}
	case kindBinary, kindUtf8, kindLargeBinary, kindLargeUtf8, kindListView, kindLargeListView:
		w.buffers += 3
	case kindBinaryView, kindUtf8View:
		w.buffers, w.views = w.buffers+2, w.views+1
	default:
		if w.buffers += 2; kind == kindNone || kind > kindLargeListView {
			return fmt.Errorf("its schema has a type of the unknown kind %d", kind)
		}
	}
	for child := range field.tables(fieldChildren) {
		if err := w.pass(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func describe(stored table) (f field, isList bool) {
	if stored.has(fieldDictionary) {
		encoding, indices := stored.table(fieldDictionary), columnar.Element{Kind: columnar.Int, Size: 4}
		if encoding.has(encodingIndexType) {
			indices = integer(encoding.table(encodingIndexType))
		}
		return field{values: layoutOf(stored), indices: &layout{Element: indices}, dictionary: encoding.int64(encodingID)}, false
	}
	switch stored.byte(fieldKind) {
	case kindList:
		f.list.offsetSize = 4
	case kindLargeList:
		f.list.offsetSize = 8
	case kindFixedSizeList:
		f.list.fixedLength = int64(stored.table(fieldType).int32(fixedSize, 0))
	default:
		return field{values: layoutOf(stored)}, false
	}
	if _, children := stored.vector(fieldChildren, 4); children != 1 || f.list.fixedLength < 0 {
		panic("a list does not have one type and a valid length")
	}
	for child := range stored.tables(fieldChildren) {
		if !child.has(fieldDictionary) {
			f.values = layoutOf(child)
		}
	}
	return f, true
}

// bytesOf returns the size of a type whose bits must be a power of two in some range.
func bytesOf(bits, least, most int32) int {
	if bits < least || bits > most || bits&(bits-1) != 0 {
		panic(fmt.Sprint("a number has ", bits, " bits"))
	}
	return int(bits / 8)
}

func integer(t table) columnar.Element {
	e := columnar.Element{Kind: columnar.Uint, Size: bytesOf(t.int32(intBits, 0), 8, 64)}
	if t.byte(intIsSigned) != 0 {
		e.Kind = columnar.Int
	}
	return e
}

// layoutOf describes a field's own type, which for a dictionary is that of its values.
func layoutOf(field table) layout {
	var e columnar.Element
	switch field.byte(fieldKind) {
	case kindBool:
		e = columnar.Element{Kind: columnar.Bool, Size: 1}
	case kindInt:
		e = integer(field.table(fieldType))
	case kindFloat:
		e = columnar.Element{Kind: columnar.Float, Size: bytesOf(16<<uint16(field.table(fieldType).int16(floatPrecision, 0)), 16, 64)}
	case kindDecimal:
		t := field.table(fieldType)
		e = columnar.Element{Kind: columnar.Decimal, Size: bytesOf(t.int32(decimalBits, 128), 32, 256), Scale: int(t.int32(decimalScale, 0))}
	case kindDate:
		const days, milliseconds = 0, 1
		if e = (columnar.Element{Kind: columnar.Timestamp, Size: 8, Scale: 3}); field.table(fieldType).int16(timeUnit, milliseconds) == days {
			e = columnar.Element{Kind: columnar.Date, Size: 4}
		}
	case kindTimestamp:
		const seconds, nanoseconds = 0, 3
		if unit := field.table(fieldType).int16(timeUnit, seconds); unit >= seconds && unit <= nanoseconds {
			e = columnar.Element{Kind: columnar.Timestamp, Size: 8, Scale: 3 * int(unit)}
		}
	case kindFixedSizeBinary:
		if size := field.table(fieldType).int32(fixedSize, 0); size > 0 && size <= columnar.MaxFixedSize {
			e = columnar.Element{Kind: columnar.Text, Size: int(size)}
		}
	case kindBinary, kindUtf8:
		return layout{columnar.Element{Kind: columnar.Text}, 4}
	case kindLargeBinary, kindLargeUtf8:
		return layout{columnar.Element{Kind: columnar.Text}, 8}
	case kindBinaryView, kindUtf8View:
		e.Kind = columnar.Text
	}
	return layout{Element: e}
}
