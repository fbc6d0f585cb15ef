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
