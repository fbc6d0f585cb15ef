package shard

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/normalize"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

// SortBytes is the memory in which a band is gathered.
const SortBytes = 8 << 20

// bands reads a sparse operand in bands of rows. Each is gathered into scratch,
// and scaled if there is a norm, when a task first needs it.
type bands[T blocks.Float] struct {
	ctx    context.Context
	layout Layout
	means  Means
	bands  []band[T]
	// direct, if it is set, takes the place of the shards.
	direct *reblock.Sparse[T]
}

type band[T blocks.Float] struct {
	mu      sync.Mutex
	entries *reblock.Sparse[T]
}

func newBands[T blocks.Float](ctx context.Context, l Layout, means Means, direct *reblock.Sparse[T]) Operand {
	fences := append([]int64{0}, l.Bands...)
	if l.Norm != "" && (l.Turned || l.Info.Vector) {
		l.Bands = nil // What is scaled together runs through all of them.
	}
	return newSparse(l, reblock.NewSparse[T](&bands[T]{ctx, l, means, make([]band[T], len(l.Bands)+1), direct}, l.Entries, fences))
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
		band.entries, err = b.load(b.rowsOf(i))
	}
	return band.entries, err
}

func (b *bands[T]) load(rows blocks.Range) (entries *reblock.Sparse[T], err error) {
	sorting := b.means.Sorting()
	sorting <- struct{}{}
	defer func() { <-sorting }()
	l, res := b.layout, reblock.Resources{Threads: 1, Memory: SortBytes, Scratch: b.means.Scratch}
	if b.direct != nil {
		entries = reblock.NewSparse[T](someRows[T]{b.direct, rows}, l.bandInfo().Entries, nil)
	} else {
		entries, _, err = reblock.LoadSparse[T](b.ctx, bandScanner{l, b.means, rows}, false, res)
	}
	if err != nil || l.Norm == "" {
		return entries, err
	}
	return normalize.Sparse(b.ctx, entries, l.Info, l.Norm, l.Turned, l.Turned, res)
}

// someRows is a reblock.SparseReader of a matrix without its other rows.
type someRows[T blocks.Float] struct {
	matrix *reblock.Sparse[T]
	rows   blocks.Range
}

func (s someRows[T]) Scan(box blocks.Box, buf *reblock.Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	box.Rows = box.Rows.Intersect(s.rows)
	return s.matrix.Scan(box, buf, yield)
}

func (someRows[T]) Close() error { return nil }

func (b *bands[T]) Close() (err error) {
	if b.direct != nil {
		err = b.direct.Close()
	}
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

func (s bandScanner) Info() formats.Info { return s.layout.bandInfo() }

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
		err = pull(ctx, box, func(r io.Reader) error { return blocks.ReadWires(r, box, take) })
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
