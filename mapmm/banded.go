package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/partition"
)

// A dense left operand that has to be decoded needs no spool if tasks use each of
// its rows once: the thread that multiplies a band decodes it too. The bands then
// decide where rows are cut, which has no effect on the values.

// cutLeft cuts A into bands if they may spare it a spool. That settles its rows.
func (in *operands[T]) cutLeft(ctx context.Context, s *session) (err error) {
	a := in.a
	if s.Executor != nil || a.twin != nil || in.b.twin == a || in.refA.Transposed || a.info.Sparse || in.b.info.Sparse || a.norm != "" {
		return nil
	}
	if a.bands, err = reblock.CutBands(ctx, a.source); err != nil {
		return a.blame(err)
	}
	if a.bands != nil {
		a.info.Rows = a.bands.Rows().To
	}
	return nil
}

// groupBands returns the groups of A's bands that one thread decodes and multiplies
// at a time, or nil if A has to go through a spool, or is faster that way.
func (p *Plan) groupBands(bands *reblock.Bands, res reblock.Resources) []*reblock.Bands {
	if bands == nil || p.Tasks == 0 || p.Inner == 0 || p.Inner != bands.Info().Cols ||
		p.Swapped || p.Cut.Active || p.Mirrored || p.Steps.ShareLeft || p.Uses(partition.Left) > 1 || p.TasksPerTile() > 1 {
		return nil
	}
	groups, threads := bands.Groups(p.Steps.Band), int64(p.Threads)
	var tallest, cursorBytes int64
	for _, group := range groups {
		tallest, cursorBytes = max(tallest, group.Rows().Len()), max(cursorBytes, group.CursorBytes(p.Steps.Band, p.Type))
	}
	// The cursor takes the place of the buffer that a thread reads a slab into.
	slabBytes := saturate.Mul(p.Steps.Band, min(p.Steps.Slab, p.Inner), p.Type.Size())
	if saturate.Add(p.tiles.bytes(), saturate.Mul(threads, max(0, cursorBytes-slabBytes))) > res.Memory {
		return nil
	}
	// A spool lets all threads share the work of the tallest group. These are the flops for one cell.
	const spoolPasses = 3
	spooling, shared := float64(spoolPasses*flopsPerByte*p.Type.Size()), 2*float64(p.Cols)
	if p.a.ColMajor {
		// Columns can be decoded apart, too.
		shared += 2 * spooling
	}
	if float64(tallest-p.Rows/threads)*shared > float64(tallest)*spooling {
		return nil
	}
	return groups
}

// bandRunner is one thread's runner, whose left operand is a cursor.
type bandRunner[T blocks.Float] struct {
	runner *runner[T]
	cursor reblock.Cursor[T]
	tally  formats.Tally
}

// runBands runs a plan on the groups of the left operand's bands, and settles its Info.
func (r *runner[T]) runBands(ctx context.Context, plan *Plan, maxLine int64, out Output) (err error) {
	a, threads := r.left, make([]bandRunner[T], plan.Threads)
	for i := range threads {
		t, left := &threads[i], *a
		left.dense = reblock.NewDense(plan.Rows, plan.Inner, t.cursor.Read)
		t.runner = &runner[T]{Job: r.Job, left: &left, right: r.right, pieces: r.pieces}
		defer t.runner.idle.drain((*thread[T]).free)
		defer t.cursor.Free()
	}
	err = parallel.For(ctx, len(threads), len(a.groups), func(ctx context.Context, thread, i int) error {
		t, group := &threads[thread], a.groups[i]
		tally, err := t.cursor.Over(ctx, group, maxLine, func() error { return t.runRows(ctx, plan, group.Rows(), out) })
		t.tally = t.tally.Add(tally)
		return err
	})
	var total formats.Tally
	for i := range threads {
		total = total.Add(threads[i].tally)
	}
	if err == nil {
		a.info, err = a.bands.Finish(total)
	}
	if err != nil {
		return a.blame(err)
	}
	return nil
}

// runRows computes some rows of the result, in tiles no taller than the plan's.
// For progress, they stand for the plan's tasks that start in them.
func (t *bandRunner[T]) runRows(ctx context.Context, plan *Plan, rows blocks.Range, out Output) error {
	height := plan.tiles.rows
	for step := range rows.Steps(min(height, evenly(max(1, rows.Len()), height, rowUnit))) {
		task := plan.Task(step.From / height)
		task.Rows = step
		if err := t.runner.Run(ctx, task, out); err != nil {
			return err
		}
		if i := saturate.CeilDiv(step.From, height); i < saturate.CeilDiv(step.To, height) {
			if err := out.Done(ctx, plan.Task(i)); err != nil {
				return err
			}
		}
	}
	return nil
}
