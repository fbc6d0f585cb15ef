package blocks

import (
	"fmt"
	"unsafe"
)

// Float is the set of types that blocks hold.
type Float interface{ float32 | float64 }

// Type names a Float at run time.
type Type string

// The types of values.
const (
	Float32 Type = "float32"
	Float64 Type = "float64"
)

// TypeOf returns the name of T.
func TypeOf[T Float]() Type {
	if unsafe.Sizeof(T(0)) == 4 {
		return Float32
	}
	return Float64
}

// ParseType returns the Type with the given name.
func ParseType(name string) (Type, error) {
	if t := Type(name); t == Float32 || t == Float64 {
		return t, nil
	}
	return "", fmt.Errorf("%q is not a value type: use float32 or float64", name)
}

// Size returns the bytes that one value takes.
func (t Type) Size() int64 {
	if t == Float32 {
		return 4
	}
	return 8
}
