package partition

// Survey is what only a pass over all of an input tells about its indices, and
// no cell can be placed without. A source's Splits gives each split the same
// one. The splits of an input in several files must all be given the Join of theirs.
type Survey struct {
	// ZeroBased says that the index 0 occurs.
	ZeroBased bool
	// Largest is the largest index, as written, along each axis that needs one.
	// It is shared, and never changed.
	Largest []int64
}

// Join returns the survey of two inputs together.
func (s Survey) Join(o Survey) Survey {
	if len(s.Largest) < len(o.Largest) {
		s, o = o, s
	}
	s.ZeroBased, s.Largest = s.ZeroBased || o.ZeroBased, append([]int64(nil), s.Largest...)
	for axis, index := range o.Largest {
		s.Largest[axis] = max(s.Largest[axis], index)
	}
	return s
}
