package arrow

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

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
	if version < int16(ipc.MetadataV4) {
		return errors.New("it is from before Arrow 0.8, which is not supported")
	}
	check := schemaCheck{room: 4 * len(stored.Bytes)}
	if err := check.fields(stored, schemaFields, schemaMetadata, 0); err != nil {
		return err
	}
	reader, err := ipc.NewReader(bytes.NewReader(schemaMessage(stored, version)), ipc.WithEnsureNativeEndian(false))
	if err != nil {
		return fmt.Errorf("its schema cannot be read: %w", err)
	}
	defer reader.Release()
	schema := reader.Schema()
	if !schema.IsNativeEndian() {
		return errors.New("it is big-endian, which is not supported")
	}
	f.schema.Metadata = schema.Metadata().ToMap()
	for s := range stored.tables(schemaFields) {
		described := schema.Field(len(f.fields))
		field, isList := describe(described.Type)
		if field.first = f.end; field.indices != nil {
			field.dictionary = s.table(fieldDictionary).int64(encodingID)
		}
		if name, _ := described.Metadata.GetValue(ipc.ExtensionTypeKeyName); name == "arrow.uuid" && field.values.Size == 16 {
			field.values.Kind = columnar.UUID
		} else if name == "pandas.period" {
			field.values.Element = columnar.Element{}
		}
		f.end.pass(described.Type, version)
		f.fields = append(f.fields, field)
		f.schema.Columns = append(f.schema.Columns, columnar.Column{Name: described.Name, Element: field.values.Element, List: isList})
	}
	return nil
}

// schemaCheck walks over a schema ahead of the library, which allocates by its
// counts and follows any nesting. Parts may be shared, so it also bounds their total size.
type schemaCheck struct{ room int }

func (c *schemaCheck) spend(t table, field, itemSize int) {
	_, count := t.vector(field, itemSize)
	if c.room -= count * itemSize; c.room < 0 {
		panic("the schema repeats itself")
	}
}

func (c *schemaCheck) fields(t table, children, metadata, depth int) error {
	if depth > columnar.MaxNesting {
		return fmt.Errorf("its schema is nested more than %d deep", columnar.MaxNesting)
	}
	c.spend(t, metadata, 4)
	for pair := range t.tables(metadata) {
		c.spend(pair, pairKey, 1)
		c.spend(pair, pairValue, 1)
	}
	c.spend(t, children, 4)
	for child := range t.tables(children) {
		switch c.spend(child, fieldName, 1); child.byte(fieldKind) {
		case kindUnion:
			c.spend(child.table(fieldType), unionTypeIDs, 4)
		case kindTimestamp:
			c.spend(child.table(fieldType), timestampZone, 1)
		}
		if err := c.fields(child, fieldChildren, fieldMetadata, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// schemaMessage makes a stream of a schema alone. Given a whole file, the library would load all its dictionaries.
func schemaMessage(schema table, version int16) []byte {
	b := flatbuffers.NewBuilder(len(schema.Bytes) + 64)
	// Offsets are relative, so they hold in a copy. A builder counts from the end.
	inCopy := b.CreateByteVector(schema.Bytes) - flatbuffers.SizeUOffsetT - schema.Pos
	b.StartObject(messageHeader + 1)
	b.PrependUOffsetTSlot(messageHeader, inCopy, 0)
	b.PrependInt16Slot(messageVersion, version, 0)
	b.PrependByteSlot(messageKind, byte(ipc.MessageSchema), 0)
	b.Finish(b.EndObject())
	return append(binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(b.FinishedBytes()))), b.FinishedBytes()...)
}

func storageOf(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

func describe(t arrow.DataType) (f field, isList bool) {
	switch t := storageOf(t).(type) {
	case *arrow.DictionaryType:
		return field{values: layoutOf(t.ValueType), indices: new(layoutOf(t.IndexType))}, false
	case *arrow.ListType:
		return field{values: layoutOf(t.Elem()), list: listLayout{offsetSize: 4}}, true
	case *arrow.LargeListType:
		return field{values: layoutOf(t.Elem()), list: listLayout{offsetSize: 8}}, true
	case *arrow.FixedSizeListType:
		return field{values: layoutOf(t.Elem()), list: listLayout{fixedLength: int64(t.Len())}}, true
	}
	return field{values: layoutOf(t)}, false
}

func layoutOf(t arrow.DataType) layout {
	t = storageOf(t)
	var e columnar.Element
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		e.Size = fixed.Bytes()
	}
	switch id := t.ID(); {
	case id == arrow.BOOL:
		e.Kind, e.Size = columnar.Bool, 1
	case arrow.IsSignedInteger(id):
		e.Kind = columnar.Int
	case arrow.IsUnsignedInteger(id):
		e.Kind = columnar.Uint
	case id == arrow.FLOAT16, id == arrow.FLOAT32, id == arrow.FLOAT64:
		e.Kind = columnar.Float
	case arrow.IsDecimal(id):
		e.Kind, e.Scale = columnar.Decimal, int(t.(arrow.DecimalType).GetScale())
	case id == arrow.DATE32:
		e.Kind = columnar.Date
	case id == arrow.DATE64:
		e.Kind, e.Scale = columnar.Timestamp, 3
	case id == arrow.TIMESTAMP:
		if unit := t.(*arrow.TimestampType).Unit; unit >= arrow.Second && unit <= arrow.Nanosecond {
			e.Kind, e.Scale = columnar.Timestamp, 3*int(unit)
		}
	case id == arrow.FIXED_SIZE_BINARY && e.Size > 0 && e.Size <= columnar.MaxFixedSize:
		e.Kind = columnar.Text
	case id == arrow.STRING, id == arrow.BINARY:
		return layout{columnar.Element{Kind: columnar.Text}, 4}
	case id == arrow.LARGE_STRING, id == arrow.LARGE_BINARY:
		return layout{columnar.Element{Kind: columnar.Text}, 8}
	case id == arrow.STRING_VIEW, id == arrow.BINARY_VIEW:
		return layout{Element: columnar.Element{Kind: columnar.Text}}
	}
	return layout{Element: e}
}

// pass moves over the nodes and buffers of a type.
func (p *position) pass(t arrow.DataType, version int16) {
	t = storageOf(t)
	p.nodes++
	switch t.ID() {
	case arrow.NULL, arrow.RUN_END_ENCODED:
	case arrow.STRUCT, arrow.FIXED_SIZE_LIST:
		p.buffers++
	case arrow.SPARSE_UNION, arrow.DENSE_UNION:
		if p.buffers++; t.ID() == arrow.DENSE_UNION {
			p.buffers++
		}
		if version < int16(ipc.MetadataV5) {
			p.buffers++ // Unions had a validity bitmap.
		}
	case arrow.STRING, arrow.BINARY, arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		p.buffers += 3
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		p.buffers, p.views = p.buffers+2, p.views+1
	default:
		p.buffers += 2
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, child := range nested.Fields() {
			p.pass(child.Type, version)
		}
	}
}
