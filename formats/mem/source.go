// Package mem owns the sources and targets for matrices in memory.
//
// A source reads the caller's slices where they lie. They must not change while
// it is in use, and so must not be the target of the same product. Any dimension
// may be given as formats.Unknown, to have it inferred.
package mem

import (
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// source is what all sources in memory share.
type source struct {
	info formats.Info
	// spool is nil unless the source owns a copy.
	spool *spool
}

func newSource(rows, cols int64, t blocks.Type) source {
	return source{info: formats.Info{Name: "a matrix in memory", Format: "memory", Rows: rows, Cols: cols, Type: t}}
}

func (s source) Info() formats.Info { return s.info }

func (s source) Verify() error {
	if s.spool != nil && s.spool.closed.Load() {
		return fmt.Errorf("%s is closed", s.info.Name)
	}
	return nil
}

func (s source) Close() error {
	if s.spool == nil {
		return nil
	}
	s.spool.closed.Store(true)
	return s.spool.Close()
}

func checkShape(rows, cols int64) error {
	if min(rows, cols) < formats.Unknown || max(rows, cols) > blocks.MaxDimension {
		return fmt.Errorf("%d × %d is not a shape: a dimension is from 0 to 2^62, or formats.Unknown", rows, cols)
	}
	return nil
}
