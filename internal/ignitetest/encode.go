package ignitetest

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
)

var le = binary.LittleEndian

func pack(parts ...any) (packed []byte) {
	for _, part := range parts {
		var err error
		if packed, err = binary.Append(packed, le, part); err != nil {
			panic(err)
		}
	}
	return packed
}

func hash(name string) (h int32) {
	for _, unit := range utf16.Encode([]rune(name)) {
		h = h*31 + int32(unit)
	}
	return h
}

// Value encodes a Go value as its like in Java. A []byte is encoded already.
func Value(v any) []byte {
	switch v := v.(type) {
	case nil:
		return []byte{101}
	case []byte:
		return v
	case int:
		return pack(byte(3), int32(v))
	case int64:
		return pack(byte(4), v)
	case float32:
		return pack(byte(5), v)
	case float64:
		return pack(byte(6), v)
	case string:
		return pack(byte(9), int32(len(v)), []byte(v))
	case []float32:
		return pack(byte(16), int32(len(v)), v)
	case []float64:
		return pack(byte(17), int32(len(v)), v)
	case []any:
		list := pack(byte(24), int32(len(v)), byte(1))
		for _, item := range v {
			list = append(list, Value(item)...)
		}
		return list
	}
	panic(fmt.Sprintf("cannot encode a %T", v))
}

// Entry encodes a key and its value.
func Entry(key, value any) []byte { return pack(Value(key), Value(value)) }

// Class makes objects of one type and one schema, with compact footers.
type Class struct {
	id     int32
	fields int
}

// NewClass registers a type. Each field's name is followed by a value of its type.
func (c *Cluster) NewClass(name string, fields ...any) Class {
	class := Class{hash(strings.ToLower(name)), len(fields) / 2}
	described := pack(true, class.id, Value(name), Value(nil), int32(class.fields))
	var ids []int32
	for i := 0; i < len(fields); i += 2 {
		ids = append(ids, hash(strings.ToLower(fields[i].(string))))
		described = pack(described, Value(fields[i]), int32(Value(fields[i+1])[0]), ids[i/2])
	}
	if c.Types == nil {
		c.Types = map[int32][]byte{}
	}
	c.Types[class.id] = pack(described, false, int32(1), class.id, int32(len(ids)), ids)
	return class
}

// New encodes an object in its wrapper.
func (c Class) New(values ...any) []byte {
	const header, flags = 24, 0x23
	var fields []byte
	offsets := make([]int32, c.fields)
	for i, v := range values {
		offsets[i], fields = int32(header+len(fields)), append(fields, Value(v)...)
	}
	footer := int32(header + len(fields))
	length := footer + int32(4*c.fields)
	return pack(byte(27), length, byte(103), byte(1), int16(flags), c.id, int32(0), length, c.id, footer, fields, offsets, int32(0))
}
