package reblock

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// scanShare is the part of a sort's progress that the scan stands for.
const scanShare = progressTotal * 3 / 4

// sortCells reblocks a source into pages, with records as narrow as its indices allow.
func sortCells[T blocks.Float](ctx context.Context, source formats.Scanner, transpose bool, res Resources, plan func(records, recordSize int64) limits) (*Sparse[T], formats.Info, error) {
	info := source.Info()
	if max(info.Rows, info.Cols)-1 <= math.MaxUint32 {
		s, settled, err := sortAs[T, uint32](ctx, source, transpose, res, plan(info.Entries, recordSize[uint32]()))
		if !errors.Is(err, errTooWide) {
			return s, settled, err
		}
	}
	return sortAs[T, uint64](ctx, source, transpose, res, plan(info.Entries, recordSize[uint64]()))
}

func sortAs[T blocks.Float, I index](ctx context.Context, source formats.Scanner, transpose bool, res Resources, lim limits) (*Sparse[T], formats.Info, error) {
	pass, err := newScan(ctx, source, res, lim.threads, lim.split, scanShare)
	if err != nil {
		return nil, formats.Info{}, err
	}
	s := newSorter[I](lim, res.Scratch, vanishingIn[T]())
	s.keepsDuplicates = res.KeepDuplicates
	defer s.free()
	top := s.newLevel(lim.spare)
	top.tidy = s.newStore(tinyBytes)
	p := &pages[T, I]{store: s.newStore(tinyBytes), loans: s.loans}
	if lim.borrows {
		s.loans.file = res.Scratch.NewFile()
	}

	info, err := s.scanCells(ctx, pass, transpose, top)
	if err == nil {
		top.seal()
		s.progress = &phase{report: res.Progress, from: scanShare, to: progressTotal, work: top.len}
		if top.isCanonical() {
			p.store, top.tidy = top.tidy, nil
			p.chain = top.chain(top.whole())
			s.progress.advance(top.len)
		} else {
			s.out, s.sorted = p.store, &chain[I]{}
			if p.chain, err = s.sorted, s.merge(ctx, top); !s.reusesLoans {
				err = cmp.Or(err, s.loans.close())
			}
		}
	}
	if err = cmp.Or(err, top.close()); err == nil {
		err = p.readFences(ctx, lim.threads)
	}
	if err != nil {
		return nil, formats.Info{}, cmp.Or(err, p.Close())
	}
	if p.cols = info.Cols; transpose {
		p.cols = info.Rows
	}
	return &Sparse[T]{reader: p, entries: p.chain.len, fences: p.fenceRows}, info, nil
}

// sorter is the state of one external sort.
type sorter[I index] struct {
	limits
	scratch         formats.Scratch
	zero            vanishing
	keepsDuplicates bool
	workers         []worker[I]
	progress        *phase
	loans           *loans[I]
	// sorted is the canonical records so far, which lie in out and perhaps in loans.
	reusesLoans bool
	out         *store[I]
	sorted      *chain[I]
}

func newSorter[I index](lim limits, scratch formats.Scratch, zero vanishing) *sorter[I] {
	s := &sorter[I]{limits: lim, scratch: scratch, zero: zero, loans: &loans[I]{}, workers: make([]worker[I], lim.threads)}
	for i := range s.workers {
		s.workers[i].lane = i % storeLanes
		s.workers[i].first.capacity, s.workers[i].second.capacity = lim.capacity, lim.capacity
	}
	return s
}

func (s *sorter[I]) newStore(allowance int64) *store[I] {
	return &store[I]{scratch: s.scratch, allowance: allowance}
}

// newLevel returns a level that keeps up to spare bytes of runs out of scratch.
func (s *sorter[I]) newLevel(spare int64) *level[I] {
	return &level[I]{rough: s.newStore(spare), zero: s.zero, indexLimit: s.index, width: digitBits}
}

func (s *sorter[I]) free() {
	for i := range s.workers {
		s.workers[i].first.Free()
		s.workers[i].second.Free()
	}
}

// worker is one thread's buffers.
type worker[I index] struct {
	first, second recordBuffer[I]
	lane          int
	// staged is the records that are not yet in a run. They are at the start of
	// loan, the rest of the worker's last one, or if that is used up in first.
	staged, loan []record[I]
	vacated      [][]record[I]
}

// limit returns the most records that can be staged.
func (w *worker[I]) limit() int {
	if len(w.loan) > 0 {
		return min(len(w.loan), w.first.capacity)
	}
	return w.first.capacity
}

// room returns the storage for n more staged records.
func (w *worker[I]) room(n int) []record[I] {
	all := w.loan
	if len(all) == 0 {
		all = w.first.take(len(w.staged) + n)
	}
	w.staged = all[:len(w.staged)]
	return all[len(w.staged):][:n]
}

// unstage returns the staged records, and whether they are in a loan, which they then keep.
func (w *worker[I]) unstage() (records []record[I], borrowed bool) {
	records, w.staged = w.staged, nil
	if borrowed = len(w.loan) > 0; borrowed {
		w.loan = w.loan[len(records):]
	}
	return records, borrowed
}

// recordBuffer is small for a small matrix, and else takes its whole capacity at
// once, which costs only the pages that are touched.
type recordBuffer[I index] struct {
	memory.Buffer[record[I]]
	capacity int
}

// take returns n records, n <= capacity. They keep their content.
func (b *recordBuffer[I]) take(n int) []record[I] {
	if int64(n)*recordSize[I]() > tinyBytes {
		return b.Grow(b.capacity)[:n]
	}
	return b.Grow(n)
}
