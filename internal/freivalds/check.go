package freivalds

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/parallel"
)

// Product is the claim that C is A × B, but for the rounding of Type.
type Product struct {
	A, B, C Matrix
	Type    blocks.Type
}

// Resources are what a check may use.
type Resources struct {
	// Threads take about 8 MiB each.
	Threads int
	// Memory is for the sums of rows.
	Memory int64
	// Progress is called from any goroutine.
	Progress func(done, total int64)
}

type check struct {
	Product
	res         Resources
	rows, inner blocks.Range
	threads     []thread
	// skipped is the columns that are left out of the sums, once they have been looked for.
	skipped map[int64]bool
	done    atomic.Int64
}

type thread struct {
	reader
	probes probes
	kept   []float64
}

// rowPair is a row of A × B and the same one of C.
type rowPair struct{ want, got sums }

// Check finds the first row that is seen to be wrong. The seed picks the random vectors.
func Check(ctx context.Context, p Product, seed uint64, res Resources) (Verdict, error) {
	c := &check{
		Product: p, res: res, threads: make([]thread, res.Threads),
		rows: blocks.Range{To: max(p.A.Rows, p.C.Rows)}, inner: blocks.Range{To: p.B.Rows},
	}
	for i := range c.threads {
		c.threads[i].probes.key = mix(seed)
		defer c.threads[i].free()
	}
	found, err := c.sweep(ctx)
	if errors.Is(err, errOddColumns) {
		if err = c.skipOddColumns(ctx); err == nil {
			found, err = c.sweep(ctx)
		}
	}
	if err == nil {
		err = c.lookCloser(ctx, &found)
	}
	found.UncheckedCols = int64(len(c.skipped))
	return found.Verdict, err
}

// sweep judges the rows, a batch at a time.
func (c *check) sweep(ctx context.Context) (found findings, _ error) {
	// smallBatch keeps to memory that is touched already, when batches cost no passes over B.
	const smallBatch = 1 << 16
	right, batch := newSheet[sums](c.inner.To, c.res.Memory/2, c.B), newSheet[rowPair](c.rows.To, c.res.Memory/2, c.A, c.C)
	defer right.free()
	defer batch.free()
	c.done.Store(0)
	longest, err := c.sumRight(ctx, right, c.inner, true)
	if err != nil {
		return found, err
	}
	if right.span == c.inner {
		batch.capacity = min(batch.capacity, smallBatch)
	}
	for rest := c.rows; rest.Len() > 0 && found.Wrong == nil; rest.From = batch.span.To {
		if err := batch.cover(ctx, &c.threads[0].reader, rest); err != nil {
			return found, err
		}
		for window := c.inner; window.Len() > 0; window.From = right.span.To {
			if window.From != right.span.From {
				most, err := c.sumRight(ctx, right, window, rest.From == 0)
				if longest = max(longest, most); err != nil {
					return found, err
				}
			}
			if err := eachRun(ctx, c, batch, c.A, right.span, c.rows, window.From == 0, func(_ *thread, cells *run, row *rowPair) {
				row.want.addProducts(cells, right)
			}); err != nil {
				return found, err
			}
		}
		if err := eachRun(ctx, c, batch, c.C, anyColumn, c.rows, true, func(t *thread, cells *run, row *rowPair) { c.add(t, cells, &row.got) }); err != nil {
			return found, err
		}
		for i := 0; i < len(batch.cells) && found.Wrong == nil; i++ {
			found.judge(batch.row(int64(i)), &batch.cells[i].want, &batch.cells[i].got, c.Type, longest)
		}
	}
	return found, nil
}

// sumRight fills right with the first rows of rest of B, and returns the most cells that one has.
func (c *check) sumRight(ctx context.Context, right *sheet[sums], rest blocks.Range, first bool) (longest int64, _ error) {
	if err := right.cover(ctx, &c.threads[0].reader, rest); err != nil {
		return 0, err
	}
	if err := eachRun(ctx, c, right, c.B, anyColumn, c.inner, first, c.add); err != nil {
		return 0, err
	}
	for i := range right.cells {
		row := &right.cells[i]
		if row.odd && c.skipped == nil {
			return 0, errOddColumns
		}
		row.finish()
		longest = max(longest, row.terms)
	}
	return longest, nil
}

// add takes cells of B or of C.
func (c *check) add(t *thread, cells *run, row *sums) {
	values := cells.values
	if len(c.skipped) > 0 {
		t.kept = append(t.kept[:0], values...)
		for e, v := range values {
			if c.skipped[cells.col(e)] {
				row.odd, t.kept[e] = row.odd || !isFinite(v), 0
			}
		}
		values = t.kept
	}
	row.add(values, t.probes.of(cells))
}

// eachRun visits some columns of the rows of m that a sheet covers, on all threads. If it counts, it is
// progress: each of the three matrices stands for a third, which its rows, all, share.
func eachRun[S any](ctx context.Context, c *check, s *sheet[S], m Matrix, cols, all blocks.Range, counts bool, visit func(*thread, *run, *S)) error {
	const bandsPerThread, third = 8, 1 << 30
	places := blocks.Range{To: int64(len(s.cells))}
	height := max(1, places.Count(int64(bandsPerThread*len(c.threads))))
	if m.ColMajor {
		// Reads down the columns must be long.
		height = max(height, 512)
	}
	return parallel.For(ctx, len(c.threads), places.Count(height), func(ctx context.Context, thread int, i int64) error {
		t, band := &c.threads[thread], places.Step(height, i)
		rows := blocks.Range{From: s.row(band.From), To: s.row(band.To)}
		err := t.each(ctx, m, rows, cols, func(cells *run) error {
			// A row that was not listed is in a file that has changed, and its source says so.
			if place := s.at(cells.row); place != nil {
				visit(t, cells, place)
			}
			return nil
		})
		if counts {
			c.res.Progress(c.done.Add(int64(third*float64(rows.Len())/float64(all.Len()))), 3*third)
		}
		return err
	})
}

// errOddColumns says that B has NaN or an infinity, which would hide every row of C that meets it.
var errOddColumns = errors.New("a column is not finite")

// skipOddColumns finds the columns of B that are not finite. Any beyond the limit hide their rows.
func (c *check) skipOddColumns(ctx context.Context) error {
	const mostSkipped = 1 << 16
	c.skipped = map[int64]bool{}
	return c.threads[0].each(ctx, c.B, c.inner, anyColumn, func(cells *run) error {
		for e, v := range cells.values {
			if !isFinite(v) && len(c.skipped) < mostSkipped {
				c.skipped[cells.col(e)] = true
			}
		}
		return nil
	})
}
