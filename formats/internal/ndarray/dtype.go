// Package ndarray owns NumPy's array file, which stands alone as .npy and is a
// member of .npz: its header, its element types, and its reading as a matrix.
package ndarray

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/blocks"
)

// Kind is NumPy's letter for a family of element types.
type Kind byte

// The kinds that can be read. Text serves only as metadata in archives.
const (
	Bool    Kind = 'b'
	Int     Kind = 'i'
	Uint    Kind = 'u'
	Float   Kind = 'f'
	Bytes   Kind = 'S'
	Unicode Kind = 'U'
)

// DType is the type of an array's elements.
type DType struct {
	Kind Kind
	// Size is in bytes.
	Size int64
	// Swapped says that the byte order is not the machine's.
	Swapped bool
}

var nativeOrder, swappedOrder = byteOrderMarks()

func byteOrderMarks() (native, swapped string) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return "<", ">"
	}
	return ">", "<"
}

// FloatOf returns the DType in which values of type t lie in memory.
func FloatOf(t blocks.Type) DType { return DType{Kind: Float, Size: t.Size()} }

var errStructured = errors.New("structured (record) arrays are not supported; save the numeric fields as one plain array")

// ParseDType reads a type string such as "<f8".
func ParseDType(descr string) (DType, error) {
	code := strings.TrimLeft(descr, "<>|=")
	unknown := fmt.Errorf("the element type %.40q is not supported; save the array as float64", descr)
	if code == "" {
		return DType{}, unknown
	}
	size, _ := strconv.ParseUint(code[1:], 10, 31) // A bad size matches no case below, or no file.
	d := DType{Kind: Kind(code[0]), Size: int64(size), Swapped: strings.HasPrefix(descr, swappedOrder) && size > 1}
	switch {
	case d.Kind == Bool && size == 1,
		d.IsInteger() && slices.Contains([]uint64{1, 2, 4, 8}, size),
		d.Kind == Float && slices.Contains([]uint64{2, 4, 8}, size),
		d.Kind == Bytes && size > 0:
		return d, nil
	case d.Kind == Unicode && size > 0:
		d.Size *= 4
		return d, nil
	case d.Kind == 'c':
		return d, errors.New("complex values are not supported; save the real and imaginary parts as arrays of their own")
	case d.Kind == 'O':
		return d, errors.New("pickled objects are not supported; save a numeric array, or a sparse matrix with scipy.sparse.save_npz")
	case d.Kind == 'V':
		return d, errStructured
	case d.Kind == 'M', d.Kind == 'm':
		return d, errors.New("dates and durations are not supported; save them as numbers")
	}
	return d, unknown
}

// IsInteger reports whether the type can hold indices.
func (d DType) IsInteger() bool { return d.Kind == Int || d.Kind == Uint }

// IsText reports whether the elements are strings.
func (d DType) IsText() bool { return d.Kind == Bytes || d.Kind == Unicode }

// ValueType returns the type that the engine holds the values in.
func (d DType) ValueType() blocks.Type {
	if d.Kind == Float && d.Size == 4 {
		return blocks.Float32
	}
	return blocks.Float64
}

// String returns NumPy's name for the type, such as "int16".
func (d DType) String() string {
	switch {
	case d.Kind == Bool:
		return "bool"
	case d.IsText():
		return "text"
	}
	return fmt.Sprint(map[Kind]string{Int: "int", Uint: "uint", Float: "float"}[d.Kind], 8*d.Size)
}

// descr returns the type string of numbers or bytes in the machine's order.
func (d DType) descr() string {
	order := nativeOrder
	if d.Kind == Bytes {
		order = "|"
	}
	return fmt.Sprintf("%s%c%d", order, d.Kind, d.Size)
}
