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

// JoinSurveys gives each split the Join of the surveys of all.
func JoinSurveys(splits []Split) {
	var all Survey
	for _, split := range splits {
		all = all.Join(split.Survey)
	}
	for i := range splits {
		splits[i].Survey = all
	}
}

// Base returns the first index: the declared one unless that is negative, and
// else 1 unless 0 occurs.
func (s Survey) Base(declared int64) int64 {
	switch {
	case declared >= 0:
		return declared
	case s.ZeroBased:
		return 0
	}
	return 1
}

// Size returns the least size of an axis that holds its indices.
func (s Survey) Size(axis int, base int64) int64 {
	if axis >= len(s.Largest) {
		return 0
	}
	return max(0, s.Largest[axis]+1-base)
}
