// Package spill owns scratch storage: files that stay in memory while a budget
// lasts and go on on disk after that.
package spill

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// extentSize is the unit that lies in memory or on disk: one huge page.
	extentSize = 2 << 20
	// headSize is that of a file's first extent. Many files are small, and a huge
	// page for each would cost more time and budget than their content.
	headSize = 256 << 10
	// headCost allows for a head's lying on Go's heap, where it is garbage for a while.
	headCost = 2 * headSize
)

// extentAt returns the offsets of the extent that holds an offset.
func extentAt(off int64) blocks.Range {
	if off < headSize {
		return blocks.Range{To: headSize}
	}
	start := off - off%extentSize
	return blocks.Range{From: max(start, headSize), To: start + extentSize}
}

// Store makes scratch files that share one budget of memory.
type Store struct {
	dir     string
	free    atomic.Int64
	spilled atomic.Int64
	budget  int64
	yielded atomic.Int64
}

// NewStore returns a store that keeps up to budget bytes in memory and the
// rest in storage.ScratchDir(dir).
func NewStore(dir string, budget int64) *Store {
	s := &Store{dir: dir, budget: budget}
	s.free.Store(budget)
	return s
}

// YieldToReadAhead gives up the memory that reading from S3 takes, if the process does that.
func (s *Store) YieldToReadAhead() {
	granted := memory.GrantReadAhead(s.budget)
	s.free.Add(s.yielded.Swap(granted) - granted)
}

// Dir returns the folder that the store spills to.
func (s *Store) Dir() string { return storage.ScratchDir(s.dir) }

// Spilled returns the bytes that were written to disk.
func (s *Store) Spilled() int64 { return s.spilled.Load() }

// NewFile returns an empty file. It touches the disk only when it has to.
func (s *Store) NewFile() formats.ScratchFile {
	return &file{store: s, extents: map[int64]*extent{}}
}

type extent struct {
	buffer memory.Buffer[byte]
	data   []byte
	cost   int64
}

// newExtent returns nil if the budget is used up.
func (s *Store) newExtent(isHead bool) *extent {
	switch {
	case isHead && s.charge(headCost):
		return &extent{data: make([]byte, headSize), cost: headCost}
	case !isHead && s.charge(extentSize):
		e := &extent{cost: extentSize}
		e.data = e.buffer.Take(extentSize)
		return e
	}
	return nil
}

func (s *Store) charge(bytes int64) bool {
	if s.free.Add(-bytes) < 0 {
		s.free.Add(bytes)
		return false
	}
	return true
}

func (s *Store) freeExtent(e *extent) {
	e.buffer.Free()
	s.free.Add(e.cost)
}

type file struct {
	store *Store

	mu sync.RWMutex
	// extents holds those in memory, by their starts. Once there is a disk file,
	// all others lie in it at their own offsets.
	extents map[int64]*extent
	disk    *storage.Temp
	lent    []*extent
	// closed turns a use that comes too late into an error, where it would read zeros.
	closed atomic.Bool
}

func (f *file) lookup(off int64) (*extent, *storage.Temp) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.extents[extentAt(off).From], f.disk
}

// place returns the home of an extent that is about to be written.
func (f *file) place(off int64) (*extent, *storage.Temp, error) {
	if e, disk := f.lookup(off); e != nil || disk != nil {
		return e, disk, nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	start := extentAt(off).From
	if e := f.extents[start]; e != nil || f.disk != nil {
		return e, f.disk, nil
	}
	if e := f.store.newExtent(start == 0); e != nil {
		f.extents[start] = e
		return e, nil, nil
	}
	var err error
	f.disk, err = storage.NewTemp(f.store.dir)
	return nil, f.disk, err
}

// eachExtent calls visit on the share of p that falls in each extent.
func (f *file) eachExtent(p []byte, off int64, visit func(p []byte, off int64) error) (int, error) {
	if f.closed.Load() {
		return 0, os.ErrClosed
	}
	for done := 0; done < len(p); {
		n := min(len(p)-done, int(extentAt(off).To-off))
		if err := visit(p[done:done+n], off); err != nil {
			return done, err
		}
		done, off = done+n, off+int64(n)
	}
	return len(p), nil
}

func (f *file) WriteAt(p []byte, off int64) (int, error) {
	return f.eachExtent(p, off, func(p []byte, off int64) error {
		e, disk, err := f.place(off)
		switch {
		case e != nil:
			copy(e.data[off%extentSize:], p)
		case err == nil:
			f.store.spilled.Add(int64(len(p)))
			_, err = disk.WriteAt(p, off)
		}
		return f.explain(err)
	})
}

func (f *file) ReadAt(p []byte, off int64) (int, error) {
	return f.eachExtent(p, off, func(p []byte, off int64) (err error) {
		n := 0
		if e, disk := f.lookup(off); e != nil {
			n = copy(p, e.data[off%extentSize:])
		} else if disk != nil {
			if n, err = disk.ReadAt(p, off); errors.Is(err, io.EOF) {
				err = nil
			}
		}
		clear(p[n:])
		return f.explain(err)
	})
}

// View returns n bytes where they lie, if that is one stretch of memory, and else nil.
func (f *file) View(off int64, n int) []byte {
	if e, _ := f.lookup(off); e != nil && off+int64(n) <= extentAt(off).To {
		return e.data[off%extentSize:][:n]
	}
	return nil
}

// Lend returns memory from the budget, or nil if there is none. It is no part
// of the file's content, and is valid until Close.
func (f *file) Lend() []byte {
	e := f.store.newExtent(false)
	if e == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lent = append(f.lent, e)
	return e.data
}

func (f *file) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot use the scratch folder %s: %w; choose another, or allow more memory", storage.ScratchDir(f.store.dir), storage.Cause(err))
}

func (f *file) Close() error {
	f.closed.Store(true)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, e := range f.extents {
		f.store.freeExtent(e)
	}
	for _, e := range f.lent {
		f.store.freeExtent(e)
	}
	clear(f.extents)
	f.lent = nil
	disk := f.disk
	if f.disk = nil; disk != nil {
		return disk.Close()
	}
	return nil
}
