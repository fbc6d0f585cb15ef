package spill

import (
	"errors"
	"runtime/debug"

	"github.com/mapmm/mapmm/internal/storage"
)

// SlabBytes is the unit of a Mapped file: two huge pages.
const SlabBytes = 2 * extentSize

// Mapped is a scratch file that is written once, and of which many small parts are
// read. It lies on disk, so the system's cache holds what the cap cannot. Mapping a
// slab costs about as much as twenty small reads.
type Mapped struct {
	file *file
}

// Borrow takes up to so many bytes out of the store's budget, until giveBack is called.
func (s *Store) Borrow(most int64) (bytes int64, giveBack func()) {
	for bytes+extentSize <= most && s.charge(extentSize) {
		bytes += extentSize
	}
	return bytes, func() { s.free.Add(bytes) }
}

// NewMapped returns an empty file.
func (s *Store) NewMapped() (*Mapped, error) {
	f := &file{store: s}
	var err error
	if f.disk, err = storage.NewTemp(s.dir); err != nil {
		return nil, f.explain(err)
	}
	return &Mapped{f}, nil
}

// Put writes slab i, all at once so that the system may cache them as huge pages.
func (m *Mapped) Put(i int64, data []byte) error {
	m.file.store.spilled.Add(SlabBytes)
	_, err := m.file.disk.WriteAt(data[:SlabBytes], i*SlabBytes)
	return m.file.explain(err)
}

var errUnreadable = errors.New("what was written there cannot be read")

// Look calls look with some slabs that were put, at most MostSlabs. They are resident only until it returns.
func (m *Mapped) Look(from, to int64, look func(data []byte)) (err error) {
	data, release, err := mapRange(m.file.disk.File, from*SlabBytes, int(to-from)*SlabBytes)
	if err != nil {
		return m.file.explain(err)
	}
	defer release()
	// A disk that fails shows as a fault at an address.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = m.file.explain(errUnreadable)
		default:
			panic(cause)
		}
	}()
	look(data)
	return nil
}

// Close removes the file.
func (m *Mapped) Close() error { return m.file.Close() }
