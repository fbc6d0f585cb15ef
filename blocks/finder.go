package blocks

import (
	"unsafe"

	"github.com/mapmm/mapmm/internal/kernel"
)

const (
	// lookahead is the rows whose ends are on their way while others are multiplied.
	lookahead = 16
	// spanLines is the addresses that linesOf lists for a span. That covers one of shortSpan entries.
	spanLines, shortSpan = 5, 16
	// Of a longer one, the first longSpan entries are asked for, longAhead rows early. The hardware
	// fetches the rest, and all of one that is over twice as long.
	longSpan, longAhead = 160, 4
	cacheLine           = 64
)

// finder looks up rows of a table, and has them in cache by the time that they are used.
type finder[T Float] struct {
	kernels *kernel.Set[T]
	right   *Table[T]
	spans   [RunLength]span
	// lines holds the addresses of the spans, of which some have been prefetched.
	lines      [RunLength * spanLines]uintptr
	prefetched int
	longLines  [longSpan*(4+8)/cacheLine + 4]uintptr
}

// find returns the rows for at most a run of indices.
func (f *finder[T]) find(inner []int64) []span {
	spans := f.spans[:len(inner):len(inner)]
	f.right.find(spans, inner)
	f.right.linesOf(f.lines[:], spans)
	f.prefetched = 0
	return spans
}

// prefetchUpTo prefetches the first n of the spans that find gave.
func (f *finder[T]) prefetchUpTo(n int) {
	if n *= spanLines; n > f.prefetched {
		f.kernels.Prefetch(f.lines[f.prefetched:n])
		f.prefetched = n
	}
}

// longAfter returns a span that should be prefetched whole, when number i of some that find gave is about to be used.
func longAfter(spans []span, i int) (_ span, found bool) {
	if i += longAhead; i >= cap(spans) {
		return span{}, false
	}
	s := spans[:i+1][i]
	return s, uint32(s.to-s.from-shortSpan-1) < 2*longSpan
}

func (f *finder[T]) prefetchLong(s span) {
	n := min(s.to-s.from, longSpan)
	lines := appendLines(f.longLines[:0], f.right.val[s.from:][:n])
	if f.right.slot != nil {
		lines = appendLines(lines, f.right.slot[s.from:][:n])
	}
	f.kernels.Prefetch(lines)
}

func appendLines[V int32 | Float](lines []uintptr, values []V) []uintptr {
	first := uintptr(unsafe.Pointer(unsafe.SliceData(values)))
	for at, end := first&^(cacheLine-1), first+uintptr(len(values))*unsafe.Sizeof(values[0]); at < end; at += cacheLine {
		lines = append(lines, at)
	}
	return lines
}

// linesOf lists the ends and the middle of each span.
func (t *Table[T]) linesOf(addresses []uintptr, spans []span) {
	slot, val := uintptr(unsafe.Pointer(unsafe.SliceData(t.slot))), uintptr(unsafe.Pointer(unsafe.SliceData(t.val)))
	size := unsafe.Sizeof(t.val[0])
	for i, s := range spans {
		from, last, a := uintptr(s.from), uintptr(max(s.from, s.to-1)), (*[spanLines]uintptr)(addresses[i*spanLines:])
		a[0], a[1], a[2], a[3], a[4] = slot+from*4, slot+last*4, val+from*size, val+(from+last)/2*size, val+last*size
	}
}
