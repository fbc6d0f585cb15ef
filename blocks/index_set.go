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

// collect makes the set of some indices, which may be in any order and repeat.
func (s *indexSet) collect(indices []int64) {
	if s.sorted = s.sortedBuf.Take(len(indices)); len(indices) > 0 {
		s.count(indices, slices.Max(indices))
		for _, index := range indices {
			next := &s.starts[index>>s.shift]
			s.sorted[*next] = index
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
		s.count(s.sorted, s.sorted[len(s.sorted)-1])
	}
}

func (s *indexSet) count(indices []int64, largest int64) {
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
	at, found = slices.BinarySearch(s.sorted[s.starts[b]:s.starts[b+1]], index)
	return at + int(s.starts[b]), found
}

func (s *indexSet) bytes() int64 { return int64(8*len(s.sorted) + 4*len(s.starts)) }

func (s *indexSet) free() {
	s.sortedBuf.Free()
	s.startsBuf.Free()
	*s = indexSet{}
}
