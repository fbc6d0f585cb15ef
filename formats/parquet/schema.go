package parquet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// leaf says where and how the values of a column are stored.
type leaf struct {
	// index is its place among a row group's chunks.
	index    int
	physical format.Type
	// valueLevel is the definition level of a value that is not null.
	valueLevel byte
	// emptyLevel is that of an empty list. A null list has a lower one.
	emptyLevel byte
}

// node is an element of the schema's tree.
type node struct {
	*format.SchemaElement
	children []node
	leaves   int
}

var errSchema = errors.New("its schema is damaged")

// parseTree reads the node that elements starts with, and returns the elements after it.
func parseTree(elements []format.SchemaElement, depth int) (n node, rest []format.SchemaElement, err error) {
	if len(elements) == 0 {
		return n, nil, errSchema
	}
	if depth > columnar.MaxNesting {
		return n, nil, fmt.Errorf("its schema is nested more than %d deep", columnar.MaxNesting)
	}
	n, rest = node{SchemaElement: &elements[0]}, elements[1:]
	if n.NumChildren.V == 0 && n.Type.Valid && depth > 0 {
		n.leaves = 1
	}
	for range n.NumChildren.V {
		var child node
		if child, rest, err = parseTree(rest, depth+1); err != nil {
			return n, nil, err
		}
		n.children, n.leaves = append(n.children, child), n.leaves+child.leaves
	}
	return n, rest, nil
}

// setColumns takes the top-level fields for columns, and counts the leaves under them.
func (f *file) setColumns(elements []format.SchemaElement) (leaves int, err error) {
	root, rest, err := parseTree(elements, 0)
	if err == nil && len(rest) > 0 {
		err = errSchema
	}
	for _, field := range root.children {
		column, stored := field.column()
		column.Name, stored.index = strings.Clone(field.Name), leaves
		f.schema.Columns, f.leaves = append(f.schema.Columns, column), append(f.leaves, stored)
		leaves += field.leaves
	}
	return leaves, err
}

func (n node) isPrimitive() bool { return n.leaves == 1 && len(n.children) == 0 }

func (n node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

// levels returns what the node adds to the definition level.
func (n node) levels() byte {
	if n.RepetitionType.V == format.Required {
		return 0
	}
	return 1
}

// column describes a field. A list may have any of the three layouts that writers have used.
func (n node) column() (columnar.Column, leaf) {
	value, stored := n, leaf{valueLevel: n.levels()}
	_, isList := n.LogicalType.Value.(*format.ListType)
	isList = (isList || n.converted(deprecated.List)) && !n.isRepeated() && len(n.children) == 1 && n.children[0].isRepeated()
	if isList {
		value, stored = n.children[0], leaf{emptyLevel: n.levels(), valueLevel: n.levels() + 1}
		if len(value.children) == 1 && !value.children[0].isRepeated() {
			value = value.children[0]
			stored.valueLevel += value.levels()
		}
	}
	if !value.isPrimitive() {
		return columnar.Column{Advice: n.advice()}, leaf{}
	}
	stored.physical = value.Type.V
	return columnar.Column{Element: value.element(), List: isList || n.isRepeated()}, stored
}

// advice knows Spark ML's vectors, whose values alone are not the row if they are sparse.
func (n node) advice() string {
	var names []string
	for _, child := range n.children {
		names = append(names, child.Name)
	}
	if strings.Join(names, " ") == "type size indices values" {
		return "holds Spark ML vectors: save it through pyspark.ml.functions.vector_to_array"
	}
	return ""
}

func (n node) converted(types ...deprecated.ConvertedType) bool {
	for _, t := range types {
		if n.ConvertedType.Valid && n.ConvertedType.V == t {
			return true
		}
	}
	return false
}

// element gives a primitive's type, from its logical type or else from its older, converted one.
func (n node) element() columnar.Element {
	e := n.physicalElement()
	as := func(kind columnar.Kind, scale int, fits bool) columnar.Element {
		if !fits {
			return columnar.Element{}
		}
		return columnar.Element{Kind: kind, Size: e.Size, Scale: scale, BigEndian: kind == columnar.Decimal && e.Kind == columnar.Text}
	}
	isInt, isBytes := e.Kind == columnar.Int, e.Kind == columnar.Text
	holdsDecimal := isInt || isBytes && e.Size <= columnar.MaxDecimalSize
	switch logical := n.LogicalType.Value.(type) {
	case *format.IntType:
		if !logical.IsSigned {
			return as(columnar.Uint, 0, isInt)
		}
		return e
	case *format.DecimalType:
		return as(columnar.Decimal, int(logical.Scale), holdsDecimal)
	case *format.Float16Type:
		return as(columnar.Float, 0, isBytes && e.Size == 2)
	case *format.UUIDType:
		return as(columnar.UUID, 0, isBytes && e.Size == 16)
	case *format.DateType:
		return as(columnar.Date, 0, isInt)
	case *format.TimestampType:
		if unit := logical.Unit.Value; unit != nil {
			return as(columnar.Timestamp, 3*int(unit.FieldID()), isInt && e.Size == 8)
		}
		return columnar.Element{}
	case *format.TimeType, *format.NullType:
		return columnar.Element{}
	}
	switch {
	case n.converted(deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64):
		return as(columnar.Uint, 0, isInt)
	case n.converted(deprecated.Decimal):
		return as(columnar.Decimal, int(n.Scale.V), holdsDecimal)
	case n.converted(deprecated.Date):
		return as(columnar.Date, 0, isInt)
	case n.converted(deprecated.TimestampMillis):
		return as(columnar.Timestamp, 3, isInt && e.Size == 8)
	case n.converted(deprecated.TimestampMicros):
		return as(columnar.Timestamp, 6, isInt && e.Size == 8)
	case n.converted(deprecated.TimeMillis, deprecated.TimeMicros, deprecated.Interval):
		return columnar.Element{}
	}
	return e
}

func (n node) physicalElement() columnar.Element {
	switch length := int(n.TypeLength.V); n.Type.V {
	case format.Boolean:
		return columnar.Element{Kind: columnar.Bool, Size: 1}
	case format.Int32:
		return columnar.Element{Kind: columnar.Int, Size: 4}
	case format.Int64:
		return columnar.Element{Kind: columnar.Int, Size: 8}
	case format.Int96:
		return columnar.Element{Kind: columnar.Timestamp, Size: 12}
	case format.Float:
		return columnar.Element{Kind: columnar.Float, Size: 4}
	case format.Double:
		return columnar.Element{Kind: columnar.Float, Size: 8}
	case format.ByteArray:
		return columnar.Element{Kind: columnar.Text}
	case format.FixedLenByteArray:
		if length > 0 && length <= columnar.MaxFixedSize {
			return columnar.Element{Kind: columnar.Text, Size: length}
		}
	}
	return columnar.Element{}
}
