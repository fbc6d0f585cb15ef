package text

import (
	"bytes"
	"context"

	"github.com/mapmm/mapmm/blocks"
)

// Pieces walks over the lines that start in one span of a File, for callers
// that go cell by cell. It never holds a long line whole, so its memory is
// fixed. The last line always gets an end, and a CRLF is never divided.
type Pieces struct{ lines *Lines }

// Pieces is Lines for a walk in pieces. The caller must call Close.
func (f *File) Pieces(ctx context.Context, span blocks.Range, maxLine int64) Pieces {
	lines := f.Lines(ctx, span, maxLine)
	lines.inPieces = true
	return Pieces{lines}
}

// More reports, at the start of a line, whether that is in the span. If not, see Err.
func (p Pieces) More() bool { return p.lines.More() }

// Continue is More for text that belongs to what came before, even past the span.
func (p Pieces) Continue() bool { return len(p.lines.ready) > 0 || p.lines.refillPastEnd() }

func (l *Lines) refillPastEnd() bool {
	l.end = max(l.end, l.offset+1)
	return l.refill()
}

// Ready returns the text at Offset: whole lines, or else a piece of one that is
// longer than 256 KiB. It stays valid until it is used up and more is asked for.
func (p Pieces) Ready() []byte { return p.lines.ready }

// Advance moves past n bytes of Ready.
func (p Pieces) Advance(n int) {
	p.lines.ready, p.lines.offset = p.lines.ready[n:], p.lines.offset+int64(n)
}

// Offset returns the current place in the text.
func (p Pieces) Offset() int64 { return p.lines.offset }

// Unended reports whether the walk has used up a text that stops mid-line.
func (p Pieces) Unended() bool { return p.lines.unended && p.lines.offset > p.lines.readTo }

// Err returns what ended the walk early, if anything did.
func (p Pieces) Err() error { return p.lines.err }

// Close gives the buffers back.
func (p Pieces) Close() { p.lines.Close() }

// givePiece makes ready a full window that holds no line end, but perhaps a last CR.
func (l *Lines) givePiece() error {
	n := len(bytes.TrimSuffix(l.pending, []byte("\r")))
	if l.given += int64(n); l.given > l.maxLine {
		return l.tooLong()
	}
	l.ready, l.pending = l.pending[:n], l.pending[n:]
	return nil
}

// RowShape says which cells Numbers takes.
type RowShape struct {
	// Separator is a space for any run of blanks. Point is the decimal mark.
	Separator, Point byte
	// Width is the number of cells on a line. Empty ones may follow them.
	Width int
}

// Numbers parses cells into dst, from that in column col on and across lines.
// It stops before the first that is not an ordinary number, and returns the
// count and the column that is next.
func (p Pieces) Numbers(dst []float64, shape *RowShape, col int) (n, next int) {
	start, size := cursorAt(p.lines.ready), len(p.lines.ready)
	if size == 0 {
		return 0, col
	}
	cell, left := start, shape.Width-col
	for ; n < len(dst); n++ {
		v, c, ok := cell.decimalWith(shape.Point)
		if left > 1 && ok && c.byte() == shape.Separator {
			c = c.skip(1)
		} else if v, c, ok = shape.finish(cell, v, c, ok, left == 1); !ok {
			break
		}
		// What lies past the ready text is another span's, or incomplete.
		if c.since(start) > size {
			break
		}
		if left--; left == 0 {
			left = shape.Width
		}
		dst[n], cell = v, c
	}
	p.Advance(cell.since(start))
	return n, shape.Width - left
}

// finish moves past a cell that is padded, quoted or last in its line. It is
// given what decimalWith made of the cell's start.
func (s *RowShape) finish(cell cursor, v float64, c cursor, ok, last bool) (float64, cursor, bool) {
	if !ok {
		for cell.byte() == ' ' || cell.byte() == '\t' && s.Separator == ' ' {
			cell = cell.skip(1)
		}
		if cell.byte() != '"' {
			v, c, ok = cell.decimalWith(s.Point)
		} else if v, c, ok = cell.skip(1).decimalWith(s.Point); ok {
			ok, c = c.byte() == '"', c.skip(1)
		}
		if !ok {
			return 0, c, false
		}
	}
	if last {
		for c.byte() == s.Separator {
			c = c.skip(1)
		}
		c, ok = c.endLine()
		return v, c, ok
	}
	if s.Separator == ' ' {
		return v, c.skip(1), isBlank(c.byte())
	}
	for c.byte() == ' ' {
		c = c.skip(1)
	}
	return v, c.skip(1), c.byte() == s.Separator
}
