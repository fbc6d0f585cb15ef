package systemds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
)

// locate returns the cells that a block covers, if it fits the grid and the shape.
func (s *source) locate(at place, rows, cols int64, kind layout) (blocks.Box, error) {
	down, fitsDown := s.extent(at.row, rows, s.info.Rows, s.exact.row, kind)
	across, fitsAcross := s.extent(at.col, cols, s.info.Cols, s.exact.col, kind)
	if fitsDown && fitsAcross {
		return blocks.Box{Rows: down, Cols: across}, nil
	}
	shape := "the matrix"
	if !s.info.InferredRows && !s.info.InferredCols {
		shape = fmt.Sprintf("a matrix of %d x %d", s.info.Rows, s.info.Cols)
	}
	return blocks.Box{}, fmt.Errorf("block (%d, %d) is %d x %d, which does not fit %s in blocks of %d", at.row+1, at.col+1, rows, cols, shape, s.side)
}

// extent is locate along one dimension, whose size may be unknown.
func (s *source) extent(index, length, size, exact int64, kind layout) (_ blocks.Range, fits bool) {
	if size == formats.Unknown {
		size = blocks.MaxDimension
	}
	if index < 0 || index > size/s.side || length < 0 {
		return blocks.Range{}, false
	}
	from := index * s.side
	full := min(s.side, size-from)
	// The one empty block of a matrix of zeros has whatever size its writer chose.
	if kind == empty {
		return blocks.Range{From: from, To: from + min(length, full)}, full > 0 || index == 0
	}
	return blocks.Range{From: from, To: from + length}, length == full || length < full && exact == formats.Unknown
}

// sample is what the start of a block says.
type sample struct {
	at         place
	rows, cols int64
}

var errEnough = errors.New("enough blocks were seen")

// firstBlocks returns the first block and, if there is one, the first in another place.
func (s *source) firstBlocks() (seen []sample, _ error) {
	// The first block is read only to get past it, so it goes in a grid that any block fits.
	loose := *s
	loose.side, loose.exact, loose.info.Rows, loose.info.Cols = math.MaxInt32, place{formats.Unknown, formats.Unknown}, formats.Unknown, formats.Unknown
	d := decoder{source: &loose, yield: func(formats.Batch) error { return nil }, batch: batches.Get().(*batch)}
	defer batches.Put(d.batch)
	err := s.records(context.Background(), blocks.Range{From: s.start, To: s.Size()}, func(at place, value *reader) error {
		if value.has(blockHeaderSize) && (len(seen) == 0 || at != seen[0].at) {
			if seen = append(seen, sample{at, int32At(value.unread), int32At(value.unread[4:])}); len(seen) == 2 {
				return errEnough
			}
		}
		return d.block(place{}, value)
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return seen, s.located(err)
}

// settleSide takes the block size that was declared, if any, or else finds it.
func (s *source) settleSide(declared int64) error {
	// With the whole shape to go by, a wrong size cannot get past locate.
	if s.side = declared; declared == 0 || s.exact.row == formats.Unknown || s.exact.col == formats.Unknown {
		seen, err := s.firstBlocks()
		if err != nil {
			return err
		}
		shown := sideOf(seen)
		switch s.side = cmp.Or(declared, shown); {
		case shown != 0 && shown != s.side:
			return fmt.Errorf("%s has blocks of %d, and not of %d", s.Name(), shown, declared)
		case s.side != 0:
		case len(seen) == 0 && (s.info.InferredRows || s.info.InferredCols):
			return fmt.Errorf("%s has no blocks and no metadata; if it is a matrix of zeros, give rows= and cols=", s.Name())
		case len(seen) == 0 || len(seen) == 1 && seen[0].at == place{}:
			s.side, s.exact = math.MaxInt32, place{formats.Unknown, formats.Unknown}
			return nil
		default:
			return fmt.Errorf("%s has no metadata, and too few blocks to show their size; give it with block=", s.Name())
		}
	}
	s.info.Notes = append(s.info.Notes, fmt.Sprintf("blocks of %d", s.side))
	return nil
}

// sideOf returns the block size that two blocks show, or 0. Only the last block
// along a dimension may be short.
func sideOf(seen []sample) int64 {
	if len(seen) < 2 {
		return 0
	}
	switch a, b := seen[0], seen[1]; {
	case a.at.row < b.at.row:
		return max(0, a.rows)
	case a.at.row > b.at.row:
		return max(0, b.rows)
	case a.at.col < b.at.col:
		return max(0, a.cols)
	default:
		return max(0, b.cols)
	}
}
