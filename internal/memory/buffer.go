// Package memory owns the large buffers and the size of the machine's memory.
//
// Large buffers live outside Go's heap. The collector neither scans them nor
// keeps their garbage, so resident memory follows the plan without any change
// to the runtime's settings, and they can lie on huge pages.
package memory

import (
	"sync/atomic"
	"unsafe"
)

const (
	// mapFrom is the least size that is worth a mapping of its own.
	mapFrom = 256 << 10
	// cacheLine is the alignment of every buffer, for the widest vectors.
	cacheLine = 64
	hugePage  = 2 << 20
	// Slack is the most that a buffer takes beyond its size, as a divisor of that.
	Slack = 8
)

// Resident returns the memory of a full buffer of some size. It fills up its last
// huge page if that wastes little: 512 small pages cost twenty times as much time.
func Resident(size int) int {
	if rest := -size & (hugePage - 1); rest <= size/Slack {
		return size + rest
	}
	return size
}

var mappedBytes atomic.Int64

// Mapped returns the bytes that all buffers hold outside Go's heap.
func Mapped() int64 { return mappedBytes.Load() }

// Buffer is a resizable array of a type that holds no pointers. Its owner must
// call Free, and use none of its slices afterwards. The zero value is empty.
type Buffer[T any] struct {
	data    []T
	mapping []byte
}

// Over returns a buffer that starts out as the caller's storage.
func Over[T any](storage []T) *Buffer[T] { return &Buffer[T]{data: storage} }

// Take returns n values of storage with arbitrary content; storage that is
// taken for the first time is zero. Earlier slices become invalid.
func (b *Buffer[T]) Take(n int) []T {
	if n > len(b.data) {
		b.Free()
		b.allocate(n, mapFrom)
	}
	return b.data[:n]
}

// Map makes room for n values outside Go's heap, however few they are. It is
// for buffers that are small but many.
func (b *Buffer[T]) Map(n int) {
	b.Free()
	b.allocate(n, 1)
}

// Grow is Take that keeps the content, and at least doubles when it must move.
func (b *Buffer[T]) Grow(n int) []T {
	if n > len(b.data) {
		old := *b
		b.allocate(max(n, 2*len(old.data)), mapFrom)
		copy(b.data, old.data)
		old.Free()
	}
	return b.data[:n]
}

// Free gives the storage back.
func (b *Buffer[T]) Free() {
	if b.mapping != nil {
		mappedBytes.Add(-int64(len(b.mapping)))
		unmap(b.mapping)
	}
	*b = Buffer[T]{}
}

func (b *Buffer[T]) allocate(n, mapFrom int) {
	var zero T
	size := n * int(unsafe.Sizeof(zero))
	var raw []byte
	b.mapping = nil
	if size >= mapFrom {
		b.mapping, raw = mapAnonymous(size)
		mappedBytes.Add(int64(len(b.mapping)))
	}
	if raw == nil {
		raw = alignUp(make([]byte, size+cacheLine), cacheLine)
	}
	b.data = unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), n)
}

func alignUp(b []byte, to uintptr) []byte {
	return b[-uintptr(unsafe.Pointer(unsafe.SliceData(b)))&(to-1):]
}

// Bytes views the storage of values, in the machine's byte order.
func Bytes[T any](values []T) []byte {
	var zero T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(zero)))
}

// View is the inverse of Bytes. The bytes must be aligned for T.
func View[T any](bytes []byte) []T {
	var zero T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(zero)))
}

// Overlap reports whether two slices have storage in common.
func Overlap[T any](a, b []T) bool {
	return len(a) > 0 && len(b) > 0 &&
		uintptr(unsafe.Pointer(&a[0])) <= uintptr(unsafe.Pointer(&b[len(b)-1])) &&
		uintptr(unsafe.Pointer(&b[0])) <= uintptr(unsafe.Pointer(&a[len(a)-1]))
}
