package shard

import (
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
)

// Result holds the shares of a product that are computed in this process. It is safe for concurrent use.
type Result interface {
	// Collect makes a shard of the finished blocks that compute puts, from one goroutine. The
	// outlines cover just those. Sparse blocks must come in order.
	Collect(compute func(Put) error) (Held, []Outline, error)
	// Close frees what the shards share.
	Close() error
}

// Put takes a block that lies in box.
type Put func(box blocks.Box, block blocks.Block) error

// NewResult returns the result that a header describes, with no shards yet.
func NewResult(h formats.Header, scratch formats.Scratch) Result {
	if h.Type == blocks.Float32 {
		return newResult[float32](h, scratch)
	}
	return newResult[float64](h, scratch)
}

func newResult[T blocks.Float](h formats.Header, scratch formats.Scratch) Result {
	if h.Sparse {
		return sparseResult[T]{blocks.Whole(h.Rows, h.Cols), scratch}
	}
	return denseResult[T]{blocks.Whole(h.Rows, h.Cols), reblock.NewSpool[T](scratch, h.Rows, h.Cols, false)}
}

var errUnfinished = errors.New("a block is not a finished part of the result")

// denseResult has all its shards in one spool. Only final cells are written to that, so a second attempt changes nothing.
type denseResult[T blocks.Float] struct {
	whole blocks.Box
	spool *reblock.Spool[T]
}

func (r denseResult[T]) Collect(compute func(Put) error) (Held, []Outline, error) {
	var outlines []Outline
	err := compute(func(box blocks.Box, block blocks.Block) error {
		tile, ok := block.(blocks.Dense[T])
		if !ok {
			return errUnfinished
		}
		outlines = cover(outlines, box)
		return r.spool.Write(box.Rows.From, box.Cols.From, tile)
	})
	return &dense[T]{r.spool.Dense().Borrowed(), Outline{Box: r.whole}}, outlines, err
}

func (r denseResult[T]) Close() error { return r.spool.Dense().Close() }

// cover adds a box to some outlines, and joins those that make up a larger box.
func cover(outlines []Outline, box blocks.Box) []Outline {
	meet := func(a, b blocks.Range) bool { return a.To == b.From || b.To == a.From }
	for i, o := range slices.Backward(outlines) {
		if o.Box.Rows == box.Rows && meet(o.Box.Cols, box.Cols) || o.Box.Cols == box.Cols && meet(o.Box.Rows, box.Rows) {
			return cover(slices.Delete(outlines, i, i+1), around(o.Box, box))
		}
	}
	return append(outlines, Outline{Box: box})
}

type sparseResult[T blocks.Float] struct {
	whole   blocks.Box
	scratch formats.Scratch
}

func (r sparseResult[T]) Collect(compute func(Put) error) (Held, []Outline, error) {
	scratch := r.scratch.NewFile()
	file := &wireFile{file: scratch, close: scratch.Close, whole: r.whole}
	var outline Outline
	var encoded []byte
	if err := compute(func(_ blocks.Box, block blocks.Block) error {
		entries, ok := block.(*blocks.Sparse[T])
		if !ok {
			return errUnfinished
		}
		rows := rowsOf(entries)
		outline.Box, outline.Entries = around(outline.Box, blocks.Box{Rows: rows, Cols: r.whole.Cols}), outline.Entries+int64(entries.Len())
		encoded = entries.AppendWire(encoded[:0])
		_, err := scratch.WriteAt(encoded, file.stretches.add(rows, len(encoded)))
		return err
	}); err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	fences := make([]int64, len(file.stretches))
	for i, s := range file.stretches {
		fences[i] = s.Rows.From
	}
	entries := reblock.NewSparse[float64](file, outline.Entries, fences)
	outline.Cuts = cutsOf(entries)
	return &sparse{entries, outline}, []Outline{outline}, nil
}

func (sparseResult[T]) Close() error { return nil }

func rowsOf[T blocks.Float](entries *blocks.Sparse[T]) blocks.Range {
	return blocks.Range{From: entries.Row[0], To: entries.Row[len(entries.Row)-1] + 1}
}

// wireFile is a reblock.SparseReader of blocks in their wire form, for boxes of whole rows.
type wireFile struct {
	file      io.ReaderAt
	close     func() error
	whole     blocks.Box
	stretches stretches
}

// stretch is some adjacent blocks, the last of which ends past stretchBytes.
type stretch struct{ Rows, Bytes blocks.Range }

const stretchBytes = 256 << 10

type stretches []stretch

// add notes the next block, and returns its offset.
func (s *stretches) add(rows blocks.Range, bytes int) int64 {
	var last stretch
	if n := len(*s); n > 0 {
		last = (*s)[n-1]
	}
	if len(*s) == 0 || last.Bytes.Len() >= stretchBytes {
		*s = append(*s, stretch{rows, blocks.Range{From: last.Bytes.To}})
	}
	open := &(*s)[len(*s)-1]
	open.Rows.To, open.Bytes.To = rows.To, last.Bytes.To+int64(bytes)
	return last.Bytes.To
}

func (f *wireFile) Scan(box blocks.Box, _ *reblock.Buffer[float64], yield func(*blocks.Sparse[float64]) error) error {
	first := sort.Search(len(f.stretches), func(i int) bool { return f.stretches[i].Rows.To > box.Rows.From })
	end := sort.Search(len(f.stretches), func(i int) bool { return f.stretches[i].Rows.From >= box.Rows.To })
	if first >= end {
		return nil
	}
	from, to := f.stretches[first].Bytes.From, f.stretches[end-1].Bytes.To
	return blocks.ReadWires(io.NewSectionReader(f.file, from, to-from), f.whole, func(entries *blocks.Sparse[float64]) error {
		if within := entries.SliceRows(box.Rows); within.Len() > 0 {
			return yield(&within)
		}
		return nil
	})
}

func (f *wireFile) Close() error { return f.close() }
