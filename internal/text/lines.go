package text

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// windowSize keeps the text in the L2 cache between reading and parsing.
	windowSize = 256 << 10
	// firstRead is short, as many walks from the start look only at a few lines. Later ones grow.
	firstRead = 32 << 10
	// overshoot is read past the end of a split, to finish its last line.
	overshoot = 4 << 10
	// hugeLine is the length from which a line needs the hugeLineTurn.
	hugeLine = 1 << 20
)

type window struct {
	stretch stretch
	_       [vectorMargin]byte
	text    [windowSize + 1 + vectorMargin]byte
}

var windows = sync.Pool{New: func() any { return new(window) }}

// hugeLineTurn lets one scan at a time hold a huge line, so that the memory for
// the longest line is needed once, whatever the number of threads.
var hugeLineTurn = make(chan struct{}, 1)

// Lines walks over the lines that start in one span of a File:
//
//	for lines.More() {
//		use(lines.Line())
//		lines.Skip()
//	}
//	return lines.Err()
//
// Other scans may be waiting while a huge line is current, so callers skip a
// line before they do anything that can block.
type Lines struct {
	ctx     context.Context
	file    *File
	source  io.ReadCloser
	maxLine int64
	err     error

	// ready is whole lines, with padding after them. The first is the current
	// line, which starts at offset. Lines from end on belong to the next span.
	ready       []byte
	offset, end int64
	// length is that of the current line with its end, or 0 if not yet known.
	length int
	pace

	// pending is the bytes of the window that follow ready.
	window  *window
	pending []byte
	// readTo is the offset after the last byte read, and last is that byte.
	readTo int64
	last   byte
	// step is the most to read next, if that is more than firstRead.
	step int
	// unended says that the line end before eof is not in the file.
	eof, unended bool

	// long holds a line that is longer than the window.
	long    memory.Buffer[byte]
	hasTurn bool

	// inPieces says that such a line is made ready piece by piece instead, and
	// given is the bytes of it that were.
	inPieces bool
	given    int64
}

// Lines starts a walk over span, which is that of a split or of the whole
// text. A line longer than maxLine is an error. The caller must call Close.
func (f *File) Lines(ctx context.Context, span blocks.Range, maxLine int64) *Lines {
	l := &Lines{
		ctx: ctx, file: f, maxLine: max(1, min(maxLine, MaxLine)),
		offset: f.start, end: span.To, window: windows.Get().(*window), last: '\n',
	}
	midText := span.From > f.start
	switch {
	case f.streamed:
		l.end = math.MaxInt64
	case midText:
		// The line that holds the byte before the span is the last of an earlier one.
		l.offset, l.step = span.From-1, windowSize
	}
	l.readTo = l.offset
	if l.source, l.err = f.readFrom(l.offset); l.err == nil && midText {
		for done := false; !done && l.offset < l.end && l.err == nil; {
			var piece []byte
			piece, done = l.nextPiece()
			l.offset += int64(len(piece))
		}
	}
	return l
}

// More reports whether there is a current line. If not, see Err.
func (l *Lines) More() bool { return len(l.ready) > 0 || l.refill() }

// Line returns the current line without its end. It is valid until Skip.
func (l *Lines) Line() (line []byte) {
	line, l.length = CutLine(l.ready)
	return line
}

// Skip moves past the current line.
func (l *Lines) Skip() {
	if l.length == 0 {
		l.Line()
	}
	l.advance(l.length)
}

// Offset returns where the current line starts in the text.
func (l *Lines) Offset() int64 { return l.offset }

// Err returns what ended the walk early, if anything did.
func (l *Lines) Err() error { return l.err }

// Close gives the buffers back.
func (l *Lines) Close() {
	if l.source != nil {
		_ = l.source.Close()
	}
	l.freeLong()
	windows.Put(l.window)
	*l = Lines{}
}

// Errorf returns an error that names the file and the current line.
func (l *Lines) Errorf(format string, args ...any) error {
	return l.file.ErrorAt(l.ctx, l.offset, fmt.Sprintf(format, args...))
}

// Expected returns an error that says that the current line has found, a part
// of it or all, in place of something else.
func (l *Lines) Expected(what string, found []byte) error {
	hint := ""
	if _, length := CutLine(l.ready); l.unended && l.offset+int64(length) > l.readTo {
		hint = "; the file ends there, so it may be cut off"
	}
	return l.Errorf("expected %s, found %s%s", what, Quote(found), hint)
}

