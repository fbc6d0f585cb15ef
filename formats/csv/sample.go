package csv

import (
	"bytes"
	"context"
	"math"

	"github.com/mapmm/mapmm/internal/text"
)

const (
	// sampleRows is how many rows the layout is decided from.
	sampleRows = 1000
	// After enoughBytes and enoughRows, only a column that is in doubt prolongs the sample.
	enoughBytes, enoughRows = 128 << 10, 20
	// maxJudged is how many columns are told apart. Any further ones hold numbers.
	maxJudged = 1 << 16
)

// row is what the layout depends on in one record.
type row struct {
	start, end int64
	kinds      []cellKind
	// cells counts all, and filled those up to the last that is not empty.
	cells, filled  int
	texts, numbers int
	hash, afterGap bool
	quotedFirst    bool
	// numberBytes is the length of all numbers, and commaBytes of those with a comma.
	numberBytes, commaBytes int

	// lead is the first number, and mean the mean of all.
	lead, mean float64
	// consecutive says that the numbers count up by one, and decimals that some are not whole.
	consecutive, decimals bool
}

// sample is the first rows of a table. Comments and blank lines are left out.
type sample struct {
	rows []row
	// whole says that the file has no other rows.
	whole        bool
	sawBackslash bool
}

// takeSample reads at most so many rows. On an error it returns those before it.
func takeSample(ctx context.Context, file *text.File, d dialect, missingWords []string, most int) (s sample, err error) {
	r := d.read(ctx, file, file.Span(), text.MaxLine)
	defer r.Close()
	start, afterGap, lookAt := r.Offset(), false, int64(enoughBytes)
	for r.More() {
		kind := r.peek()
		if kind == blankLine || kind == commentLine {
			afterGap = afterGap || kind == blankLine
			r.skipLine()
			continue
		}
		next := r.describeRow(missingWords)
		if s.sawBackslash = r.sawBackslash; r.err() != nil {
			return s, r.err()
		}
		next.hash, next.afterGap, afterGap = kind == hashLine, afterGap, next.filled == 0
		if s.rows = append(s.rows, next); len(s.rows) == 1 {
			start = next.end
		}
		taken := next.end - start
		if len(s.rows) == most || len(s.rows) > 2 && taken > text.MaxHeader/4 {
			return s, nil
		}
		if taken > lookAt && len(s.rows) >= enoughRows {
			if lookAt = 2 * taken; most < sampleRows || !inDoubt(s.rows[len(s.rows)/2:]) {
				return s, nil
			}
		}
	}
	s.whole = true
	return s, r.err()
}

func (r *reader) describeRow(missingWords []string) row {
	w := row{start: r.Offset(), consecutive: true}
	for cell, ok := r.next(); ok; cell, ok = r.next() {
		if cell, w.cells = bytes.TrimSpace(cell), w.cells+1; len(cell) > 0 {
			w.filled = w.cells
		}
		if w.cells > maxJudged {
			continue
		}
		w.quotedFirst = w.quotedFirst || w.cells == 1 && r.quoted
		kind := classify(cell)
		if kind != emptyCell && isMissing(cell, missingWords) {
			kind = missingCell
		}
		switch w.kinds = append(w.kinds, kind); {
		case kind.isText():
			w.texts++
		case kind.isNumber():
			w.addNumber(cell, kind)
		}
	}
	w.end = r.Offset()
	return w
}

func (w *row) addNumber(cell []byte, kind cellKind) {
	// "1;" speaks for semicolons, and not for the spaces around it.
	if cell[len(cell)-1] != ';' {
		w.numberBytes += len(cell)
	}
	if kind != wholeCell && bytes.IndexByte(cell, ',') >= 0 {
		w.commaBytes += len(cell)
	}
	var v float64
	if kind == wholeCell {
		v, _ = text.ParseFloat(cell)
	} else if cell[len(cell)-1]-'0' <= 9 {
		w.decimals = true
	}
	if w.numbers == 0 {
		w.lead = v
	}
	w.consecutive = w.consecutive && kind == wholeCell && v == w.lead+float64(w.numbers)
	w.numbers++
	w.mean += (v - w.mean) / float64(w.numbers)
}

// vote is what the cells of one column are.
type vote struct {
	texts, numbers int
	seen           kindSet
}

func (v vote) numeric() bool { return v.texts <= v.numbers }

func countVotes(rows []row, width int) []vote {
	votes := make([]vote, min(width, maxJudged))
	for _, w := range rows {
		for i, kind := range w.kinds[:min(len(w.kinds), len(votes))] {
			votes[i].seen |= 1 << kind
			if kind.isText() {
				votes[i].texts++
			} else if kind.isNumber() {
				votes[i].numbers++
			}
		}
	}
	return votes
}

// inDoubt reports whether more rows could change what some column is taken for.
func inDoubt(rows []row) bool {
	for _, v := range countVotes(rows, usualWidth(rows)) {
		if (v.texts == 0) == (v.numbers == 0) || v.seen.has(commaOrGroup) {
			return true
		}
	}
	return false
}

// usualWidth returns the commonest count of cells, among the rows that have numbers if any do.
func usualWidth(rows []row) (width int) {
	counts, most := map[int]float64{}, 0.0
	for _, w := range rows {
		// Of two counts that are as common, the greater is less likely that of a title.
		counts[w.cells] += math.Min(float64(w.numbers), 1) + 1.0/(2*sampleRows)
		if n := counts[w.cells]; n > most || n == most && w.cells > width {
			width, most = w.cells, n
		}
	}
	return width
}
