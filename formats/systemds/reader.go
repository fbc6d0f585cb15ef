package systemds

import (
	"encoding/binary"
	"io"
	"sync"
)

// window keeps the bytes in the level 2 cache between reading and decoding.
type window [256 << 10]byte

var windows = sync.Pool{New: func() any { return new(window) }}

// reader takes numbers from a stream. After a failure it gives zeros, so that
// callers need to look at err only before they act on what they have read.
type reader struct {
	source io.Reader
	window *window
	unread []byte
	// at is the position of the first unread byte.
	at int64
	// ahead is how much the next read asks for. It grows, so that a look at the
	// start of a stream costs little.
	ahead int
	err   error
}

func newReader() *reader { return &reader{window: windows.Get().(*window)} }

func (r *reader) free() { windows.Put(r.window) }

func (r *reader) reset(source io.Reader, at int64) {
	*r = reader{source: source, window: r.window, at: at, ahead: 4 << 10}
}

// has reports whether n more bytes, which fit the window, can be read.
func (r *reader) has(n int) bool {
	if len(r.unread) >= n || r.err != nil {
		return r.err == nil
	}
	kept := copy(r.window[:], r.unread)
	got, err := io.ReadAtLeast(r.source, r.window[kept:max(n, r.ahead)], n-kept)
	r.unread, r.ahead = r.window[:kept+got], min(4*r.ahead, len(r.window))
	// Only the bare errors of ReadAtLeast mean that the stream has ended.
	if err != io.EOF && err != io.ErrUnexpectedEOF {
		r.err = err
	}
	return err == nil
}

var zeros [256]byte

// take returns the next n bytes, of which there are at most 256.
func (r *reader) take(n int) []byte {
	if len(r.unread) < n && !r.has(n) {
		r.fail(io.ErrUnexpectedEOF)
		return zeros[:n]
	}
	taken := r.unread[:n]
	r.unread, r.at = r.unread[n:], r.at+int64(n)
	return taken
}

// run returns from one to most items of the given size, or none after a failure.
func (r *reader) run(size int, most int64) []byte {
	if len(r.unread) < size && !r.has(size) {
		r.fail(io.ErrUnexpectedEOF)
		return nil
	}
	n := size * int(min(most, int64(len(r.unread)/size)))
	taken := r.unread[:n]
	r.unread, r.at = r.unread[n:], r.at+int64(n)
	return taken
}

// fail keeps the first error.
func (r *reader) fail(err error) {
	if r.unread = nil; r.err == nil {
		r.err = err
	}
}

func int32At(b []byte) int64 { return int64(int32(binary.BigEndian.Uint32(b))) }

func (r *reader) int32() int64 { return int32At(r.take(4)) }

func (r *reader) int64() int64 { return int64(binary.BigEndian.Uint64(r.take(8))) }

// length reads one of Hadoop's variable-length integers, or gives -1 if that is negative.
func (r *reader) length() (n int64) {
	first := int8(r.take(1)[0])
	if first >= 0 {
		return int64(first)
	}
	// From -113 to -120, it counts the bytes of a positive number.
	count := -112 - int(first)
	if count < 1 || count > 8 {
		return -1
	}
	for _, b := range r.take(count) {
		n = n<<8 | int64(b)
	}
	return max(n, -1)
}
