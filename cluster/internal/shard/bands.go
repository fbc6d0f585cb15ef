package shard

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// SortBytes is the memory in which a band is gathered.
const SortBytes = 8 << 20

// bands reads a sparse operand from its shards. Each band of rows is gathered
// into scratch when a task first needs it.
type bands[T blocks.Float] struct {
	ctx    context.Context
	layout Layout
	means  Means
	bands  []band[T]
}

type band[T blocks.Float] struct {
	mu      sync.Mutex
	entries *reblock.Sparse[T]
}

func newBands[T blocks.Float](ctx context.Context, l Layout, means Means) reblock.SparseReader[T] {
	return &bands[T]{ctx, l, means, make([]band[T], len(l.Bands)+1)}
}

func (b *bands[T]) rowsOf(i int) blocks.Range {
	rows, cuts := b.layout.Whole().Rows, b.layout.Bands
	if i > 0 {
		rows.From = cuts[i-1]
	}
	if i < len(cuts) {
		rows.To = cuts[i]
	}
	return rows
}

func (b *bands[T]) Scan(box blocks.Box, buf *reblock.Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	first, _ := slices.BinarySearch(b.layout.Bands, box.Rows.From+1)
	for i := first; i < len(b.bands) && b.rowsOf(i).From < box.Rows.To; i++ {
		entries, err := b.gather(i)
		if err != nil {
			return err
		}
		if err := entries.Scan(box, buf, yield); err != nil {
			return err
		}
	}
	return nil
}

func (b *bands[T]) gather(i int) (_ *reblock.Sparse[T], err error) {
	band := &b.bands[i]
	band.mu.Lock()
	defer band.mu.Unlock()
	if band.entries == nil {
		b.means.Sorting <- struct{}{}
		defer func() { <-b.means.Sorting }()
		res := reblock.Resources{Threads: 1, Memory: SortBytes, Scratch: b.means.Scratch}
		band.entries, _, err = reblock.LoadSparse[T](b.ctx, bandScanner{b.layout, b.means, b.rowsOf(i)}, false, res)
	}
	return band.entries, err
}

func (b *bands[T]) Close() (err error) {
	for i := range b.bands {
		if entries := b.bands[i].entries; entries != nil {
			err = cmp.Or(err, entries.Close())
		}
	}
	return err
}

// bandScanner is a formats.Scanner of some rows, with a split for each shard that has any.
type bandScanner struct {
	layout Layout
	means  Means
	rows   blocks.Range
}

func (s bandScanner) Info() formats.Info {
	whole := s.layout.Whole()
	return formats.Info{
		Name: s.layout.Info.Name, Rows: whole.Rows.To, Cols: whole.Cols.To, Sparse: true,
		Entries: s.layout.Entries / int64(len(s.layout.Bands)+1),
	}
}

func (bandScanner) Verify() error { return nil }

func (bandScanner) Close() error { return nil }

func (s bandScanner) Finish(formats.Tally) (formats.Info, error) { return s.Info(), nil }

func (s bandScanner) Splits(context.Context, int64) (splits []partition.Split, _ error) {
	for i, place := range s.layout.Places {
		if rows := place.Box.Rows.Intersect(s.rows); rows.Len() > 0 {
			splits = append(splits, partition.Split{Span: rows, First: int64(i)})
		}
	}
	return splits, nil
}

func (s bandScanner) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	const batch = 1 << 11
	place := s.layout.Places[split.First]
	box, cells := place.own(blocks.Box{Rows: split.Span, Cols: place.Box.Cols}), make(formats.Cells, 0, batch)
	take := func(entries *blocks.Sparse[float64]) error {
		for cell := range entries.Cells() {
			cell.Row, cell.Col = cell.Row+place.Down, cell.Col+place.Right
			if cells = append(cells, cell); len(cells) == batch {
				if err := yield(cells); err != nil {
					return err
				}
				cells = cells[:0]
			}
		}
		return nil
	}
	var err error
	switch held, pull := s.means.Locate(place.Shard); held := held.(type) {
	case nil:
		err = pull(ctx, box, func(r io.Reader) error { return readBlocks(r, box, take) })
	case *sparse:
		err = held.scan(ctx, box, take)
	default:
		err = errOutside
	}
	if err != nil {
		return formats.Tally{}, err
	}
	return formats.Tally{}, yield(cells)
}

func readBlocks(r io.Reader, box blocks.Box, take func(*blocks.Sparse[float64]) error) error {
	var entries blocks.Sparse[float64]
	for r := bufio.NewReaderSize(r, 64<<10); ; {
		err := entries.ReadWire(r, box)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = take(&entries)
		}
		if err != nil {
			return err
		}
	}
}
