package ndarray

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/mapmm/mapmm/blocks"
)

const (
	// Magic opens every array file.
	Magic = "\x93NUMPY"
	// Alignment divides the length of a header that NumPy writes.
	Alignment = 64

	maxHeaderSize = 16 << 20
	// MaxDimensions is the most dimensions that a tensor may have.
	MaxDimensions = 32
	// growthDigits is the room that NumPy leaves for the first dimension, so
	// that an array can grow without moving its data.
	growthDigits = 21
)

// Shape is the dimensions of an array.
type Shape []int64

// Product returns the number of elements, unless that is over 2^62.
func (s Shape) Product() (n int64, ok bool) {
	if slices.Contains(s, 0) {
		return 0, true
	}
	product := uint64(1)
	for _, d := range s {
		var carry uint64
		if carry, product = bits.Mul64(product, uint64(d)); carry != 0 || product > blocks.MaxDimension {
			return 0, false
		}
	}
	return int64(product), true
}

// String returns the shape as Python writes a tuple.
func (s Shape) String() string {
	if len(s) == 1 {
		return fmt.Sprintf("(%d,)", s[0])
	}
	dims := make([]string, len(s))
	for i, d := range s {
		dims[i] = strconv.FormatInt(d, 10)
	}
	return "(" + strings.Join(dims, ", ") + ")"
}

// Header is what an array file says of itself.
type Header struct {
	DType DType
	Shape Shape
	// Fortran says that the first index varies fastest.
	Fortran bool
	// Len is the number of elements, and Offset is where the first one lies.
	Len, Offset int64
}

// End returns the offset that follows the last element.
func (h Header) End() int64 { return h.Offset + h.Len*h.DType.Size }

// ReadHeader reads the header of an array file of the given size, and checks
// that the file is long enough. Its errors begin with name.
func ReadHeader(name string, r io.Reader, size int64) (Header, error) {
	text, offset, err := readHeaderText(name, r, size)
	if err != nil {
		return Header{}, err
	}
	h, err := parseHeader(text)
	if err != nil {
		return h, fmt.Errorf("%s: %w", name, err)
	}
	h.Offset = offset
	h.Len, _ = h.Shape.Product()
	need, ok := append(Shape{h.DType.Size}, h.Shape...).Product()
	if !ok {
		return h, fmt.Errorf("%s: shape %v needs more than 2^62 bytes, but there are only %d", name, h.Shape, size)
	}
	if need > size-offset {
		return h, fmt.Errorf("%s is truncated: %v of shape %v needs %d bytes, but there are only %d", name, h.DType, h.Shape, offset+need, size)
	}
	return h, nil
}

func readHeaderText(name string, r io.Reader, size int64) (text string, end int64, err error) {
	next := func(n int64) ([]byte, error) {
		if end += n; end > size {
			return nil, fmt.Errorf("%s is truncated: its header needs at least %d bytes, but there are only %d", name, end, size)
		}
		p := make([]byte, n)
		_, err := io.ReadFull(r, p)
		return p, err
	}
	start, err := next(int64(len(Magic)) + 2)
	if err != nil {
		return "", 0, err
	}
	if string(start[:len(Magic)]) != Magic {
		return "", 0, fmt.Errorf("%s is not a NumPy array: it does not begin with %q", name, Magic)
	}
	major, minor := start[len(Magic)], start[len(Magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return "", 0, fmt.Errorf("%s has .npy version %d.%d; versions 1.0 to 3.0 are supported", name, major, minor)
	}
	field, err := next(2 * int64(min(major, 2)))
	if err != nil {
		return "", 0, err
	}
	length := int64(binary.LittleEndian.Uint32(append(field, 0, 0)))
	if length > maxHeaderSize {
		return "", 0, fmt.Errorf("%s declares a header of %d bytes; the limit is 16 MiB", name, length)
	}
	raw, err := next(length)
	return string(raw), end, err
}

// CheckShape fails for a shape that is past the limits.
func CheckShape(s Shape) error {
	if len(s) > MaxDimensions {
		return errTooManyDimensions
	}
	if slices.ContainsFunc(s, func(d int64) bool { return d < 0 || d > blocks.MaxDimension }) {
		return errDimension
	}
	return nil
}

var (
	errTooManyDimensions = fmt.Errorf("the shape has more than %d dimensions, which is the limit", MaxDimensions)
	errDimension         = errors.New("each dimension of the shape must be from 0 to 2^62")
)

// FormatHeader returns the header that numpy.save writes for an array in C
// order. Its length does not depend on the first dimension.
func FormatHeader(d DType, shape Shape) []byte {
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %v, }", d.descr(), shape)
	if len(shape) > 0 {
		text += strings.Repeat(" ", growthDigits-len(strconv.FormatInt(shape[0], 10)))
	}
	const prefix = len(Magic) + 4
	text += strings.Repeat(" ", Alignment-(prefix+len(text)+1)%Alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(len(text))), text...)
}
