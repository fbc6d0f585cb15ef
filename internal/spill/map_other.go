//go:build !unix

package spill

import (
	"os"
	"sync"
)

// MostSlabs is 1 where nothing can be mapped, as a slab is read instead.
const MostSlabs = 1

var slabs = sync.Pool{New: func() any { return new([SlabBytes]byte) }}

func mapRange(f *os.File, off int64, n int) (data []byte, release func(), err error) {
	slab := slabs.Get().(*[SlabBytes]byte)
	_, err = f.ReadAt(slab[:n], off)
	return slab[:n], func() { slabs.Put(slab) }, err
}
