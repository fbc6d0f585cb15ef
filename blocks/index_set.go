package blocks

import (
	"math/bits"
	"slices"

	"github.com/mapmm/mapmm/internal/memory"
)

// indexSet numbers some indices of a long dimension in ascending order. Their
// leading bits narrow a search to one or two of them, unless they are crowded.
type indexSet struct {
	sorted []int64
	// Those whose leading bits are b start at starts[b].
	starts []int32
	shift  int

	sortedBuf memory.Buffer[int64]
	startsBuf memory.Buffer[int32]
}

// indexSetBytes is what a set needs for each index that it is given.
const indexSetBytes = 8 + 4

type index interface{ int32 | int64 }

// collect makes s the set of some indices, which may be in any order and repeat.
func collect[I index](s *indexSet, indices []I) {
	if s.sorted = s.sortedBuf.Take(len(indices)); len(indices) > 0 {
		count(s, indices, slices.Max(indices))
		for _, index := range indices {
			next := &s.starts[index>>s.shift]
			s.sorted[*next] = int64(index)
			*next++
		}
		from := int32(0)
		for _, to := range s.starts {
			if to-from > 1 {
				slices.Sort(s.sorted[from:to])
			}
			from = to
		}
		s.sorted = slices.Compact(s.sorted)
	}
	s.seal()
}

// seal readies the set for find, once sorted is complete.
func (s *indexSet) seal() {
	if s.starts = nil; len(s.sorted) > 0 {
		count(s, s.sorted, s.sorted[len(s.sorted)-1])
	}
}

func count[I index](s *indexSet, indices []I, largest I) {
	s.shift = max(0, bits.Len64(uint64(largest))-bits.Len(uint(len(indices)))+1)
	s.starts = s.startsBuf.Take(int(largest>>s.shift) + 2)
	clear(s.starts)
	for _, index := range indices {
		s.starts[index>>s.shift+1]++
	}
	for b := 1; b < len(s.starts); b++ {
		s.starts[b] += s.starts[b-1]
	}
}

// find returns the number of an index.
func (s *indexSet) find(index int64) (at int, found bool) {
	b := index >> s.shift
	if b >= int64(len(s.starts)-1) {
		return 0, false
	}
	from, to := int(s.starts[b]), int(s.starts[b+1])
	// Counting a few takes no branch, so many searches can wait for memory at once.
	if to-from <= 6 && from+7 <= len(s.sorted) {
		near := (*[7]int64)(s.sorted[from:])
		at = from - int((near[0]-index)>>63+(near[1]-index)>>63+(near[2]-index)>>63+(near[3]-index)>>63+(near[4]-index)>>63+(near[5]-index)>>63)
		return at, s.sorted[at] == index
	}
	at, found = slices.BinarySearch(s.sorted[from:to], index)
	return at + from, found
}

func (s *indexSet) bytes() int64 { return int64(8*len(s.sorted) + 4*len(s.starts)) }

func (s *indexSet) free() {
	s.sortedBuf.Free()
	s.startsBuf.Free()
	*s = indexSet{}
}
