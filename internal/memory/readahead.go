package memory

import "sync/atomic"

const leastReadAhead, mostReadAhead = 4 << 20, 512 << 20

// Objects are opened before a job knows its cap, and share their buffers, so this belongs to the process.
var (
	readAheadWanted  atomic.Bool
	readAheadGranted atomic.Int64
)

// WantReadAhead says that the process reads objects over a network.
func WantReadAhead() { readAheadWanted.Store(true) }

// GrantReadAhead gives up to half of a share to such reading, if there is any, and returns how much.
func GrantReadAhead(share int64) int64 {
	if !readAheadWanted.Load() {
		return 0
	}
	readAheadGranted.Store(min(share/2, mostReadAhead))
	return ReadAhead()
}

// ReadAhead returns the memory for objects that are on their way.
func ReadAhead() int64 { return max(leastReadAhead, readAheadGranted.Load()) }
