package parquet

import (
	"bufio"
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
	tag, err := s.source.ReadByte()
	if err != nil {
		return err
	}
	length, back := int(tag>>2)+1, 0
	switch tag & 3 {
	case 0:
		if s.literal = length; length > 60 {
			s.literal, err = s.number(length - 60)
			s.literal++
		}
		return err
	case 1:
		back, err = s.number(1)
		length, back = int(tag>>2&7)+4, int(tag>>5)<<8|back
	case 2:
		back, err = s.number(2)
	case 3:
		back, err = s.number(4)
	}
	switch {
	case err != nil:
		return err
	case back > snappyHistory && back > end:
		return errors.New("a large Snappy page refers too far back to be streamed: allow more memory, or write smaller pages")
	case back <= 0 || back > end:
		return snappy.ErrCorrupt
	}
	// A copy may overlap its own output, and then repeats it.
	for from, to := end-back, end+length; len(s.window) < to; {
		s.window = append(s.window, s.window[from:min(len(s.window), from+to-len(s.window))]...)
	}
	return nil
}

func (s *snappyStream) number(size int) (n int, err error) {
	for i := 0; i < size && err == nil; i++ {
		var b byte
		b, err = s.source.ReadByte()
		n |= int(b) << (8 * i)
	}
	return n, err
}
