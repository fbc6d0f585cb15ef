package broadcast

import (
	"container/list"
	"sync"
)

// Piece is a part of an operand, ready for the kernel.
type Piece interface {
	// Bytes returns the memory that the piece holds.
	Bytes() int64
	// Free gives that memory back.
	Free()
}

// Cache holds pieces by key, within a budget. Pieces in use are never evicted,
// so callers must count the one that each of them holds beside the budget.
// It is safe for concurrent use.
type Cache[K comparable, P Piece] struct {
	mu      sync.Mutex
	budget  int64
	held    int64
	entries map[K]*entry[K, P]
	idle    list.List // Of entries that nobody uses, the most recently released first.
	// victim returns the idle entry that goes first.
	victim func(*list.List) *list.Element
}

type entry[K comparable, P Piece] struct {
	key   K
	ready sync.Once
	piece P
	err   error
	users int
	idle  *list.Element
}

// NewCache returns a cache that keeps up to budget bytes. It drops the most
// recently used pieces first. Tasks sweep the operand in cycles, so that piece is
// the one needed last; dropping the oldest would miss every time.
func NewCache[K comparable, P Piece](budget int64) *Cache[K, P] {
	return &Cache[K, P]{budget: budget, entries: map[K]*entry[K, P]{}, victim: (*list.List).Front}
}

// Hold returns the piece for key, which is valid until release is called. If
// the piece is not there, one caller fetches it and the others wait for that.
// A failed fetch is not remembered, and needs no release.
func (c *Cache[K, P]) Hold(key K, fetch func() (P, error)) (piece P, release func(), err error) {
	e := c.pin(key)
	e.ready.Do(func() {
		if e.piece, e.err = fetch(); e.err == nil {
			c.admit(e.piece)
		}
	})
	if e.err != nil {
		c.release(e)
		return piece, nil, e.err
	}
	return e.piece, func() { c.release(e) }, nil
}

func (c *Cache[K, P]) pin(key K) *entry[K, P] {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[key]
	if e == nil {
		e = &entry[K, P]{key: key}
		c.entries[key] = e
	}
	if e.idle != nil {
		c.idle.Remove(e.idle)
		e.idle = nil
	}
	e.users++
	return e
}

func (c *Cache[K, P]) admit(piece P) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held += piece.Bytes()
	c.evictTo(c.budget)
}

func (c *Cache[K, P]) release(e *entry[K, P]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch e.users--; {
	case e.users > 0:
	case e.err != nil:
		delete(c.entries, e.key)
	default:
		e.idle = c.idle.PushFront(e)
		c.evictTo(c.budget)
	}
}

func (c *Cache[K, P]) evictTo(budget int64) {
	for c.held > budget && c.idle.Len() > 0 {
		e := c.idle.Remove(c.victim(&c.idle)).(*entry[K, P])
		delete(c.entries, e.key)
		c.held -= e.piece.Bytes()
		e.piece.Free()
	}
}

// Clear frees every piece that is not in use.
func (c *Cache[K, P]) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictTo(-1)
}
