package broadcast

import (
	"container/list"
	"crypto/sha256"
	"errors"
	"io"
	"sync"

	"github.com/mapmm/mapmm/internal/memory"
)

// Shelf keeps travelling pieces from one job to the next, in memory.
type Shelf struct{ cache *Cache[Name, *shelved] }

type shelved struct {
	buffer memory.Buffer[byte]
	data   []byte
}

func (s *shelved) Bytes() int64 { return int64(len(s.data)) + 4<<10 }

func (s *shelved) Free() { s.buffer.Free() }

// NewShelf returns a shelf of up to budget bytes, which drops the oldest pieces first.
func NewShelf(budget int64) *Shelf {
	cache := NewCache[Name, *shelved](budget)
	cache.victim = (*list.List).Back
	return &Shelf{cache}
}

// Clear frees all pieces.
func (s *Shelf) Clear() { s.cache.Clear() }

var errAbsent = errors.New("the piece is not on the shelf")

// take copies a piece to dst, and reports whether it was there.
func (s *Shelf) take(name Name, dst []byte) bool {
	piece, release, err := s.cache.Hold(name, func() (*shelved, error) { return nil, errAbsent })
	if err == nil {
		copy(dst, piece.data)
		release()
	}
	return err == nil
}

func (s *Shelf) put(name Name, data []byte) {
	if _, release, err := s.cache.Hold(name, func() (*shelved, error) {
		piece := &shelved{}
		piece.buffer.Map(len(data))
		piece.data = piece.buffer.Take(len(data))
		copy(piece.data, data)
		return piece, nil
	}); err == nil {
		release()
	}
}

// Fetch has consume read a piece's bytes from another process.
type Fetch func(name Name, consume func(io.Reader) error) error

// Replica is the pieces that one job has brought to a worker, each of them once.
// It is safe for concurrent use.
type Replica struct {
	file                 File
	shelf                *Shelf
	fromHome, fromDriver Fetch

	mu     sync.Mutex
	pieces map[Name]*replicated
	end    int64
}

type replicated struct {
	// Two workers may each take the other for a piece's home. Serving a piece takes
	// only the second lock, which is never held while waiting for a worker.
	asking, storing sync.Mutex
	offset          int64
	stored          bool
}

// NewReplica returns a replica that keeps its pieces in file. Where a piece's home
// fails, for whatever reason, it asks the driver.
func NewReplica(file File, shelf *Shelf, fromHome, fromDriver Fetch) *Replica {
	return &Replica{file: file, shelf: shelf, fromHome: fromHome, fromDriver: fromDriver, pieces: map[Name]*replicated{}}
}

func (r *Replica) entry(name Name) *replicated {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pieces[name] == nil {
		r.pieces[name] = &replicated{offset: r.end}
		r.end += name.Size
	}
	return r.pieces[name]
}

// Serve returns a piece as its home does.
func (r *Replica) Serve(name Name) (io.Reader, error) {
	if name.Size < 1 || name.Size > PieceSize {
		return nil, errors.New("a piece's size is out of range")
	}
	p := r.entry(name)
	return io.NewSectionReader(r.file, p.offset, name.Size), r.store(name, p, nil)
}

// store puts a piece in the file, unless it is there. If data is nil, it gets it from the driver.
func (r *Replica) store(name Name, p *replicated, data []byte) (err error) {
	p.storing.Lock()
	defer p.storing.Unlock()
	if p.stored {
		return nil
	}
	if data == nil {
		var buf memory.Buffer[byte]
		defer buf.Free()
		data = buf.Take(int(name.Size))
		if err := r.obtain(name, data, r.fromDriver); err != nil {
			return err
		}
	}
	_, err = r.file.WriteAt(data, p.offset)
	p.stored = err == nil
	return err
}

// obtain fills data with a piece that is checked against its name.
func (r *Replica) obtain(name Name, data []byte, fetch Fetch) error {
	if r.shelf.take(name, data) {
		return nil
	}
	if err := fetch(name, func(from io.Reader) error {
		_, err := io.ReadFull(from, data)
		return err
	}); err != nil {
		return err
	}
	if sha256.Sum256(data) != name.Digest {
		return errors.New("a piece of the broadcast was damaged on its way")
	}
	r.shelf.put(name, data)
	return nil
}

// need returns where a piece lies in the file, once it is there.
func (r *Replica) need(name Name) (offset int64, err error) {
	p := r.entry(name)
	p.asking.Lock()
	defer p.asking.Unlock()
	p.storing.Lock()
	stored := p.stored
	p.storing.Unlock()
	if stored {
		return p.offset, nil
	}
	var buf memory.Buffer[byte]
	defer buf.Free()
	data := buf.Take(int(name.Size))
	if r.obtain(name, data, r.fromHome) != nil {
		data = nil
	}
	return p.offset, r.store(name, p, data)
}

// Open returns the bytes of a valid manifest. Each piece is fetched when it is first read.
func (r *Replica) Open(m Manifest) *io.SectionReader {
	return io.NewSectionReader(joined{r, m}, 0, m.Size)
}

type joined struct {
	*Replica
	manifest Manifest
}

func (j joined) ReadAt(p []byte, off int64) (done int, err error) {
	for done < len(p) {
		start, err := j.need(j.manifest.name(off / PieceSize))
		if err != nil {
			return done, err
		}
		n := min(len(p)-done, int(PieceSize-off%PieceSize))
		if _, err := j.file.ReadAt(p[done:done+n], start+off%PieceSize); err != nil {
			return done, err
		}
		done, off = done+n, off+int64(n)
	}
	return done, nil
}
