package reblock

import (
	"cmp"
	"context"
	"sort"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/parallel"
)

const (
	// chunkRecords are read at a time, and decoded while they are in cache.
	chunkRecords = 1 << 12
	// seekRecords cost about as much to read as one does.
	seekRecords = 1 << 9
)

// pages is a reblocked matrix: canonical records, and the keys of evenly spaced ones.
type pages[T blocks.Float, I index] struct {
	store *store[I]
	loans *loans[I]
	chain *chain[I]
	cols  int64
	// Fence i is the key of record i*stride.
	stride               int64
	fenceRows, fenceCols []int64
}

func (p *pages[T, I]) readFences(ctx context.Context, threads int) error {
	const perTask = 1 << 10
	p.stride = fenceStride(p.chain.len)
	fences := blocks.Range{To: blocks.Range{To: p.chain.len}.Count(p.stride)}
	p.fenceRows, p.fenceCols = make([]int64, fences.To), make([]int64, fences.To)
	return parallel.For(ctx, threads, int(fences.Count(perTask)), func(_ context.Context, _, task int) error {
		one, part := make([]record[I], 1), fences.Step(perTask, int64(task))
		for i := part.From; i < part.To; i++ {
			if err := p.chain.read(i*p.stride, one); err != nil {
				return err
			}
			p.fenceRows[i], p.fenceCols[i] = int64(one[0].row), int64(one[0].col)
		}
		return nil
	})
}

// seek returns the number of records before the key (row, col).
func (p *pages[T, I]) seek(row, col int64, chunk []record[I]) (int64, error) {
	reached := func(r, c int64) bool { return r > row || r == row && c >= col }
	fence := int64(sort.Search(len(p.fenceRows), func(i int) bool { return reached(p.fenceRows[i], p.fenceCols[i]) }))
	from, to := max(0, fence-1)*p.stride, min(fence*p.stride, p.chain.len)
	for to-from > seekRecords {
		middle := from + (to-from)/2
		if err := p.chain.read(middle, chunk[:1]); err != nil {
			return 0, err
		}
		if reached(int64(chunk[0].row), int64(chunk[0].col)) {
			to = middle
		} else {
			from = middle
		}
	}
	chunk = chunk[:to-from]
	err := p.chain.read(from, chunk)
	return from + int64(sort.Search(len(chunk), func(i int) bool { return reached(int64(chunk[i].row), int64(chunk[i].col)) })), err
}

func (p *pages[T, I]) Scan(box blocks.Box, buf *Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	chunk := takeRecords[I](&buf.records, int(min(p.chain.len, chunkRecords)))
	at, err := p.seek(box.Rows.From, box.Cols.From, chunk)
	if err != nil {
		return err
	}
	end, err := p.seek(box.Rows.To-1, box.Cols.To, chunk)
	if err != nil {
		return err
	}
	size := int(min(p.chain.len, PageEntries))
	page := buf.emptyPage(size)
	for at < end {
		records, err := p.chain.view(at, chunk[:min(end-at, int64(len(chunk)))])
		if err != nil {
			return err
		}
		at += int64(len(records))
		if box.Cols.From > 0 || box.Cols.To < p.cols {
			last := records[len(records)-1]
			inLongRow := records[0].row == last.row
			records = keepColumns(chunk, records, box.Cols)
			appendRecords(page, records)
			if row, col := int64(last.row), int64(last.col); inLongRow && !box.Cols.Contains(col) {
				if col >= box.Cols.To {
					row++
				}
				if at, err = p.seek(row, box.Cols.From, chunk); err != nil {
					return err
				}
			}
		} else {
			appendRecords(page, records)
		}
		if n := page.Len(); n > 0 && (at >= end || n+len(chunk) > size) {
			if err := yield(page); err != nil {
				return err
			}
			page = buf.emptyPage(size)
		}
	}
	return nil
}

// keepColumns filters records into dst, which may be where they are.
func keepColumns[I index](dst, records []record[I], cols blocks.Range) []record[I] {
	n, width := 0, uint64(cols.Len())
	for _, r := range records {
		dst[n] = r
		n += oneIf(uint64(int64(r.col)-cols.From) < width)
	}
	return dst[:n]
}

func (p *pages[T, I]) Close() error { return cmp.Or(p.store.close(), p.loans.close()) }
