package csv

import (
	"math"
	"slices"

	"github.com/mapmm/mapmm/formats"
)

// maxHeaderRows bounds header=, so that the sample reaches past the header.
const maxHeaderRows = 100

// top is how the rows of a sample divide into titles, a header and the body.
type top struct {
	// titles counts the rows above the header, and headers those of it.
	titles, headers int
	// shifted says that the header has no cell over the first column, as R writes it.
	shifted bool
}

// survey is the rows of a sample, with a first idea of the table's columns.
type survey struct {
	rows  []row
	sep   string
	width int
	// filled is the width without empty columns at the end.
	filled int
	votes  []vote
	// numeric counts the columns that have numbers.
	numeric int
}

func newSurvey(rows []row, sep string) survey {
	s := survey{rows: rows, sep: sep, width: usualWidth(rows)}
	var usual []row
	for _, w := range rows {
		if w.numbers > 0 && w.cells == s.width {
			usual, s.filled = append(usual, w), max(s.filled, w.filled)
		}
	}
	s.votes = countVotes(usual, s.width)
	for _, v := range s.votes {
		if v.numbers > 0 && v.numeric() {
			s.numeric++
		}
	}
	return s
}

// words counts the cells of w that are text over a numeric column.
func (s survey) words(w row) (n int) {
	for i, kind := range w.kinds[:min(len(w.kinds), len(s.votes))] {
		if kind.isText() && s.votes[i].numeric() {
			n++
		}
	}
	return n
}

// isData reports whether w is more than a line such as "Year,2024" above a table could be.
func (s survey) isData(w row) bool {
	return w.numbers > 0 && w.cells >= s.width && s.words(w) == 0 && w.texts+w.numbers >= min(3, s.filled)
}

// isLone reports whether w has only its first cell, in a table that has more.
func (s survey) isLone(w row) bool { return w.filled == 1 && s.filled > 1 }

// findTop finds the titles and the header, as far as the settings leave them open.
func (s survey) findTop(set settings) (t top, err error) {
	if set.skipLines != formats.Unknown {
		// The user has dealt with the titles.
		if set.headerRows == formats.Unknown && s.words(s.rows[0]) > 0 {
			return s.asHeader(0, set)
		}
	} else if at := s.likeliestHeader(set); at >= 0 && !s.isTitle(at) {
		return s.asHeader(at, set)
	} else if at >= 0 {
		for t.titles = at + 1; t.titles < len(s.rows)-1; t.titles++ {
			if w := s.rows[t.titles]; w.filled > 0 && (w.numbers > 0 || w.cells == s.width) {
				break
			}
		}
	}
	if t.titles == len(s.rows) || set.headerRows == 0 {
		return t, nil
	}
	if set.headerRows > 0 || s.hasEmptyCorner(t.titles) {
		return s.asHeader(t.titles, set)
	}
	return t, s.checkNumericHeader(t.titles)
}

// likeliestHeader returns the row above the data with the most words over numeric
// columns. That may be a title. If there is none, it returns -1.
func (s survey) likeliestHeader(set settings) int {
	best, most, pastNumbers := -1, 0, false
	for i, w := range s.rows {
		if s.isData(w) || w.numbers > 0 && w.kinds[0].isNumber() && s.words(w) == 0 {
			break
		}
		// Only a plain header shows that rows with numbers above it were no data.
		if pastNumbers && s.words(w) > 0 && 2*s.words(w) <= s.numeric {
			continue
		}
		pastNumbers = pastNumbers || w.numbers > 0 && w.cells == s.width
		score := 2 * s.words(w)
		if w.cells == s.width && score > 0 {
			score++
		} else if score == 0 && (w.texts == 0 || w.numbers > 0 && s.sep != spaces || w.cells == s.width) {
			continue
		}
		if set.headerRows == 0 && (w.cells == s.width && !s.isLone(w) || w.numbers > 0) {
			break
		}
		afterTitle := best >= 0 && (s.isLone(s.rows[best]) || s.rows[best].cells != s.width) && s.words(w) > 0
		if best < 0 || (w.numbers == 0 || afterTitle) && (score > most || score == most && (w.afterGap || afterTitle)) {
			best, most = i, score
		}
	}
	if set.headerRows > 1 && best > 0 {
		// Any row of such a header may be the fullest.
		for best > 0 && !s.rows[best].afterGap && s.rows[best-1].cells == s.width && !s.isLone(s.rows[best-1]) {
			best--
		}
	}
	return best
}

