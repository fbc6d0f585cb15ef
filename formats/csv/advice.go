package csv

// nearTop reports whether the place of an error suggests that the rows start later.
func (s *scanner) nearTop() bool {
	const rows = 3
	return s.out.position() < rows*int64(s.y.values)
}

func (s *scanner) shortRow(cells int) error {
	advice := "add missing=nan or missing=0 to fill short rows"
	switch {
	case s.Unended():
		advice = "the file ends there, so it may be cut off"
	case s.nearTop():
		advice += ", or skip= with the number of lines above the table"
	}
	return faultAt(s.endedAt, "expected %d cells, separated by %s, found %d; %s", s.y.width, separatorName(s.sep), cells, advice)
}

func (s *scanner) adviceOn(cell []byte) string {
	const advice = "correct it, list it in na= if it marks a missing cell, or "
	switch kind := classify(cell); {
	case kind == commaCell, kind == commaOrGroup, kind == pointCell:
		return "the first rows spell numbers in another way, so add decimal=point or decimal=comma"
	case kind.isText() && s.nearTop():
		return advice + "say where the rows start with header= or skip="
	}
	return advice + "leave the column out with columns="
}
