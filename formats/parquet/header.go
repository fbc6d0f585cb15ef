package parquet

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// header is what reading needs of a format.PageHeader. To decode that by
// reflection would take about as long as to read a short page.
type header struct {
	kind                format.PageType
	size, storedSize    int32
	crc, count          int32
	encoding            format.Encoding
	defining, repeating format.Encoding
	// Version 2 gives the bytes of its levels, and may leave its values as they are.
	definedSize, repeatedSize int32
	isUncompressed            bool
}

// decode reads the header that data starts with, and returns its length.
func (h *header) decode(data []byte) (int, error) {
	const dataField, dictionaryField, dataV2Field, isCompressedField = 5, 7, 8, 7
	*h = header{kind: -1, size: -1, storedSize: -1}
	r, encoding := compact.NewReaderFromBytes(data), (*int32)(&h.encoding)
	err := eachField(r, func(f thrift.Field) error {
		var numbers [6]*int32
		switch {
		case f.Type != thrift.STRUCT:
			return readNumber(r, f, (*int32)(&h.kind), &h.size, &h.storedSize, &h.crc)
		case f.ID == dataField:
			numbers = [6]*int32{&h.count, encoding, (*int32)(&h.defining), (*int32)(&h.repeating)}
		case f.ID == dictionaryField:
			numbers = [6]*int32{&h.count, encoding}
		case f.ID == dataV2Field:
			numbers = [6]*int32{&h.count, nil, nil, encoding, &h.definedSize, &h.repeatedSize}
		}
		return eachField(r, func(inner thrift.Field) error {
			if f.ID == dataV2Field && inner.ID == isCompressedField {
				h.isUncompressed = inner.Type == thrift.FALSE
			}
			return readNumber(r, inner, numbers[:]...)
		})
	})
	if err == nil && h.kind < 0 {
		err = errors.New("it does not tell the page's type")
	}
	return r.BytesRead(), err
}

// readNumber reads a field into the place that its id picks, counted from 1, or else passes over it.
func readNumber(r thrift.Reader, f thrift.Field, places ...*int32) (err error) {
	if f.Type != thrift.I32 || f.ID < 1 || int(f.ID) > len(places) || places[f.ID-1] == nil {
		return checkField(r, f, 1)
	}
	*places[f.ID-1], err = r.ReadInt32()
	return err
}
