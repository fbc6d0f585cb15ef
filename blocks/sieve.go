package blocks

import "math"

const (
	// sieveCells are looked at together, in the first-level cache.
	sieveCells = 1 << 11
	// leastGroup cells at a time are dealt out to a group.
	leastGroup = 4
)

// sieve empties an accumulator of most cells that a Cut would drop, so that only
// the few that are left need to be put in order.
//
// It holds values as the bits of their float64, since positive ones compare as
// those do, and integers need no branch for it. So a bound has to be positive.
type sieve[T Float] struct {
	// groups is how many cells must reach a value for a top-k to drop all below it, or else 0.
	groups           int
	threshold, bound int64

	cells int
	slot  [sieveCells]int32
	value [sieveCells]int64
}

const noBound = math.MinInt64

func bitsOf[T Float](v T) int64 { return int64(math.Float64bits(float64(v))) }

func newSieve[T Float](cut Cut) *sieve[T] {
	s := &sieve[T]{threshold: noBound}
	if cut.TopK > 0 && cut.TopK < sieveCells/leastGroup {
		if s.groups = int(cut.TopK); cut.SkipDiagonal {
			s.groups++
		}
	}
	if least := T(cut.Threshold); least > 0 {
		s.threshold = bitsOf(least)
	}
	return s
}

// suits reports whether most of a row with so many terms is likely to be dropped.
func (s *sieve[T]) suits(terms int) bool {
	return s.threshold != noBound || s.groups > 0 && terms >= leastGroup*s.groups
}

// pass goes through the finished cells of one row, which some spans of slots list
// at least once each. It adds those that it leaves in chain to left.
func (s *sieve[T]) pass(chain []float64, slots []int32, spans []span, left *slotSet) {
	s.bound = s.threshold
	for _, span := range spans {
		for slots := slots[span.from:span.to]; len(slots) > 0; {
			n := copy(s.slot[s.cells:], slots)
			if slots, s.cells = slots[n:], s.cells+n; s.cells == sieveCells {
				s.shake(chain, left)
			}
		}
	}
	s.shake(chain, left)
}

func (s *sieve[T]) shake(chain []float64, left *slotSet) {
	slots, values := s.slot[:s.cells], s.value[:s.cells]
	// A cell that is listed again is zero by then, so none counts twice.
	for e, slot := range slots {
		values[e], chain[slot] = bitsOf(T(chain[slot])), 0
	}
	if least := reachedByAll(values, s.groups); least > 0 {
		s.bound = max(s.bound, least)
	}
	n, bound := 0, s.bound
	for e, v := range values {
		if v >= bound && v != 0 {
			slots[n], chain[slots[e]] = slots[e], math.Float64frombits(uint64(v))
			n++
		}
	}
	left.addAll(slots[:n])
	s.cells = 0
}

// reachedByAll deals values out to some groups, and returns one that each group
// reaches. That is 0 if it finds no positive one.
func reachedByAll(values []int64, groups int) (least int64) {
	for g := range groups {
		var most int64
		for e := g * leastGroup; e+leastGroup <= len(values); e += groups * leastGroup {
			v := (*[leastGroup]int64)(values[e : e+leastGroup])
			most = max(most, max(max(v[0], v[1]), max(v[2], v[3])))
		}
		if most > bitsOf(math.Inf(1)) {
			return 0 // NaN has hidden the group's largest.
		}
		if g == 0 || most < least {
			least = most
		}
	}
	return least
}
