package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/mapmm/mapmm/formats/internal/columnar"
)

// maxListItems bounds the columns and the row groups, which are far larger in memory than in a file.
const maxListItems = 1 << 20

var compact thrift.CompactProtocol

// unmarshal decodes the struct that data starts with, and returns its length.
// Strings in the result point into data.
func unmarshal[T any](data []byte, into *T) (length int, err error) {
	reader := compact.NewReaderFromBytes(data)
	if err := checkValue(reader, thrift.STRUCT, 0); err != nil {
		return 0, err
	}
	reader.ResetBytes(data)
	err = thrift.NewDecoder(reader).Decode(into)
	return reader.BytesRead(), err
}

// checkValue walks over a value ahead of the library, which would follow any
// nesting until the stack overflows.
func checkValue(r thrift.Reader, t thrift.Type, depth int) (err error) {
	if depth > columnar.MaxNesting {
		return fmt.Errorf("it is nested more than %d deep", columnar.MaxNesting)
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST, thrift.SET:
		var list thrift.List
		if list, err = r.ReadList(); list.Size > maxListItems {
			return fmt.Errorf("it has a list of %d items, above the limit of %d", list.Size, maxListItems)
		}
		for i := int32(0); i < list.Size && err == nil; i++ {
			err = checkValue(r, list.Type, depth+1)
		}
	case thrift.STRUCT:
		return eachField(r, func(f thrift.Field) error { return checkField(r, f, depth) })
	default:
		return errors.New("it has a value of an unknown type")
	}
	return err
}

// checkField is checkValue for a field of a struct at some depth.
func checkField(r thrift.Reader, f thrift.Field, depth int) error {
	// A field's type is all that there is of a boolean.
	if f.Type == thrift.TRUE || f.Type == thrift.FALSE {
		return nil
	}
	return checkValue(r, f.Type, depth+1)
}

// eachField visits the fields of a struct. visit must read each one's value.
func eachField(r thrift.Reader, visit func(thrift.Field) error) error {
	for last := int16(0); ; {
		f, err := r.ReadField()
		if err != nil || f.Type == thrift.STOP {
			return err
		}
		if f.Delta {
			f.ID += last
		}
		last = f.ID
		if err := visit(f); err != nil {
			return err
		}
	}
}
