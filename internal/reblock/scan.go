package reblock

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/partition"
)

// scan is one parallel pass over the splits of a source.
type scan struct {
	source   formats.Scanner
	splits   []partition.Split
	threads  int
	maxLine  int64
	progress *phase
}

// newScan prepares a scan that takes progress from 0 to until.
func newScan(ctx context.Context, source formats.Scanner, res Resources, threads int, splitSize, until int64) (*scan, error) {
	splits, err := source.Splits(ctx, splitSize)
	return &scan{
		source: source, splits: splits, threads: threads, maxLine: res.MaxLine,
		progress: &phase{report: res.Progress, to: until, work: int64(len(splits))},
	}, err
}

// run gives each batch to take, calls end after each split, and returns the settled Info.
func (s *scan) run(ctx context.Context, take func(thread, split int, batch formats.Batch) error, end func(thread, split int) error) (formats.Info, error) {
	tallies := make([]formats.Tally, s.threads)
	err := parallel.For(ctx, s.threads, len(s.splits), func(ctx context.Context, thread, split int) error {
		// The source may wrap or reword what take returns, which is not about the source.
		var stopped error
		tally, err := s.source.Scan(ctx, s.splits[split], s.maxLine, func(batch formats.Batch) error {
			if stopped = ctx.Err(); stopped == nil {
				stopped = take(thread, split, batch)
			}
			return stopped
		})
		if stopped != nil {
			return stopped
		}
		if err != nil {
			return err
		}
		tallies[thread] = tallies[thread].Add(tally)
		defer s.progress.advance(1)
		return end(thread, split)
	})
	if err != nil {
		return formats.Info{}, err
	}
	var total formats.Tally
	for _, tally := range tallies {
		total = total.Add(tally)
	}
	return s.source.Finish(total)
}

// errTooWide says that a scan has to start again with 64-bit records.
var errTooWide = errors.New("an index does not fit in 32 bits")

// scanCells cuts the source's cells, or if transpose their mirror images, into the runs of top.
func (s *sorter[I]) scanCells(ctx context.Context, pass *scan, transpose bool, top *level[I]) (formats.Info, error) {
	flush := func(thread, split int) error { return top.add(split, &s.workers[thread]) }
	return pass.run(ctx, func(thread, split int, batch formats.Batch) error {
		cells, ok := batch.(formats.Cells)
		if !ok {
			return fmt.Errorf("%s is sparse, but gave dense tiles", pass.source.Info().Name)
		}
		w := &s.workers[thread]
		for len(cells) > 0 {
			if len(w.loan) == 0 && len(w.staged) == 0 {
				w.loan = s.loans.borrow()
			}
			n := min(len(cells), w.limit()-len(w.staged))
			kept, fits := toRecords(w.room(n), cells[:n], transpose)
			if !fits {
				return errTooWide
			}
			w.staged, cells = w.staged[:len(w.staged)+kept], cells[n:]
			if len(w.staged) == w.limit() {
				if err := flush(thread, split); err != nil {
					return err
				}
			}
		}
		return nil
	}, flush)
}

// toRecords converts the cells that are not zero, as zeros change no sum. It
// returns their number, and whether I holds all indices.
func toRecords[I index](dst []record[I], cells formats.Cells, transpose bool) (n int, fits bool) {
	seen, zeros := narrowCells(dst, cells)
	if dst = dst[:len(cells)]; zeros {
		dst = slices.DeleteFunc(dst, func(r record[I]) bool { return r.val == 0 })
	}
	for i := 0; transpose && i < len(dst); i++ {
		dst[i].row, dst[i].col = dst[i].col, dst[i].row
	}
	return len(dst), int64(I(seen)) == seen
}

// narrowCells converts all cells. It returns the bits of their indices, and whether any is zero.
//
//go:noinline
func narrowCells[I index](dst []record[I], cells formats.Cells) (seen int64, zeros bool) {
	dst = dst[:len(cells)]
	var signs int64
	for i, c := range cells {
		dst[i] = record[I]{I(c.Row), I(c.Col), c.Val}
		seen |= c.Row | c.Col
		signs |= int64(math.Float64bits(c.Val)&math.MaxInt64) - 1
	}
	return seen, signs < 0
}
