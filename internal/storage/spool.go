package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"sync"
)

// Spool keeps copies of streams, so that they can be read at any offset. All of
// them share one scratch file, which is made on first use. It is safe for
// concurrent use.
type Spool struct {
	dir string

	mu     sync.Mutex
	temp   *Temp
	end    int64
	closed bool
}

// NewSpool returns an empty spool in ScratchDir(dir).
func NewSpool(dir string) *Spool { return &Spool{dir: dir} }

type chunk [1 << 20]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// Copy reads r to its end, and returns an input that gives those bytes in the
// name of origin. It is valid until the spool is closed. Errors of r pass unchanged.
func (s *Spool) Copy(ctx context.Context, origin *Input, r io.Reader) (*Input, error) {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	c := &spooled{}
	for ended := false; !ended; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		n, err := io.ReadFull(r, buffer[:])
		if ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !ended {
			return nil, err
		}
		if err := s.add(c, buffer[:n]); err != nil {
			return nil, fmt.Errorf("%w; choose another scratch folder", Describe("keep a copy of "+origin.Name()+" in", ScratchDir(s.dir), err))
		}
	}
	return &Input{files: origin.files, path: origin.path, data: c, size: c.size, opened: origin.opened, stat: origin.stat}, nil
}

// Lookalike returns an input that gives content under another path, among the same files.
func (in *Input) Lookalike(path string, content []byte) *Input {
	return &Input{files: in.files, path: path, data: bytes.NewReader(content), size: int64(len(content)), opened: in.opened, stat: in.stat}
}

func (s *Spool) add(c *spooled, p []byte) error {
	temp, at, err := s.reserve(int64(len(p)))
	if err != nil {
		return err
	}
	if last := len(c.extents) - 1; last < 0 || c.extents[last].at+c.size-c.extents[last].from != at {
		c.extents = append(c.extents, extent{from: c.size, at: at})
	}
	c.temp, c.size = temp, c.size+int64(len(p))
	_, err = temp.WriteAt(p, at)
	return err
}

func (s *Spool) reserve(size int64) (temp *Temp, at int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, 0, os.ErrClosed
	}
	if s.temp == nil {
		s.temp, err = NewTemp(s.dir)
	}
	s.end += size
	return s.temp, s.end - size, err
}

// Close removes all copies.
func (s *Spool) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	temp := s.temp
	if s.temp, s.closed = nil, true; temp != nil {
		return temp.Close()
	}
	return nil
}

// spooled is one copy. It lies in several extents if others were made at the same time.
type spooled struct {
	temp    *Temp
	extents []extent
	size    int64
}

// extent says where in the scratch file a copy's bytes lie, from some offset on.
type extent struct{ from, at int64 }

// ReadAt reads bytes that lie within the copy.
func (c *spooled) ReadAt(p []byte, off int64) (done int, err error) {
	if off < 0 {
		return 0, os.ErrInvalid
	}
	for done < len(p) && err == nil {
		next := sort.Search(len(c.extents), func(i int) bool { return c.extents[i].from > off })
		n := len(p) - done
		if next < len(c.extents) {
			n = int(min(int64(n), c.extents[next].from-off))
		}
		e := c.extents[next-1]
		n, err = c.temp.ReadAt(p[done:done+n], e.at+off-e.from)
		done, off = done+n, off+int64(n)
	}
	return done, err
}
