package npz

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"

	"github.com/mapmm/mapmm/formats/internal/ndarray"
)

const (
	// chunksAhead is how far a stream may run ahead of its reader.
	chunksAhead = 4
	minChunk    = 8 << 10
)

// content is a member's bytes from start to end. It gives io.EOF only after as
// many as the directory declares, and only if they have the declared checksum.
type content struct {
	*member
	reader io.Reader
	left   int64
	sum    uint32
}

func (m *member) content() io.Reader {
	var r io.Reader = io.NewSectionReader(m.raw, 0, m.raw.Size())
	if !m.stored() {
		r = flate.NewReader(bufio.NewReaderSize(r, int(min(m.raw.Size(), 64<<10))))
	}
	return &content{member: m, reader: r, left: m.size()}
}

func (c *content) Read(p []byte) (int, error) {
	n, err := c.reader.Read(p)
	c.left -= int64(n)
	c.sum = crc32.Update(c.sum, crc32.IEEETable, p[:n])
	ended := errors.Is(err, io.EOF)
	switch {
	case c.left < 0, ended && c.left > 0:
		return 0, c.damaged(fmt.Errorf("it does not have the declared %d bytes", c.size()))
	case c.left == 0 && c.sum != c.entry.CRC32:
		return 0, c.damaged(errors.New("its checksum does not match"))
	case err != nil && !ended:
		return 0, c.damaged(err)
	}
	return n, err
}

// stream decodes a member on a goroutine of its own, ahead of one reader.
type stream struct {
	member *member
	full   chan []byte // Closed after the last chunk.
	empty  chan []byte
	err    error // Why full was closed.

	chunk []byte
	start int64 // The offset of chunk.
}

func startStream(m *member, chunkSize int64) *stream {
	s := &stream{member: m, full: make(chan []byte, chunksAhead), empty: make(chan []byte, chunksAhead)}
	for range chunksAhead {
		s.empty <- make([]byte, min(chunkSize, m.size()+1))
	}
	go func() {
		defer close(s.full)
		r := m.content()
		for chunk := range s.empty {
			n, err := io.ReadFull(r, chunk)
			// ReadFull's own errors are bare; those of content wrap their cause.
			if err == io.ErrUnexpectedEOF {
				err = io.EOF
			}
			s.full <- chunk[:n]
			if s.err = err; err != nil {
				return
			}
		}
	}()
	return s
}

// array returns the member's values, which must be read in ascending order.
func (s *stream) array() *ndarray.Array {
	a := s.member.Array
	a.File = s
	return &a
}

func (s *stream) advance() error {
	if s.chunk != nil {
		s.start += int64(len(s.chunk))
		s.empty <- s.chunk
	}
	var more bool
	if s.chunk, more = <-s.full; !more {
		return s.err
	}
	return nil
}

// ReadAt can skip forward, but not go back.
func (s *stream) ReadAt(p []byte, off int64) (n int, err error) {
	for n < len(p) && err == nil {
		if at := off + int64(n) - s.start; at < int64(len(s.chunk)) {
			n += copy(p[n:], s.chunk[at:])
		} else {
			err = s.advance()
		}
	}
	return n, err
}

// finish reads to the end, so that the checksum is checked.
func (s *stream) finish() error {
	for {
		if err := s.advance(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// stop ends the goroutine.
func (s *stream) stop() {
	close(s.empty)
	for range s.full { //nolint:revive // It only waits.
	}
}
