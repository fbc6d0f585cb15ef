package parquet

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"io"

	"github.com/klauspost/compress/snappy"
)

const (
	// snappyHistory is how far back a copy may reach. The format has no limit, but
	// its compressors work on 64 KiB at a time.
	snappyHistory = 256 << 10
	// snappyStep is the output that is decoded between two moves of the history.
	snappyStep = 512 << 10
	// longestCopy is the most output of one tag that is not a literal.
	longestCopy = 64
	longestTag  = 5
)

// snappyStream decodes one Snappy block in flat memory, which libraries do not.
// DuckDB and fastparquet write pages of 100 MB and more.
type snappyStream struct {
	source *bufio.Reader
	// window is the history, then from unread on the output that waits.
	window []byte
	unread int
	// literal is the bytes of the source that are output as they are.
	literal int
}

func newSnappyStream(r io.Reader) (io.ReadCloser, error) {
	s := &snappyStream{source: bufio.NewReaderSize(r, 32<<10), window: make([]byte, 0, snappyHistory+snappyStep+longestCopy)}
	_, err := binary.ReadUvarint(s.source) // The page's header has the size too.
	return io.NopCloser(s), err
}

func (s *snappyStream) Read(p []byte) (int, error) {
	if s.unread == len(s.window) {
		s.window = append(s.window[:0], s.window[max(0, len(s.window)-snappyHistory):]...)
		s.unread = len(s.window)
		var err error
		for err == nil && len(s.window) < snappyHistory+snappyStep {
			err = s.decode()
		}
		if err != nil && (!errors.Is(err, io.EOF) || s.unread == len(s.window)) {
			return 0, err
		}
	}
	n := copy(p, s.window[s.unread:])
	s.unread += n
	return n, nil
}

// decode appends the output of one tag, or some of a literal.
func (s *snappyStream) decode() error {
	end := len(s.window)
	if s.literal > 0 {
		n, err := s.source.Read(s.window[end:min(end+s.literal, cap(s.window))])
		s.window, s.literal = s.window[:end+n], s.literal-n
		return err
	}
	head, err := s.source.Peek(longestTag)
	tag, ok := parseTag(head)
	_, _ = s.source.Discard(int(tag.size)) // They are buffered.
	length, back := int(tag.length), int(tag.back)
	switch {
	case !ok:
		return cmp.Or(err, snappy.ErrCorrupt)
	case back == 0:
		s.literal = length
		return nil
	case back > snappyHistory && back > end:
		return errors.New("a large Snappy page refers too far back to be streamed: allow more memory, or write smaller pages")
	case back > end:
		return snappy.ErrCorrupt
	}
	// A copy may overlap its own output, and then repeats it.
	for from, to := end-back, end+length; len(s.window) < to; {
		s.window = append(s.window, s.window[from:min(len(s.window), from+to-len(s.window))]...)
	}
	return nil
}

// snappyTag is size bytes that stand for length bytes: a copy of those that start
// so far back or, if that is 0, a literal that follows.
type snappyTag struct{ size, length, back int64 }

// parseTag fails unless data starts with a whole and valid tag.
func parseTag(data []byte) (tag snappyTag, ok bool) {
	if len(data) == 0 {
		return tag, false
	}
	kind, upper := data[0]&3, int64(data[0]>>2)
	more := [...]int64{max(0, upper-59), 1, 2, 4}[kind]
	if more >= int64(len(data)) {
		return tag, false
	}
	var number int64
	for i, b := range data[1:][:more] {
		number |= int64(b) << (8 * i)
	}
	switch tag = (snappyTag{size: 1 + more, length: upper + 1}); {
	case kind == 1:
		tag.length, tag.back = upper&7+4, upper>>3<<8|number
	case kind > 1:
		tag.back = number
	case more > 0:
		tag.length = number + 1
	}
	return tag, kind == 0 || tag.back > 0
}
