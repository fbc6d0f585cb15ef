package shard

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// Share is a Scanner of some of a matrix, which notes where its cells lie.
type Share struct {
	formats.Scanner
	splits []partition.Split
	// partial says that the source has other splits too.
	partial bool

	mu    sync.Mutex
	box   blocks.Box
	tally formats.Tally
}

// GroupSplits cuts a source of so many bytes into the splits of about so many shards.
func GroupSplits(ctx context.Context, src formats.Scanner, bytes, shards int64) ([][]partition.Split, error) {
	// A shard has several splits, so that a scan's runs are few but it can be cancelled soon.
	splits, err := src.Splits(ctx, min(max(bytes/shards/4, 256<<10), 32<<20))
	each := min(max(1, blocks.Range{To: int64(len(splits))}.Count(shards)), wire.MaxList/8)
	return slices.Collect(slices.Chunk(splits, int(each))), err
}

// LoadSplits holds some of a source's splits, and returns what their scan saw.
func LoadSplits(ctx context.Context, src formats.Source, splits []partition.Split, form Form, res reblock.Resources) (Held, formats.Tally, error) {
	scanner, err := reblock.AsScanner(src)
	if err != nil {
		return nil, formats.Tally{}, err
	}
	share := SomeSplits(scanner, splits)
	held, _, err := Load(ctx, share, form, res)
	if err != nil {
		return nil, formats.Tally{}, cmp.Or(src.Verify(), err)
	}
	return held, share.Tally(), nil
}

// SomeSplits returns the share that is some of a source's splits. Its shape is never settled.
func SomeSplits(src formats.Scanner, splits []partition.Split) *Share {
	return &Share{Scanner: src, splits: splits, partial: true}
}

// AllSplits returns the share that is one whole part of a matrix.
func AllSplits(part formats.Scanner, splits []partition.Split) *Share {
	return &Share{Scanner: part, splits: splits}
}

// Tally returns what the finished scan saw.
func (s *Share) Tally() formats.Tally { return s.tally }

// Splits implements formats.Scanner.
func (s *Share) Splits(context.Context, int64) ([]partition.Split, error) { return s.splits, nil }

// Scan implements formats.Scanner.
func (s *Share) Scan(ctx context.Context, split partition.Split, maxLine int64, yield func(formats.Batch) error) (formats.Tally, error) {
	return s.Scanner.Scan(ctx, split, maxLine, func(batch formats.Batch) error {
		if batch.Len() > 0 {
			s.include(boxOf(batch))
		}
		return yield(batch)
	})
}

func (s *Share) include(box blocks.Box) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.box = around(s.box, box)
}

// around returns the least box that holds two, of which the first may be empty.
func around(first, second blocks.Box) blocks.Box {
	if first.IsEmpty() {
		return second
	}
	span := func(a, b blocks.Range) blocks.Range {
		return blocks.Range{From: min(a.From, b.From), To: max(a.To, b.To)}
	}
	return blocks.Box{Rows: span(first.Rows, second.Rows), Cols: span(first.Cols, second.Cols)}
}

func boxOf(batch formats.Batch) blocks.Box {
	if tile, ok := batch.(formats.AnyTile); ok {
		return tile.Box()
	}
	cells := batch.(formats.Cells)
	top, bottom, left, right := cells[0].Row, cells[0].Row, cells[0].Col, cells[0].Col
	for i := range cells {
		row, col := cells[i].Row, cells[i].Col
		top, bottom, left, right = min(top, row), max(bottom, row), min(left, col), max(right, col)
	}
	return blocks.Box{Rows: blocks.Range{From: top, To: bottom + 1}, Cols: blocks.Range{From: left, To: right + 1}}
}

// Finish implements formats.Scanner.
func (s *Share) Finish(total formats.Tally) (formats.Info, error) {
	if s.tally = total; !s.partial {
		return s.Scanner.Finish(total)
	}
	info := s.Info()
	for _, size := range []*int64{&info.Rows, &info.Cols} {
		if *size == formats.Unknown {
			*size = blocks.MaxDimension
		}
	}
	return info, nil
}
