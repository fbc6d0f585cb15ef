package mapmm_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// bandedSource yields a matrix in tiles that may end anywhere in a row or a column.
type bandedSource[T blocks.Float] struct {
	cells           blocks.Dense[T]
	colMajor        bool
	band, tileCells int64
	// ended may replace the end of each scan, and finished is the error of Finish.
	ended    func(rows blocks.Range, yield func(formats.Batch) error) error
	finished error

	// spooled says that the splits were asked for.
	spooled atomic.Bool
}

func (s *bandedSource[T]) Info() formats.Info {
	return formats.Info{Name: "a", Rows: int64(s.cells.Rows), Cols: int64(s.cells.Cols), Type: blocks.TypeOf[T](), ColMajor: s.colMajor}
}

func (s *bandedSource[T]) Verify() error { return nil }

func (s *bandedSource[T]) Close() error { return nil }

func (s *bandedSource[T]) Splits(context.Context, int64) ([]partition.Split, error) {
	s.spooled.Store(true)
	return partition.Splits(blocks.Range{To: int64(s.cells.Rows)}, s.band), nil
}

func (s *bandedSource[T]) Bands(context.Context, int64) (bands []partition.Split, _ int64, _ error) {
	for rows := range (blocks.Range{To: int64(s.cells.Rows)}).Steps(s.band) {
		// A part of a folder may have no rows.
		bands = append(bands, partition.Split{Span: blocks.Range{From: rows.From, To: rows.From}, First: rows.From}, partition.Split{Span: rows, First: rows.From})
	}
	return bands, int64(s.cells.Rows), nil
}

func (s *bandedSource[T]) Scan(_ context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (_ formats.Tally, err error) {
	turn := func(box blocks.Box) blocks.Box {
		if s.colMajor {
			return box.T()
		}
		return box
	}
	for box := range turn(blocks.Box{Rows: split.Span, Cols: blocks.Range{To: int64(s.cells.Cols)}}).Stretches(s.tileCells).Tiles() {
		box = turn(box)
		if err := yield(formats.TileOf[T]{Row: box.Rows.From, Col: box.Cols.From, Values: s.cells.Slice(box)}); err != nil {
			return formats.Tally{}, fmt.Errorf("reworded: %w", err)
		}
	}
	if s.ended != nil && split.Span.Len() > 0 {
		err = s.ended(split.Span, yield)
	}
	return formats.Tally{Records: split.Span.Len()}, err
}

func (s *bandedSource[T]) Finish(total formats.Tally) (formats.Info, error) {
	info := s.Info()
	info.Notes = []string{fmt.Sprint(total.Records, " rows")}
	return info, s.finished
}

func TestBandsGiveTheSameBitsWithNoSpool(t *testing.T) {
	t.Run("float64", testBands[float64, float64])
	t.Run("float32", testBands[float32, float32])
	t.Run("widened", testBands[float32, float64])
	t.Run("narrowed", testBands[float64, float32])
}

func testBands[Stored, T blocks.Float](t *testing.T) {
	t.Parallel()
	seeds := 60
	if testing.Short() {
		seeds = 20
	}
	direct := 0
	for seed := range uint64(seeds) {
		rng := rand.New(rand.NewPCG(seed, 7))
		m, k, n := pick(rng, 1, 50, 700, 2500), pick(rng, 1, 40, 300), pick(rng, 1, 1, 9, 70)
		if seed%10 == 0 {
			m, k = 600, 2300 // A band is read in several slabs.
		}
		a, b := randomMatrix[Stored](rng, m, k, 1), randomMatrix[T](rng, k, n, 1)
		a.turned, b.turned = rng.IntN(3) == 0, false
		source := &bandedSource[Stored]{cells: a.Dense, colMajor: a.turned, band: pick[int64](rng, 1, 37, 400, 5000), tileCells: pick[int64](rng, 29, 1000, 1<<16)}
		opts := randomOptions(rng, pick(rng, 100, 1024))
		opts.Type, opts.Broadcast = blocks.TypeOf[T](), ""

		inPlace := mapmm.From(a.source(t))
		if a.turned {
			inPlace = inPlace.T()
		}
		var want, got mem.DenseResult[T]
		_, err := mapmm.Multiply(t.Context(), inPlace, mapmm.From(b.source(t)), &want, opts)
		require.NoError(t, err)
		summary, err := mapmm.Multiply(t.Context(), mapmm.From(source), mapmm.From(b.source(t)), &got, opts)
		require.NoError(t, err, seed)
		requireSameBits(t, want.Cells, got.Cells, seed, summary.Plan.Job)
		require.Equal(t, []string{fmt.Sprint(m, " rows")}, summary.A.Notes)
		if !source.spooled.Load() {
			direct++
		}
	}
	assert.Greater(t, direct, seeds/2)
	assert.Less(t, direct, seeds)
}

func TestAFaultInABandLeavesNoOutput(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 8))
	a, b := randomMatrix[float64](rng, 20_000, 40, 1), randomMatrix[float64](rng, 40, 2, 1)
	b.turned = false
	type yield = func(formats.Batch) error
	for message, source := range map[string]*bandedSource[float64]{
		"the tally is wrong": {finished: errors.New("the tally is wrong")},
		"bad from row 6000": {ended: func(rows blocks.Range, _ yield) error {
			if rows.From < 6000 {
				return nil
			}
			return fmt.Errorf("bad from row %d", rows.From)
		}},
		"a does not have the cells that were counted in rows 1 to 2000": {ended: func(rows blocks.Range, yield yield) error {
			return yield(formats.Tile{Row: rows.To, Values: blocks.NewDense[float64](1, 40)})
		}},
	} {
		source.cells, source.band, source.tileCells = a.Dense, 2000, 1000
		dir := t.TempDir()
		target, err := all.Target(filepath.Join(dir, "c.npy"))
		require.NoError(t, err)
		_, err = mapmm.Multiply(t.Context(), mapmm.From(source), mapmm.From(b.source(t)), target, mapmm.Options{Threads: 4})
		require.EqualError(t, err, message)
		assert.False(t, source.spooled.Load())
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestBandsThatDoNotFitOrDoNotSpreadAreSpooled(t *testing.T) {
	cells := blocks.NewDense[float64](60_000, 100)
	for _, c := range []struct {
		source  *bandedSource[float64]
		n       int
		opts    mapmm.Options
		spooled bool
	}{
		{&bandedSource[float64]{band: 60_000, colMajor: true}, 1, mapmm.Options{Threads: 1, Memory: 1 << 30}, false},
		{&bandedSource[float64]{band: 60_000, colMajor: true}, 1, mapmm.Options{Threads: 1, Memory: mapmm.MinMemory}, true},
		{&bandedSource[float64]{band: 60_000, colMajor: true}, 1, mapmm.Options{Threads: 4, Memory: 1 << 30}, true},
		{&bandedSource[float64]{band: 60_000}, 1, mapmm.Options{Threads: 2, Memory: mapmm.MinMemory}, false},
		{&bandedSource[float64]{band: 60_000}, 150, mapmm.Options{Threads: 4, Memory: 1 << 30}, true},
	} {
		c.source.cells, c.source.tileCells = cells, 1<<16
		b := matrix[float64]{Dense: blocks.NewDense[float64](100, c.n)}
		_, err := mapmm.Multiply(t.Context(), mapmm.From(c.source), mapmm.From(b.source(t)), &mem.DenseResult[float64]{}, c.opts)
		require.NoError(t, err)
		assert.Equal(t, c.spooled, c.source.spooled.Load(), "%d columns, %+v", c.n, c.opts)
	}
}
