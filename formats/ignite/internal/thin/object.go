package thin

import (
	"fmt"
	"strings"
)

const headerSize = 24

// Object is a value with fields. A Picker finds them by name.
type Object struct {
	shape
	// data ends with the fields, and start is the place of the object's code.
	data  []byte
	start int
	// footer has stride bytes for each field: its id unless the footer is compact, then width for its offset.
	footer        []byte
	stride, width int
}

// shape is what objects share whose fields are in the same order.
type shape struct {
	typeID, schemaID int32
	fields           int
}

// TypeID returns the id of the object's type.
func (o *Object) TypeID() int32 { return o.typeID }

// Len returns the number of fields.
func (o *Object) Len() int { return o.fields }

// Object reads the header of a value for which IsObject holds.
func (v Value) Object() (o Object, err error) {
	const hasFooter, hasRaw, byteOffsets, shortOffsets, compact = 0x02, 0x04, 0x08, 0x10, 0x20
	if !v.IsObject() {
		return o, fmt.Errorf("expected an object, found the type %s", v.Kind)
	}
	r := v.reader()
	format, flags := r.byte(), r.uint16()
	o.typeID, _ = r.int32(), r.int32()
	length := int(r.int32())
	o.schemaID, o.start = r.int32(), v.at-1
	footer := int(r.int32())
	if o.typeID == 0 {
		o.typeID = javaHash(strings.ToLower(r.text()))
	}
	if format != 1 || length < headerSize || length > len(v.data)-o.start {
		r.fail("an object has the version %d and the length %d", format, length)
	}
	if flags&hasFooter == 0 || r.err != nil {
		return o, r.err
	}
	if flags&hasRaw != 0 {
		length -= 4
	}
	switch o.width = 4; {
	case flags&byteOffsets != 0:
		o.width = 1
	case flags&shortOffsets != 0:
		o.width = 2
	}
	if o.stride = o.width; flags&compact == 0 {
		o.stride += 4
	}
	if footer < headerSize || footer > length || (length-footer)%o.stride != 0 {
		return o, malformed("the footer of an object does not fit it")
	}
	o.data, o.footer, o.fields = v.data[:o.start+footer], v.data[o.start+footer:o.start+length], (length-footer)/o.stride
	return o, nil
}

// Field returns the field at a place that a Picker gave for this object.
func (o *Object) Field(place int32) (Value, error) {
	if place == absent {
		return Null, nil
	}
	var offset int
	switch bytes := o.footer[int(place+1)*o.stride-o.width:]; o.width {
	case 1:
		offset = int(bytes[0])
	case 2:
		offset = int(le.Uint16(bytes))
	default:
		offset = int(int32(le.Uint32(bytes)))
	}
	if offset < headerSize {
		return Null, malformed("a field lies in its object's header")
	}
	return valueAt(o.data, o.start+offset)
}

// fieldIDs returns them in the object's order, and false if its type does not tell.
func (o *Object) fieldIDs(t *Type) ([]int32, bool) {
	if o.stride == o.width && o.fields > 0 {
		ids := t.schemas[o.schemaID]
		return ids, len(ids) == o.fields
	}
	if o.fields > maxReply/4 {
		return nil, false
	}
	ids := make([]int32, o.fields)
	for i := range ids {
		ids[i] = int32(le.Uint32(o.footer[i*o.stride:]))
	}
	return ids, true
}
