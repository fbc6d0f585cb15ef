package mapmm

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
)

// shelf is a sparse right operand that does not fit in memory, packed in scratch.
// Gathering rows from it costs their own bytes, where a scan costs those of all.
type shelf struct {
	files []*spill.Mapped
	// A row may go on in the next page.
	pages []shelfPage
	// A thread looks at so many slabs of a file at a time, for which giveBack ends a loan of memory.
	slabs    int64
	giveBack func()
}

type shelfPage struct {
	blocks.StoredRows
	file *spill.Mapped
	slab int64
	// offset is within the slab.
	offset int
}

// Bytes is 0, as the pages are about a three-thousandth of the operand.
func (*shelf) Bytes() int64 { return 0 }

// Free ignores errors, as nothing is lost if closing a scratch file fails.
func (s *shelf) Free() {
	for _, file := range s.files {
		_ = file.Close()
	}
	s.giveBack()
}

// fetchShelf packs the right operand. The job's other threads are waiting for it,
// so as many pack a band each. Writes to one file would take turns.
func (r *runner[T]) fetchShelf(ctx context.Context) (*shelf, error) {
	cuts := bounded(r.right.sparse.RowCuts(int64(min(r.Threads, mostFetchers))), r.Inner)
	bands := make([]shelf, len(cuts)-1)
	err := parallel.For(ctx, len(bands), len(bands), func(ctx context.Context, _, i int) error {
		return r.shelve(ctx, blocks.Range{From: cuts[i], To: cuts[i+1]}, &bands[i])
	})
	// Each look stalls all threads, so it should take in as much as there is memory for.
	threads := int64(max(1, r.Threads))
	lent, giveBack := r.scratch.Borrow(threads * (spill.MostSlabs - r.Steps.ShelfSlabs) * spill.SlabBytes)
	whole := &shelf{slabs: r.Steps.ShelfSlabs + lent/threads/spill.SlabBytes, giveBack: giveBack}
	for _, band := range bands {
		whole.files, whole.pages = append(whole.files, band.files...), append(whole.pages, band.pages...)
	}
	if err != nil {
		whole.Free()
		return nil, err
	}
	return whole, nil
}

// shelve puts some rows on an empty shelf.
func (r *runner[T]) shelve(ctx context.Context, rows blocks.Range, s *shelf) error {
	file, err := r.scratch.NewMapped()
	if err != nil {
		return err
	}
	s.files = append(s.files, file)
	var scan reblock.Buffer[T]
	var buffer memory.Buffer[byte]
	var page blocks.Table[T]
	defer scan.Free()
	defer buffer.Free()
	defer page.Free()
	data, next := buffer.Take(spill.SlabBytes), shelfPage{file: file}
	err = r.right.sparse.Scan(blocks.Box{Rows: rows, Cols: blocks.Range{To: r.Cols}}, &scan, func(entries *blocks.Sparse[T]) error {
		next.StoredRows = page.Pack(entries, r.Cols)
		n := page.Store(next.StoredRows, data[next.offset:])
		if n == 0 {
			if err := file.Put(next.slab, data); err != nil {
				return err
			}
			next.slab, next.offset, n = next.slab+1, 0, page.Store(next.StoredRows, data)
		}
		s.pages = append(s.pages, next)
		next.offset += n
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	return file.Put(next.slab, data)
}

// gatherShelved appends the wanted rows, which ascend, to the gatherer's table.
func (t *thread[T]) gatherShelved(ctx context.Context, s *shelf, wanted []int64) (err error) {
	for pages := s.pages; len(wanted) > 0 && err == nil; {
		if pages = pages[sort.Search(len(pages), func(i int) bool { return pages[i].Rows.To > wanted[0] }):]; len(pages) == 0 {
			break
		}
		first := pages[0]
		seen := sort.Search(len(pages), func(i int) bool { return pages[i].file != first.file || pages[i].slab >= first.slab+s.slabs })
		fits := true
		err = first.file.Look(first.slab, pages[seen-1].slab+1, func(data []byte) {
			for _, page := range pages[:seen] {
				var rows []int64
				if rows, wanted = splitOff(wanted, page.Rows); fits && len(rows) > 0 {
					stored := data[int(page.slab-first.slab)*spill.SlabBytes+page.offset:]
					fits = t.gather.table.AppendStored(t.workspace, page.StoredRows, stored, rows)
				}
			}
		})
		if pages, err = pages[seen:], cmp.Or(err, ctx.Err()); err == nil && !fits {
			err = errFull
		}
	}
	return err
}

// splitOff returns those of some ascending rows that lie in r, and those from r's last on.
func splitOff(rows []int64, r blocks.Range) (within, rest []int64) {
	from, _ := slices.BinarySearch(rows, r.From)
	to, endsInLast := slices.BinarySearch(rows, r.To-1)
	if rest = rows[to:]; endsInLast {
		to++
	}
	return rows[from:to], rest
}
