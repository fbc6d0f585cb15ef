package csv

import (
	"bytes"
	"slices"
)

const quoteAdvice = "if quotes are ordinary characters in this file, add quote=none"

// quotedCell reads a cell that starts with a quote, and may go on over many lines.
func (r *reader) quotedCell() (cell []byte, ok bool) {
	// As a rule the next quote closes the cell, which then needs no copy.
	ready := r.Ready()
	if n := 2 + bytes.IndexByte(ready[1:], '"'); n > 1 && n < min(len(ready), maxCell) && r.stops[ready[n]] && r.quoting == doubled && len(r.sep) == 1 {
		r.quoted = true
		r.Advance(n)
		r.endCell()
		return ready[1 : n-1], true
	}
	r.Advance(1)
	if !r.joinQuoted() || !r.Continue() {
		return r.fail("a quote opens here and is never closed; " + quoteAdvice)
	}
	inside := len(r.joined)
	for r.blanks[r.Ready()[0]] {
		r.join(r.Ready()[:1])
		if r.Advance(1); !r.Continue() {
			return r.fail("the file ends here")
		}
	}
	if ready := r.Ready(); r.stops[ready[0]] && r.atSeparator(ready) {
		r.quoted = true
		r.endCell()
		return r.joined[:inside], true
	}
	r.sawBackslash = r.sawBackslash || bytes.HasSuffix(r.joined[:inside], []byte(`\`))
	// A stray quote must not swallow the rows up to the next one.
	if bytes.ContainsAny(r.joined, "\r\n") {
		return r.fail("a quote opens here and closes on a later line, in the middle of a cell; " + quoteAdvice)
	}
	// As in `"Weird Al" Yankovic`, the quotes were part of the text.
	r.joined = slices.Insert(slices.Insert(r.joined, inside, '"'), 0, '"')
	r.joined = r.joined[:min(len(r.joined), maxCell+1)]
	return r.plainCell(), true
}

// joinQuoted joins the text up to the closing quote, and reports whether there is one.
func (r *reader) joinQuoted() bool {
	for r.Continue() {
		ready := r.Ready()
		n := bytes.IndexByte(ready, '"')
		if r.quoting == backslashed {
			n = bytes.IndexAny(ready, `"\`)
		}
		if n < 0 {
			r.join(ready)
			r.Advance(len(ready))
			continue
		}
		mark := ready[n]
		r.join(ready[:n])
		if r.Advance(n + 1); !r.Continue() {
			break
		}
		switch after := r.Ready()[:1]; {
		case after[0] == '"' || after[0] == mark:
			r.join(after)
			r.Advance(1)
		case mark == '"':
			return true
		default:
			r.join([]byte{mark})
		}
	}
	return false
}

func (r *reader) fail(message string) ([]byte, bool) {
	r.ended, r.fault = true, &fault{r.cellAt, message}
	return nil, false
}

// quotedWord reads a cell that starts with a quote, between spaces. There a quote
// counts only if it closes on its line, as word vectors have `"` among their words.
func (r *reader) quotedWord() []byte {
	ready := r.Ready()
	for n := 1; n+1 < len(ready) && !isLineEnd(ready[n]); n++ {
		if ready[n] != '"' {
			continue
		}
		if ready[n+1] == '"' {
			n++
		} else if r.stops[ready[n+1]] {
			r.Advance(n + 1)
			r.endCell()
			r.quoted = true
			return bytes.ReplaceAll(ready[1:n], []byte(`""`), []byte(`"`))
		}
	}
	return r.plainCell()
}
