package blocks

import (
	"math/bits"

	"github.com/mapmm/mapmm/internal/memory"
)

// slotSet is a set of accumulator slots that lists itself in order, so a row of
// a product needs no sort. Each level has a bit for each word of the one below.
type slotSet struct {
	low, middle, high []uint64
	buffer            memory.Buffer[uint64]
}

// resize makes room for slots up to width in a set that is empty.
func (s *slotSet) resize(width int) {
	low, middle, high := width>>6+1, width>>12+2, width>>18+2
	words := s.buffer.Take(low + middle + high)
	s.low, s.middle, s.high = words[:low], words[low:][:middle], words[low+middle:]
}

func (s *slotSet) addAll(slots []int32) {
	low, middle, high := s.low, s.middle, s.high
	for _, slot := range slots {
		slot := uint32(slot)
		low[slot>>6] |= 1 << (slot & 63)
		middle[slot>>12] |= 1 << (slot >> 6 & 63)
		high[slot>>18] |= 1 << (slot >> 12 & 63)
	}
}

// fill adds all slots below width.
func (s *slotSet) fill(width int) {
	for _, words := range [][]uint64{s.low, s.middle, s.high} {
		for i := range width >> 6 {
			words[i] = ^uint64(0)
		}
		words[width>>6] |= 1<<(width&63) - 1
		width = (width + 63) >> 6
	}
}

// drain empties the set into list, in ascending order. The list has room.
func (s *slotSet) drain(list []int32) []int32 {
	list = list[:cap(list)]
	n := 0
	for h, highWord := range s.high {
		for ; highWord != 0; highWord &= highWord - 1 {
			m := h<<6 | bits.TrailingZeros64(highWord)
			for middleWord := s.middle[m]; middleWord != 0; middleWord &= middleWord - 1 {
				l := m<<6 | bits.TrailingZeros64(middleWord)
				for lowWord := s.low[l]; lowWord != 0; lowWord &= lowWord - 1 {
					list[n] = int32(l<<6 | bits.TrailingZeros64(lowWord))
					n++
				}
				s.low[l] = 0
			}
			s.middle[m] = 0
		}
		s.high[h] = 0
	}
	return list[:n]
}
