package columnar

import (
	"errors"
	"fmt"
	"io"
)

// windowSize keeps bytes in the level 2 cache between reading and decoding.
const windowSize = 256 << 10

// ErrShort says that stored values end before their declared count.
var ErrShort = errors.New("its data ends early")

// Stream hands out a known number of bytes, from memory or through a window.
type Stream struct {
	ready []byte
	// source has unread more bytes.
	source io.ReadCloser
	unread int64
	window Buffer
	// ahead is the least that the next fill reads. The first is short, for a look at the start.
	ahead int64
}

// NewStream returns an empty stream. Its owner must call Close.
func (m *Memory) NewStream() Stream { return Stream{window: m.NewBuffer()} }

// SetBytes starts over on bytes that are followed by Padding.
func (s *Stream) SetBytes(data []byte) {
	s.SetReader(nil, 0)
	s.ready = data
}

// SetReader starts over on a source of exactly size bytes, which the stream then owns.
func (s *Stream) SetReader(source io.ReadCloser, size int64) {
	if s.source != nil {
		_ = s.source.Close() // It was only read.
	}
	s.ready, s.source, s.unread, s.ahead = nil, source, size, 256
}

// Len returns the bytes that are left.
func (s *Stream) Len() int64 { return int64(len(s.ready)) + s.unread }

// Take returns the next n bytes, which are valid until the next call.
func (s *Stream) Take(n int64) ([]byte, error) {
	if n < 0 || n > int64(len(s.ready)) {
		if err := s.fill(n); err != nil {
			return nil, err
		}
	}
	taken := s.ready[:n]
	s.ready = s.ready[n:]
	return taken, nil
}

// Skip passes over n bytes.
func (s *Stream) Skip(n int64) (err error) {
	for ; n > windowSize && err == nil; n -= windowSize {
		_, err = s.Take(windowSize)
	}
	if err == nil {
		_, err = s.Take(n)
	}
	return err
}

func (s *Stream) fill(n int64) error {
	if n < 0 || n > s.Len() {
		return ErrShort
	}
	window, err := s.window.TakeKeeping(min(max(n, s.ahead), s.Len()), s.ready)
	if err != nil {
		return err
	}
	fresh := window[len(s.ready):]
	s.ready, s.unread, s.ahead = nil, s.unread-int64(len(fresh)), windowSize
	if _, err = io.ReadFull(s.source, fresh); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return ErrShort
	}
	if err == nil && s.unread == 0 {
		err = RequireEnd(s.source)
	}
	if err != nil {
		return fmt.Errorf("its data is damaged: %w", err)
	}
	s.ready = window
	return nil
}

// RequireEnd fails unless a source has no more bytes. A decompressor checks its sum only on the way there.
func RequireEnd(source io.Reader) error {
	switch _, err := io.CopyN(io.Discard, source, 1); {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return errors.New("it is longer than declared")
	default:
		return err
	}
}

// Close frees the stream.
func (s *Stream) Close() {
	s.SetReader(nil, 0)
	s.window.Free()
}