func (l *Lines) advance(n int) {
	l.ready, l.offset, l.length = l.ready[n:], l.offset+int64(n), 0
	if l.hasTurn && n > 0 {
		l.freeLong()
	}
}

// refill makes the next whole lines ready.
func (l *Lines) refill() bool {
	for l.err == nil && l.offset < l.end {
		n := l.wholeLines()
		switch {
		case n > 0:
			if ours := l.end - l.offset; ours < int64(n) {
				_, rest := CutLine(l.pending[ours-1 : n])
				n = int(ours) - 1 + rest
			}
			l.ready, l.pending, l.given = l.pending[:n], l.pending[n:], 0
			return true
		case l.eof:
			return false
		case len(l.pending) == l.capacity() && l.inPieces:
			l.err = l.givePiece()
			return l.err == nil
		case len(l.pending) == l.capacity():
			l.err = l.gatherLong()
			return l.err == nil
		}
		l.read()
	}
	return false
}

// capacity is how much of the window is used: no line that fits is too long.
func (l *Lines) capacity() int { return int(min(windowSize, l.maxLine+1)) }

// wholeLines returns how many pending bytes form whole lines. A CR at the very
// end does not count yet, as an LF may follow.
func (l *Lines) wholeLines() int {
	n := len(bytes.TrimSuffix(l.pending, []byte("\r")))
	for n >= 8 && lowBytes(binary.LittleEndian.Uint64(l.pending[n-8:])) == 0 {
		n -= 8
	}
	for n > 0 && !isLineEnd(l.pending[n-1]) {
		n--
	}
	return n
}

// read moves the pending bytes to the front of the window and adds to them. It
// gives a last line that has no end an LF.
func (l *Lines) read() {
	if l.err = l.ctx.Err(); l.err != nil {
		return
	}
	kept := copy(l.window.text[:], l.pending)
	wanted := int(min(int64(l.capacity()-kept), max(l.end-l.readTo, l.readTo-l.end, overshoot)))
	wanted = min(wanted, max(firstRead, l.step))
	l.step = min(l.step+wanted/2, windowSize)
	n, err := io.ReadFull(l.source, l.window.text[kept:kept+wanted])
	l.pending, l.readTo = l.window.text[:kept+n], l.readTo+int64(n)
	if n > 0 {
		l.last = l.pending[kept+n-1]
	}
	if l.eof = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); !l.eof {
		l.err = err
	} else if l.last != '\n' {
		l.pending, l.unended = append(l.pending, '\n'), l.last != '\r'
	}
}

// nextPiece takes the next bytes of a line that need not fit in the window, and
// reports whether they end it.
func (l *Lines) nextPiece() (piece []byte, done bool) {
	if len(l.pending) <= 1 && !l.eof {
		l.read()
	}
	line, n := CutLine(l.pending)
	done = l.eof || n > len(line) && (n < len(l.pending) || l.pending[n-1] == '\n')
	if !done {
		n = len(line)
	}
	piece, l.pending = l.pending[:n], l.pending[n:]
	return piece, done
}

// gatherLong makes ready one line that does not fit in the window.
func (l *Lines) gatherLong() error {
	var line []byte
	for done := false; !done; {
		var piece []byte
		if piece, done = l.nextPiece(); l.err != nil {
			return l.err
		}
		if int64(len(line)+len(bytes.TrimRight(piece, "\r\n"))) > l.maxLine {
			l.freeLong()
			return l.tooLong()
		}
		length := len(line) + len(piece)
		room := hugeLine
		if length+2*vectorMargin > hugeLine {
			if err := l.takeTurn(); err != nil {
				return err
			}
			// Only pages that are written take memory, and doubling would need more.
			room = int(l.maxLine) + len("\r\n") + 2*vectorMargin
		}
		line = l.long.Grow(room)[vectorMargin:][:length]
		copy(line[length-len(piece):], piece)
	}
	// An LF left by an earlier line must not seem to follow a final CR.
	l.ready = append(line, 0)[:len(line)]
	return nil
}

func (l *Lines) tooLong() error {
	return l.Errorf("the line is longer than the limit of %s", humanize.IBytes(uint64(l.maxLine)))
}

func (l *Lines) takeTurn() error {
	if !l.hasTurn {
		select {
		case hugeLineTurn <- struct{}{}:
			l.hasTurn = true
		case <-l.ctx.Done():
			return l.ctx.Err()
		}
	}
	return nil
}

func (l *Lines) freeLong() {
	l.ready = nil
	l.long.Free()
	if l.hasTurn {
		l.hasTurn = false
		<-hugeLineTurn
	}
}
