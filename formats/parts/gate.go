package parts

import (
	"context"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/mapmm/mapmm/internal/compress"
)

// Gate holds the decoders of all parts to the memory that one file's may take.
// Plain and gzip parts never wait at it.
type Gate struct{ room *semaphore.Weighted }

// NewGate returns a gate that nothing has passed.
func NewGate() Gate { return Gate{semaphore.NewWeighted(compress.MaxZstdWindow)} }

// Pass calls read once there is room to decode a file of the given weight.
func (g Gate) Pass(ctx context.Context, weight int64, read func() error) error {
	if weight > 0 {
		if err := g.room.Acquire(ctx, weight); err != nil {
			return err
		}
		defer g.room.Release(weight)
	}
	return read()
}

// Weight returns what a file needs of a Gate: what a scan's own memory does not cover.
func Weight(file io.ReaderAt) int64 {
	const covered = 1 << 20
	return max(0, compress.Footprint(file)-covered)
}
