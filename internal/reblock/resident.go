package reblock

import (
	"context"
	"errors"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/saturate"
)

// resident is a matrix whose pages lie in memory as the kernels take them.
type resident[T blocks.Float] struct {
	pages []blocks.Sparse[T]
	cols  int64
	col   memory.Buffer[int64]
	val   memory.Buffer[T]
}

// ResidentBytes returns the most memory that Resident takes for a matrix of so many rows.
func (s *Sparse[T]) ResidentBytes(rows int64) int64 {
	// Rows are listed on Go's heap, where they may cost twice their size.
	bytes := saturate.Add(saturate.Mul(s.entries, 8+blocks.TypeOf[T]().Size()), saturate.Mul(min(rows, s.entries), 2*16))
	return saturate.Add(bytes, bytes/memory.Slack)
}

// Resident returns a copy of the matrix, which is all of whole, that costs nothing to scan.
func (s *Sparse[T]) Resident(ctx context.Context, whole blocks.Box, threads int) (*Sparse[T], error) {
	r := &resident[T]{cols: whole.Cols.To}
	col, val := r.col.Take(int(s.entries)), r.val.Take(int(s.entries))
	var taken atomic.Int64
	cuts := slices.Concat([]int64{0}, s.RowCuts(s.entries/(8*PageEntries)+1), []int64{whole.Rows.To})
	bands, buffers := make([][]blocks.Sparse[T], len(cuts)-1), make([]Buffer[T], threads)
	err := parallel.For(ctx, threads, len(bands), func(_ context.Context, thread, i int) error {
		return s.Scan(blocks.Box{Rows: blocks.Range{From: cuts[i], To: cuts[i+1]}, Cols: whole.Cols}, &buffers[thread], func(page *blocks.Sparse[T]) error {
			n, first := int64(page.Len()), page.Ptr[0]
			end := taken.Add(n)
			if end > s.entries {
				return errors.New("a matrix has more entries than were counted")
			}
			kept := blocks.Sparse[T]{Row: slices.Clone(page.Row), Ptr: slices.Clone(page.Ptr), Col: col, Val: val}
			copy(col[end-n:end], page.Col[first:])
			copy(val[end-n:end], page.Val[first:])
			for at := range kept.Ptr {
				kept.Ptr[at] += end - n - first
			}
			bands[i] = append(bands[i], kept)
			return nil
		})
	})
	for i := range buffers {
		buffers[i].Free()
	}
	if r.pages = slices.Concat(bands...); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return &Sparse[T]{reader: r, entries: s.entries, fences: s.fences}, nil
}

func (r *resident[T]) Scan(box blocks.Box, buf *Buffer[T], yield func(*blocks.Sparse[T]) error) error {
	first := sort.Search(len(r.pages), func(i int) bool { return r.pages[i].Row[len(r.pages[i].Row)-1] >= box.Rows.From })
	for i := first; i < len(r.pages) && r.pages[i].Row[0] < box.Rows.To; i++ {
		page := new(r.pages[i].SliceRows(box.Rows))
		if box.Cols.From > 0 || box.Cols.To < r.cols {
			whole := page
			page = buf.emptyPage(whole.Len())
			page.AppendColumns(whole, box.Cols)
		}
		if page.Len() > 0 {
			if err := yield(page); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *resident[T]) Close() error {
	r.col.Free()
	r.val.Free()
	r.pages = nil
	return nil
}
