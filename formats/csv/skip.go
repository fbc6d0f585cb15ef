package csv

import (
	"bytes"

	"github.com/mapmm/mapmm/internal/text"
)

// indexFrom returns where the next b is in text, or else the length of that.
func indexFrom(text []byte, from int, b byte) int {
	if n := bytes.IndexByte(text[from:], b); n >= 0 {
		return from + n
	}
	return len(text)
}

// seeker finds one byte again and again, and looks at each part of the text once.
type seeker struct{ at int64 }

// find returns the index of the next b in what is ready, or else the length of that.
func (s *seeker) find(p text.Pieces, b byte) int {
	if s.at <= p.Offset() {
		s.at = p.Offset() + int64(indexFrom(p.Ready(), 0, b))
	}
	return int(s.at - p.Offset())
}

// lineLength returns how much of what is ready comes before a line end.
func (r *reader) lineLength() int { return min(r.lf.find(r.Pieces, '\n'), r.cr.find(r.Pieces, '\r')) }

// skipLine moves past the next line end, whatever comes before it.
func (r *reader) skipLine() {
	for r.Continue() {
		if r.Advance(r.lineLength()); len(r.Ready()) > 0 {
			r.endLine()
			return
		}
	}
}

// skipRecord moves past the rest of the record. It cuts cells only up to the last quote.
func (r *reader) skipRecord() {
	for !r.ended && r.Continue() {
		if n := r.lineLength(); n < r.quote.find(r.Pieces, '"') {
			r.Advance(n)
			r.endLine()
		} else {
			r.next()
		}
	}
}

// skipPlainRows moves past lines that plainly are one row each, and returns their count.
func (r *reader) skipPlainRows() (rows int64) {
	ready, at := r.Ready(), 0
	cr, quote := r.cr.find(r.Pieces, '\r'), r.quote.find(r.Pieces, '"')
	if r.fault != nil || r.lf.find(r.Pieces, '\n') > cr+1 {
		return 0
	}
	for ; at < len(ready) && (ready[at] > '#' || ready[at] == '"') && !r.stops[ready[at]]; rows++ {
		end := indexFrom(ready, at, '\n')
		if end == len(ready) || cr < end-1 {
			break
		}
		// Each quoted cell must close on the line.
		for quote < end && (quote == at || ready[quote-1] == r.sep[0]) && r.quoting == doubled && len(r.sep) == 1 {
			closing := indexFrom(ready[:end], quote+1, '"')
			if closing == end {
				break
			}
			quote = indexFrom(ready, closing+1, '"')
		}
		if quote < end {
			break
		}
		if at = end + 1; cr < at {
			cr = indexFrom(ready, at, '\r')
		}
	}
	r.Advance(at)
	return rows
}
