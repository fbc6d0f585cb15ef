package thin

import "fmt"

// code is the byte that tells a value's type.
type code byte

const (
	codeByte       code = 1
	codeShort      code = 2
	codeInt        code = 3
	codeLong       code = 4
	codeFloat      code = 5
	codeDouble     code = 6
	codeChar       code = 7
	codeBool       code = 8
	codeString     code = 9
	codeUUID       code = 10
	codeDate       code = 11
	codeBytes      code = 12 // The arrays of the first eight follow, in their order.
	codeBools      code = 19
	codeStrings    code = 20
	codeUUIDs      code = 21
	codeDates      code = 22
	codeObjects    code = 23
	codeCollection code = 24
	codeMap        code = 25
	codeWrapper    code = 27
	codeEnum       code = 28
	codeEnums      code = 29
	codeDecimal    code = 30
	codeDecimals   code = 31
	codeTimestamp  code = 33
	codeTimestamps code = 34
	codeTime       code = 36
	codeTimes      code = 37
	codeBinaryEnum code = 38
	codeNull       code = 101
	codeReference  code = 102
	codeObject     code = 103
	codeJava       code = 254
)

// sizes has the bytes after each code that is always followed by as many.
var sizes = [256]int8{
	codeByte: 1, codeShort: 2, codeInt: 4, codeLong: 8, codeFloat: 4, codeDouble: 8, codeChar: 2, codeBool: 1,
	codeUUID: 16, codeDate: 8, codeTime: 8, codeTimestamp: 12, codeReference: 4,
}

var codeNames = [256]string{
	codeByte: "byte", codeShort: "short", codeInt: "int", codeLong: "long", codeFloat: "float", codeDouble: "double", codeChar: "char",
	codeBool: "boolean", codeString: "String", codeUUID: "UUID", codeDate: "Date", codeStrings: "String[]", codeUUIDs: "UUID[]",
	codeDates: "Date[]", codeObjects: "Object[]", codeCollection: "Collection", codeMap: "Map", codeEnum: "enum", codeEnums: "enum[]",
	codeDecimal: "BigDecimal", codeDecimals: "BigDecimal[]", codeTimestamp: "Timestamp", codeTimestamps: "Timestamp[]", codeTime: "Time",
	codeTimes: "Time[]", codeBinaryEnum: "enum", codeNull: "null", codeObject: "object",
	codeJava: "Java-serialized object (such as an Ignite ML vector, which only Java can read: store double[])",
}

// element returns the type that an array packs without codes, or 0.
func (c code) element() code {
	if c < codeBytes || c > codeBools {
		return 0
	}
	return c - codeBytes + codeByte
}

// Kind is the type of a value or of a field.
type Kind struct{ code code }

func (k Kind) String() string {
	if element := k.code.element(); element != 0 {
		return codeNames[element] + "[]"
	}
	if codeNames[k.code] == "" {
		return fmt.Sprint("code ", k.code)
	}
	return codeNames[k.code]
}

// IsNull reports whether there is no value.
func (k Kind) IsNull() bool { return k.code == codeNull }

// IsObject reports whether it has fields.
func (k Kind) IsObject() bool { return k.code == codeObject }

// IsNumber reports whether it is one number. A boolean is, and a char is not.
func (k Kind) IsNumber() bool {
	return k.code >= codeByte && k.code <= codeDouble || k.code == codeBool || k.code == codeDecimal
}

// IsList reports whether it may be a list of numbers.
func (k Kind) IsList() bool {
	return Kind{k.code.element()}.IsNumber() || k.code == codeObjects || k.code == codeCollection || k.code == codeDecimals
}

// IsFloatArray reports whether it is float[] or double[].
func (k Kind) IsFloatArray() bool {
	return k.code.element() == codeFloat || k.code.element() == codeDouble
}

// IsFloat32 reports whether it is float or float[].
func (k Kind) IsFloat32() bool { return k.code == codeFloat || k.code.element() == codeFloat }

// Value is a key, a value or a field, which is decoded only as far as it is used.
type Value struct {
	Kind
	// data is all that its references may point into, and at is the place after its code.
	data []byte
	at   int
}

// Null is the value of a field that an object does not have.
var Null = Value{Kind: Kind{codeNull}}

func (v Value) reader() reader { return reader{data: v.data, at: v.at} }

// maxDepth bounds nesting, and chains of references, which may be cycles.
const maxDepth = 32

// valueAt looks through wrappers and references.
func valueAt(data []byte, at int) (Value, error) {
	for range maxDepth {
		if at < 0 || at >= len(data) {
			return Null, malformed("a value lies outside what holds it")
		}
		r := reader{data: data, at: at + 1}
		switch c := code(data[at]); c {
		case codeWrapper:
			data = r.take(r.count(1))
			at = int(r.int32())
		case codeReference:
			at -= int(r.int32())
		default:
			return Value{Kind{c}, data, at + 1}, nil
		}
		if r.err != nil {
			return Null, r.err
		}
	}
	return Null, malformed("references form a cycle")
}

// value returns the next one, and moves past it.
func (r *reader) value() (v Value) {
	at := r.at
	if r.skip(0); r.err != nil {
		return Null
	}
	v, r.err = valueAt(r.data, at)
	return v
}

func (r *reader) skip(depth int) {
	from, c, inner := r.at, code(r.byte()), 0
	switch c {
	case codeNull:
	case codeString, codeJava:
		r.take(r.count(1))
	case codeDecimal:
		r.int32()
		r.take(r.count(1))
	case codeWrapper:
		r.take(r.count(1))
		r.int32()
	case codeEnum, codeBinaryEnum:
		r.skipType()
		r.int32()
	case codeStrings, codeUUIDs, codeDates, codeDecimals, codeTimestamps, codeTimes, codeObjects, codeEnums, codeCollection, codeMap:
		inner, _ = r.container(c)
	case codeObject:
		r.take(11)
		if end := from + int(r.int32()); end >= from+headerSize {
			r.take(end - r.at)
		} else {
			r.fail("an object is shorter than its header")
		}
	default:
		if each := int(sizes[c.element()]); each > 0 {
			r.take(r.count(each) * each)
		} else if r.take(int(sizes[c])); sizes[c] == 0 {
			r.fail("it has the unknown type code %d", c)
		}
	}
	if inner > 0 && depth == maxDepth {
		r.fail("values are nested over %d deep", maxDepth)
	}
	for ; inner > 0 && r.err == nil; inner-- {
		r.skip(depth + 1)
	}
}

// container reads the start of something that holds values with their codes.
func (r *reader) container(c code) (values int, ordered bool) {
	const hashSet, linkedSet = 3, 4
	switch c {
	case codeObjects, codeEnums:
		r.skipType()
	case codeCollection:
		values, kind := r.count(1), r.byte()
		return values, kind != hashSet && kind != linkedSet
	case codeMap:
		pairs, _ := r.count(2), r.byte()
		return 2 * pairs, false
	}
	return r.count(1), true
}

// skipType moves past a type's id, and past the name that stands in for the id 0.
func (r *reader) skipType() {
	if r.int32() == 0 {
		r.text()
	}
}
