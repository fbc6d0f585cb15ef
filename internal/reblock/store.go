package reblock

import (
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

const (
	// chunkBytes is the most memory that a store takes at a time.
	chunkBytes = 32 << 20
	// storeLanes is the most files of a store. A file on disk takes one write at a time.
	storeLanes = 16
)

// store gives out room for records: in memory while its allowance lasts, and
// then in scratch files. It is safe for concurrent use.
type store[I index] struct {
	scratch formats.Scratch

	mu        sync.Mutex
	allowance int64
	chunks    []memory.Buffer[record[I]]
	held      int64
	unused    []record[I]
	files     [storeLanes]formats.ScratchFile
	ends      [storeLanes]int64
	// spills says that there is a file.
	spills bool
}

// reserve returns room for n records, for a thread in the given lane.
func (s *store[I]) reserve(lane, n int) span[I] {
	s.mu.Lock()
	defer s.mu.Unlock()
	size := recordSize[I]()
	if need := int64(n) * size; n > len(s.unused) && need <= s.allowance-s.held {
		chunk := min(max(need, min(4*(s.held+need), chunkBytes)), s.allowance-s.held)
		s.chunks = append(s.chunks, memory.Buffer[record[I]]{})
		s.unused = s.chunks[len(s.chunks)-1].Take(int(chunk / size))
		s.held += chunk
	}
	if n <= len(s.unused) {
		room := s.unused[:n]
		s.unused = s.unused[n:]
		return span[I]{memory: room}
	}
	if s.files[lane] == nil {
		s.files[lane], s.spills = s.scratch.NewFile(), true
	}
	s.ends[lane] += int64(n)
	return span[I]{file: s.files[lane], start: s.ends[lane] - int64(n)}
}

// close frees all that was reserved. It may be called again.
func (s *store[I]) close() error {
	for i := range s.chunks {
		s.chunks[i].Free()
	}
	s.chunks, s.held, s.unused = nil, 0, nil
	// Freeing a file's pages takes a good part of the time that writing them did.
	var closing errgroup.Group
	for lane, file := range s.files {
		if s.files[lane] = nil; file != nil {
			closing.Go(file.Close)
		}
	}
	return closing.Wait()
}

// span is where some adjacent records lie: in memory, or from record start of a file on.
type span[I index] struct {
	memory []record[I]
	file   formats.ScratchFile
	start  int64
}

// from returns the span without its first n records.
func (s span[I]) from(n int64) span[I] {
	if s.file == nil {
		return span[I]{memory: s.memory[n:]}
	}
	return span[I]{file: s.file, start: s.start + n}
}

func (s span[I]) read(dst []record[I]) (err error) {
	if s.file == nil {
		copy(dst, s.memory)
	} else {
		_, err = s.file.ReadAt(memory.Bytes(dst), s.start*recordSize[I]())
	}
	return err
}

func (s span[I]) write(src []record[I]) (err error) {
	if s.file == nil {
		copy(s.memory, src)
	} else {
		_, err = s.file.WriteAt(memory.Bytes(src), s.start*recordSize[I]())
	}
	return err
}

// chain reads spans as if they were one.
type chain[I index] struct {
	spans  []span[I]
	starts []int64
	len    int64
}

// append adds a span of n records, n > 0.
func (c *chain[I]) append(s span[I], n int) {
	last := len(c.spans) - 1
	continues := last >= 0 && s.file != nil && s.file == c.spans[last].file &&
		s.start == c.spans[last].start+c.len-c.starts[last]
	if !continues {
		c.spans, c.starts = append(c.spans, s), append(c.starts, c.len)
	}
	c.len += int64(n)
}

// grow makes room for n more spans.
func (c *chain[I]) grow(n int) {
	c.spans, c.starts = slices.Grow(c.spans, n), slices.Grow(c.starts, n)
}

// view is read that returns the records where they lie, if that is one span of
// memory, and else in dst. They must not be changed.
func (c *chain[I]) view(at int64, dst []record[I]) ([]record[I], error) {
	next, _ := slices.BinarySearch(c.starts, at+1)
	end := c.len
	if next < len(c.starts) {
		end = c.starts[next]
	}
	if s := c.spans[next-1]; s.file == nil && at+int64(len(dst)) <= end {
		return s.memory[at-c.starts[next-1]:][:len(dst)], nil
	}
	return dst, c.read(at, dst)
}

// read fills dst with the records from position at on.
func (c *chain[I]) read(at int64, dst []record[I]) error {
	next, _ := slices.BinarySearch(c.starts, at+1)
	for ; len(dst) > 0; next++ {
		n := int64(len(dst))
		if next < len(c.starts) {
			n = min(n, c.starts[next]-at)
		}
		if err := c.spans[next-1].from(at - c.starts[next-1]).read(dst[:n]); err != nil {
			return err
		}
		at, dst = at+n, dst[n:]
	}
	return nil
}