// isTitle reports whether a row of text is about the table, and does not name its columns.
func (s survey) isTitle(at int) bool {
	w := s.rows[at]
	if at+1 == len(s.rows) {
		return false
	}
	if s.isShifted(at) || s.isLone(w) && s.couldBeOneColumn(at) {
		return false
	}
	apart := s.rows[at+1].afterGap || s.rows[at+1].filled == 0
	return s.isLone(w) || s.sep == spaces && w.cells != s.width || w.cells < s.filled && apart
}

// isShifted reports whether a header lacks one cell, above what look like row names.
func (s survey) isShifted(at int) bool {
	body := s.rows[at+1:]
	if len(body) == 0 || s.rows[at].cells != s.filled-1 || body[0].afterGap {
		return false
	}
	return !s.votes[0].numeric() || body[0].quotedFirst || s.filled > 2 && countsUp(body)
}

// couldBeOneColumn reports whether the rows under one name are all like 1,5.
func (s survey) couldBeOneColumn(at int) bool {
	body := s.rows[at+1:]
	return s.sep == "," && s.width == 2 && s.rows[at].cells == 1 && !body[0].afterGap &&
		!slices.ContainsFunc(body, func(w row) bool { return w.decimals || w.texts > 0 || w.quotedFirst })
}

// countsUp reports whether the first column numbers the rows.
func countsUp(rows []row) bool {
	for i, w := range rows {
		if w.kinds[0] != wholeCell || w.lead != rows[0].lead+float64(i) {
			return false
		}
	}
	return rows[0].lead == 0 || rows[0].lead == 1
}

// hasEmptyCorner reports whether a row without words is a header all the same,
// such as pandas' ",0,1,2": it lacks the row label that all the others have.
func (s survey) hasEmptyCorner(at int) bool {
	w, body := s.rows[at], s.rows[at+1:]
	if len(body) == 0 || w.kinds[0] != emptyCell || w.filled == 0 {
		return false
	}
	return !s.votes[0].numeric() && !w.decimals && !slices.ContainsFunc(body, func(w row) bool { return w.kinds[0] == emptyCell && w.filled > 0 }) ||
		w.consecutive && w.numbers == w.filled-1 && countsUp(body)
}

func (s survey) asHeader(at int, set settings) (top, error) {
	w := s.rows[at]
	t := top{titles: at, headers: int(min(max(1, set.headerRows), int64(len(s.rows)-at))), shifted: s.isShifted(at)}
	full := slices.IndexFunc(s.rows[:at], func(above row) bool { return above.cells == s.width && above.numbers >= max(2, (s.numeric+1)/2) })
	switch {
	case full >= 0 && !w.afterGap:
		return t, faultAt(s.rows[full].start, "the header seems to have several rows, some of them with numbers: add header= with their count, or skip= with the number of lines above the data")
	case at+1 < len(s.rows) && s.couldBeOneColumn(at) && set.sep == "":
		return t, faultAt(w.start, "this line has one cell and the rows below have two: add decimal=comma if 1,5 is one number there, or skip=1 if this is a title")
	case w.cells < s.filled && !t.shifted:
		return t, faultAt(w.start, "this line has %d cells and the rows below have %d: if it is no header, add skip= with the number of lines to leave out", w.cells, s.filled)
	case set.headerRows == formats.Unknown && s.couldBeMistyped(w):
		column := 0
		for !w.kinds[column].isText() || !s.votes[column].numeric() {
			column++
		}
		return t, faultAt(w.start, "column %d has a word among numbers, in the first row: add header=true if that row names the columns, or correct the cell", column+1)
	}
	return t, nil
}

// couldBeMistyped reports whether a first row with words is more like data with a stray word than a header.
func (s survey) couldBeMistyped(w row) bool {
	countsColumns := w.consecutive && w.numbers >= 2
	return s.words(w) > 0 && w.numbers >= s.words(w) && !countsColumns && (w.decimals || w.kinds[0].isNumber())
}

// checkNumericHeader fails if the first row could as well be years or column numbers.
func (s survey) checkNumericHeader(at int) error {
	const rowsCompared, longRun = 5, 16
	w, body := s.rows[at], s.rows[at+1:]
	if w.numbers < 3 || !w.consecutive || len(body) == 0 {
		return nil
	}
	near := slices.ContainsFunc(body[:min(len(body), rowsCompared)], func(below row) bool {
		return below.numbers > 0 && math.Abs(below.mean-w.mean) <= 10*float64(w.numbers)
	})
	decimals := slices.ContainsFunc(body, func(below row) bool { return below.decimals })
	numbersColumns := w.lead == 0 && w.numbers >= longRun && !body[0].consecutive
	if near && !decimals && !numbersColumns {
		return nil
	}
	return faultAt(w.start, "the first row counts from %.0f to %.0f, unlike those below, so it may name the columns: add header=true if it does, or header=false",
		w.lead, w.lead+float64(w.numbers-1))
}
