package ndarray

import (
	"fmt"
	"io"
	"math/bits"
	"sync"
	"unsafe"

	"github.com/x448/float16"

	"github.com/mapmm/mapmm/internal/memory"
)

// Array is the numbers of an array file in their stored order. It implements
// formats.Array, and each call reads File from lower to higher offsets.
type Array struct {
	Name string
	Header
	// File holds the header at offset 0. Its errors must name it.
	File io.ReaderAt
}

// Len returns the number of elements.
func (a *Array) Len() int64 { return a.Header.Len }

// ReadFloat32 implements formats.Array.
func (a *Array) ReadFloat32(at int64, dst []float32) error { return read(a, Float, at, dst) }

// ReadFloat64 implements formats.Array.
func (a *Array) ReadFloat64(at int64, dst []float64) error { return read(a, Float, at, dst) }

// ReadInt64 implements formats.Array. A uint64 that is too large turns negative.
func (a *Array) ReadInt64(at int64, dst []int64) error { return read(a, Int, at, dst) }

type target interface{ float32 | float64 | int64 }

// stage holds elements on their way to conversion, and stays in the cache.
type stage [16 << 10]uint64

var stages = sync.Pool{New: func() any { return new(stage) }}

func (a *Array) checkRange(at int64, n int) error {
	if at < 0 || at > a.Len()-int64(n) {
		return fmt.Errorf("%s: %d values from position %d are outside an array of %d", a.Name, n, at, a.Len())
	}
	return nil
}

func read[T target](a *Array, kind Kind, at int64, dst []T) error {
	if err := a.checkRange(at, len(dst)); err != nil || len(dst) == 0 {
		return err
	}
	size := a.DType.Size
	offset := a.Offset + at*size
	if a.DType.Kind == kind && size == int64(unsafe.Sizeof(dst[0])) {
		return a.fill(memory.Bytes(dst), offset)
	}
	buffer := stages.Get().(*stage)
	defer stages.Put(buffer)
	for raw := memory.Bytes(buffer[:]); len(dst) > 0; offset += int64(len(raw)) {
		n := min(len(dst), len(raw)/int(size))
		raw = raw[:n*int(size)]
		if err := a.fill(raw, offset); err != nil {
			return err
		}
		Decode(a.DType, raw, dst[:n])
		dst = dst[n:]
	}
	return nil
}

// fill reads elements and puts them in the machine's byte order.
func (a *Array) fill(raw []byte, offset int64) error {
	if _, err := a.File.ReadAt(raw, offset); err != nil || !a.DType.Swapped {
		return err
	}
	switch a.DType.Size {
	case 2:
		for words, i := view[uint16](raw), 0; i < len(words); i++ {
			words[i] = bits.ReverseBytes16(words[i])
		}
	case 4:
		for words, i := view[uint32](raw), 0; i < len(words); i++ {
			words[i] = bits.ReverseBytes32(words[i])
		}
	case 8:
		for words, i := view[uint64](raw), 0; i < len(words); i++ {
			words[i] = bits.ReverseBytes64(words[i])
		}
	}
	return nil
}

type element interface {
	target | int8 | int16 | int32 | uint8 | uint16 | uint32 | uint64
}

func view[E element](raw []byte) []E {
	return unsafe.Slice((*E)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(E(0))))
}

func convert[E element, T target](raw []byte, dst []T) {
	for i, v := range view[E](raw)[:len(dst)] {
		dst[i] = T(v)
	}
}

// halves holds the value of every float16: a look-up is faster than a conversion.
var halves = sync.OnceValue(func() *[1 << 16]float32 {
	table := new([1 << 16]float32)
	for i := range table {
		table[i] = float16.Frombits(uint16(i)).Float32()
	}
	return table
})

// Decode converts elements that are in the machine's byte order.
func Decode[T target](d DType, raw []byte, dst []T) {
	switch (DType{Kind: d.Kind, Size: d.Size}) {
	case DType{Kind: Bool, Size: 1}:
		for i, v := range raw[:len(dst)] {
			dst[i] = T((int(v) + 255) >> 8) // Any byte but 0 is true; a branch would mispredict.
		}
	case DType{Kind: Int, Size: 1}:
		convert[int8](raw, dst)
	case DType{Kind: Int, Size: 2}:
		convert[int16](raw, dst)
	case DType{Kind: Int, Size: 4}:
		convert[int32](raw, dst)
	case DType{Kind: Int, Size: 8}:
		convert[int64](raw, dst)
	case DType{Kind: Uint, Size: 1}:
		convert[uint8](raw, dst)
	case DType{Kind: Uint, Size: 2}:
		convert[uint16](raw, dst)
	case DType{Kind: Uint, Size: 4}:
		convert[uint32](raw, dst)
	case DType{Kind: Uint, Size: 8}:
		convert[uint64](raw, dst)
	case DType{Kind: Float, Size: 2}:
		table := halves()
		for i, v := range view[uint16](raw)[:len(dst)] {
			dst[i] = T(table[v])
		}
	case DType{Kind: Float, Size: 4}:
		convert[float32](raw, dst)
	case DType{Kind: Float, Size: 8}:
		convert[float64](raw, dst)
	}
}
