package reblock

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/partition"
)

type cell = blocks.Cell[float64]

type fakeSource struct{ info formats.Info }

func (s fakeSource) Info() formats.Info { return s.info }
func (fakeSource) Verify() error        { return nil }
func (fakeSource) Close() error         { return nil }

func shaped(rows, cols int64) fakeSource {
	return fakeSource{formats.Info{Name: "fake", Rows: rows, Cols: cols}}
}

// cellSource scans like a text file with 16 bytes to a line.
type cellSource struct {
	fakeSource
	cells []cell
	// hook, unless nil, runs before each batch and may fail the scan.
	hook func(ctx context.Context, batch blocks.Range) error
}

func (s cellSource) Splits(_ context.Context, size int64) ([]partition.Split, error) {
	return partition.Splits(blocks.Range{To: int64(len(s.cells))}, max(1, size/16)), nil
}

func (s cellSource) Scan(ctx context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	tally := formats.Tally{Records: split.Span.Len()}
	for batch := range split.Span.Steps(1000) {
		if s.hook != nil {
			if err := s.hook(ctx, batch); err != nil {
				return tally, err
			}
		}
		cells := s.cells[batch.From:batch.To]
		if s.info.Rows == formats.Unknown {
			for _, c := range cells {
				tally.Rows, tally.Cols = max(tally.Rows, c.Row+1), max(tally.Cols, c.Col+1)
			}
		}
		if err := yield(formats.Cells(cells)); err != nil {
			return tally, errors.New("reworded: " + err.Error())
		}
	}
	return tally, nil
}

func (s cellSource) Finish(total formats.Tally) (formats.Info, error) {
	if total.Records != int64(len(s.cells)) {
		return s.info, errors.New("the tallies do not add up")
	}
	if s.info.Rows == formats.Unknown {
		s.info.Rows, s.info.Cols = total.Rows, total.Cols
	}
	return s.info, nil
}

type compressedSource struct {
	fakeSource
	arrays formats.Compressed
}

func (s compressedSource) Compressed() formats.Compressed { return s.arrays }

// compress keeps the order of the cells within each line.
func compress(rows, cols int64, cells []cell, byColumn bool) compressedSource {
	lines := rows
	if byColumn {
		lines, cells = cols, transposed(cells)
	}
	pointers := make(formats.Slice[int64], lines+1)
	for _, c := range cells {
		pointers[c.Row+1]++
	}
	for i := range lines {
		pointers[i+1] += pointers[i]
	}
	indices, values := make(formats.Slice[int64], len(cells)), make(formats.Slice[float64], len(cells))
	next := slices.Clone(pointers)
	for _, c := range cells {
		indices[next[c.Row]], values[next[c.Row]] = c.Col, c.Val
		next[c.Row]++
	}
	return compressedSource{shaped(rows, cols), formats.Compressed{ByColumn: byColumn, Pointers: pointers, Indices: indices, Values: values}}
}

func transposed(cells []cell) []cell {
	cells = slices.Clone(cells)
	for i, c := range cells {
		cells[i].Row, cells[i].Col = c.Col, c.Row
	}
	return cells
}

// countedArray is an Array that is not a Slice, and counts its use.
type countedArray struct {
	formats.Array
	reads, values atomic.Int64
}

func (a *countedArray) count(n int) { a.reads.Add(1); a.values.Add(int64(n)) }

func (a *countedArray) ReadFloat64(at int64, dst []float64) error {
	a.count(len(dst))
	return a.Array.ReadFloat64(at, dst)
}

var errFull = errors.New("the disk is full")

// watchedScratch counts the use of a real scratch, and can fail one operation.
type watchedScratch struct {
	formats.Scratch
	files, open, operations, read, written atomic.Int64
	failAt                                 int64
}

type watchedFile struct {
	formats.ScratchFile
	scratch *watchedScratch
}

// newScratch also checks, when the test ends, that all storage was given back.
func newScratch(tb testing.TB, budget int64) *watchedScratch {
	s, mapped := &watchedScratch{Scratch: spill.NewStore(tb.TempDir(), budget)}, memory.Mapped()
	tb.Cleanup(func() {
		assert.Zero(tb, s.open.Load(), "open scratch files")
		assert.Equal(tb, mapped, memory.Mapped(), "mapped bytes")
	})
	return s
}

func (s *watchedScratch) NewFile() formats.ScratchFile {
	s.files.Add(1)
	s.open.Add(1)
	return &watchedFile{s.Scratch.NewFile(), s}
}

func (f *watchedFile) ReadAt(p []byte, off int64) (int, error) {
	if f.scratch.operations.Add(1) == f.scratch.failAt {
		return 0, errFull
	}
	f.scratch.read.Add(int64(len(p)))
	return f.ScratchFile.ReadAt(p, off)
}

func (f *watchedFile) WriteAt(p []byte, off int64) (int, error) {
	if f.scratch.operations.Add(1) == f.scratch.failAt {
		return 0, errFull
	}
	f.scratch.written.Add(int64(len(p)))
	return f.ScratchFile.WriteAt(p, off)
}

func (f *watchedFile) Close() error {
	f.scratch.open.Add(-1)
	return f.ScratchFile.Close()
}

func byKey[T blocks.Float](a, b blocks.Cell[T]) int {
	if a.Row != b.Row {
		return cmp.Compare(a.Row, b.Row)
	}
	return cmp.Compare(a.Col, b.Col)
}

// reference sums cells in a map.
func reference[T blocks.Float](cells []cell) []blocks.Cell[T] {
	sums := map[[2]int64]float64{}
	for _, c := range cells {
		sums[[2]int64{c.Row, c.Col}] += c.Val
	}
	var want []blocks.Cell[T]
	for key := range maps.Keys(sums) {
		if v := T(sums[key]); v != 0 {
			want = append(want, blocks.Cell[T]{Row: key[0], Col: key[1], Val: v})
		}
	}
	slices.SortFunc(want, byKey)
	return want
}

// requireBox checks that a scan yields, in well-formed pages, the cells of want that are in box.
func requireBox[T blocks.Float](t *testing.T, s *Sparse[T], box blocks.Box, buf *Buffer[T], want []blocks.Cell[T]) {
	t.Helper()
	want = slices.DeleteFunc(slices.Clone(want), func(c blocks.Cell[T]) bool {
		return !box.Rows.Contains(c.Row) || !box.Cols.Contains(c.Col)
	})
	got := make([]blocks.Cell[T], 0, len(want))
	require.NoError(t, s.Scan(box, buf, func(page *blocks.Sparse[T]) error {
		if page.Len() == 0 || page.Len() > PageEntries || len(page.Ptr) != len(page.Row)+1 {
			return errors.New("a page has the wrong size")
		}
		for r := range page.Row {
			if page.Ptr[r] >= page.Ptr[r+1] || r > 0 && page.Row[r-1] >= page.Row[r] {
				return errors.New("a page lists a row that is empty or out of order")
			}
		}
		got = slices.AppendSeq(got, page.Cells())
		return nil
	}))
	for i := range min(len(want), len(got)) {
		if w, g := want[i], got[i]; w != g && (byKey(w, g) != 0 || !math.IsNaN(float64(w.Val)) || !math.IsNaN(float64(g.Val))) {
			require.Equal(t, w, g, "entry %d of %v", i, box)
		}
	}
	require.Len(t, got, len(want), "entries in %v", box)
}
