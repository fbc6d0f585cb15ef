package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/text"
)

const (
	// spaces is the separator that stands for any run of blanks.
	spaces = " "
	// maxCell is how much of a cell is kept. Only a skipped one may be longer.
	maxCell = 64 << 10
)

// quoting is how a quote is written inside a quoted cell.
type quoting int

const (
	doubled     quoting = iota // "", as RFC 4180 says.
	backslashed                // \" too, as Spark writes it.
	unquoted                   // Quotes are ordinary characters.
)

// dialect is what it takes to cut text into cells.
type dialect struct {
	sep     string
	quoting quoting
}

// fault is an error at an offset. Finding its line takes a pass over the file,
// which is not worth it for a fault that comes of a wrong guess.
type fault struct {
	at      int64
	message string
}

func (f *fault) Error() string { return f.message }

func faultAt(at int64, format string, args ...any) error {
	return &fault{at, fmt.Sprintf(format, args...)}
}

// locate gives a fault its file and line.
func locate(ctx context.Context, file *text.File, err error) error {
	if f, ok := errors.AsType[*fault](err); ok {
		return file.ErrorAt(ctx, f.at, f.message)
	}
	return err
}

// reader cuts the records that start in one span into cells. A record is a line,
// or several if a quoted cell holds line breaks.
type reader struct {
	text.Pieces
	dialect
	// stops are the bytes that may end a cell, and blanks those that pad it.
	stops, blanks [256]bool

	// ended says that the current record has no more cells, and endedAt where the last line ended.
	ended   bool
	endedAt int64
	// cellAt is where the last cell started, and quoted says how.
	cellAt int64
	quoted bool
	// sawBackslash says that some cell made sense only as backslashed.
	sawBackslash bool
	// joined holds a cell that does not lie in the text as it is.
	joined []byte
	fault  error

	quote, cr, lf seeker
}

// read starts a walk over span. The caller must call Close.
func (d dialect) read(ctx context.Context, file *text.File, span blocks.Range, maxLine int64) *reader {
	r := &reader{Pieces: file.Pieces(ctx, span, maxLine), dialect: d}
	r.blanks[' '], r.blanks['\t'] = true, d.sep[0] != '\t'
	r.stops['\r'], r.stops['\n'], r.stops['\t'] = true, true, d.sep == spaces
	r.stops[d.sep[0]] = true
	return r
}

// err returns what ended the walk early, if anything did.
func (r *reader) err() error { return cmp.Or(r.Err(), r.fault) }

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

// next returns the next cell of the record, without its padding and quotes. It
// is valid until the reader moves on.
func (r *reader) next() (cell []byte, ok bool) {
	if r.ended || !r.skipBlanks() {
		r.ended = true
		return nil, false
	}
	first := r.Ready()[0]
	r.cellAt, r.quoted, r.joined = r.Offset(), false, r.joined[:0]
	switch {
	case r.sep == spaces && isLineEnd(first):
		r.endLine()
		return nil, false
	case first != '"' || r.quoting == unquoted:
		return r.plainCell(), true
	case r.sep == spaces:
		return r.quotedWord(), true
	}
	return r.quotedCell()
}

// skipBlanks reports whether anything follows the blanks.
func (r *reader) skipBlanks() bool {
	for r.Continue() {
		if !r.blanks[r.Ready()[0]] {
			return true
		}
		r.Advance(1)
	}
	return false
}

// endLine moves past the line end that the reader is at.
func (r *reader) endLine() {
	if r.ended, r.endedAt = true, r.Offset(); bytes.HasPrefix(r.Ready(), []byte("\r\n")) {
		r.Advance(1)
	}
	r.Advance(1)
}

// join adds to the cell in r.joined, up to one byte more than maxCell.
func (r *reader) join(more []byte) {
	r.joined = append(r.joined, more[:min(len(more), maxCell+1-len(r.joined))]...)
}

// atSeparator reports whether text, which starts with one of the stops, ends a cell.
func (r *reader) atSeparator(text []byte) bool {
	return len(r.sep) == 1 || isLineEnd(text[0]) || bytes.HasPrefix(text, []byte(r.sep))
}

// plainCell returns r.joined and the text up to the next separator, and moves past that.
func (r *reader) plainCell() (cell []byte) {
	for r.Continue() {
		ready, n := r.Ready(), 0
		for n < len(ready) && (!r.stops[ready[n]] || !r.atSeparator(ready[n:])) {
			n++
		}
		r.Advance(n)
		if cell = ready[:min(n, maxCell+1)]; len(r.joined) > 0 || n == len(ready) {
			r.join(cell)
			cell = r.joined
		}
		if n < len(ready) {
			r.endCell()
			break
		}
	}
	for len(cell) > 0 && len(cell) <= maxCell && r.blanks[cell[len(cell)-1]] {
		cell = cell[:len(cell)-1]
	}
	return cell
}

// endCell moves past the separator or the line end that the reader is at.
func (r *reader) endCell() {
	if isLineEnd(r.Ready()[0]) {
		r.endLine()
	} else {
		r.Advance(len(r.sep))
	}
}
