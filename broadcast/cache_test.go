package broadcast_test

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/broadcast"
)

// store makes pieces of 10 bytes and counts them.
type store struct{ fetched, live atomic.Int64 }

type piece struct {
	store *store
	freed atomic.Bool
}

func (*piece) Bytes() int64 { return 10 }

func (p *piece) Free() {
	p.freed.Store(true)
	p.store.live.Add(-1)
}

func (s *store) fetch() (*piece, error) {
	s.fetched.Add(1)
	s.live.Add(1)
	return &piece{store: s}, nil
}

// sweep has several threads go through the keys several times.
func sweep(t *testing.T, cache *broadcast.Cache[int, *piece], s *store, threads, cycles, keys int) {
	var group sync.WaitGroup
	for range threads {
		group.Go(func() {
			for i := range cycles * keys {
				p, release, err := cache.Hold(i%keys, s.fetch)
				if assert.NoError(t, err) {
					assert.False(t, p.freed.Load())
					release()
				}
			}
		})
	}
	group.Wait()
}

func TestAPieceIsFetchedOnceForAllThreads(t *testing.T) {
	var s store
	cache := broadcast.NewCache[int, *piece](200)
	sweep(t, cache, &s, 8, 5, 20)
	assert.EqualValues(t, 20, s.fetched.Load())
	cache.Clear()
	assert.Zero(t, s.live.Load())
}

func TestSweepsOverALargerOperandStillHit(t *testing.T) {
	var s store
	cache := broadcast.NewCache[int, *piece](100)
	sweep(t, cache, &s, 1, 10, 20)
	assert.LessOrEqual(t, s.fetched.Load(), int64(20+9*11))
	sweep(t, cache, &s, 8, 50, 20)
	assert.EqualValues(t, 10, s.live.Load())
}

func TestAHeldPieceIsNotEvicted(t *testing.T) {
	var s store
	cache := broadcast.NewCache[int, *piece](0)
	held, release, err := cache.Hold(-1, s.fetch)
	require.NoError(t, err)
	sweep(t, cache, &s, 2, 1, 5)
	cache.Clear()
	assert.False(t, held.freed.Load())
	release()
	assert.True(t, held.freed.Load())
}

func TestAFailedFetchIsTriedAgain(t *testing.T) {
	var s store
	cache := broadcast.NewCache[int, *piece](100)
	failure := errors.New("unreachable")
	_, _, err := cache.Hold(0, func() (*piece, error) { return nil, failure })
	require.ErrorIs(t, err, failure)
	sweep(t, cache, &s, 1, 1, 1)
	assert.EqualValues(t, 1, s.fetched.Load())
}
