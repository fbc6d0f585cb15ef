package spark

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

// smallSums is the most partial sums, in bytes, that the driver adds up sooner than another stage would.
const smallSums = 16 << 20

// multiplication is the one or two stages of a plan: its tasks, and the reduces of the tiles that those share.
type multiplication struct {
	*execution
	plan  *mapmm.Plan
	stage stage
	// deliver is called for each unit in turn, on several threads, with what it yielded.
	deliver func(ctx context.Context, o order, y yield) error
	// output, unless it is nil, takes the tiles that the driver adds up itself.
	output mapmm.Output
}

func (x *execution) newMultiplication(plan *mapmm.Plan) *multiplication {
	return &multiplication{execution: x, plan: units.Balanced(plan, x.operands[0].outlines), stage: stage{Kind: multiplying}}
}

// Execute implements mapmm.Execution.
func (x *execution) Execute(ctx context.Context, plan *mapmm.Plan, to mapmm.Destination) (mapmm.Report, error) {
	m, grid := x.newMultiplication(plan), units.GridOf(plan, to)
	if grid != nil {
		if path, err := files.Resolve(grid.TempPath()); err == nil {
			m.stage.Output, m.stage.OutputName = path, grid.Name()
		}
	} else if chunks := units.Invite(plan, to); chunks != nil {
		// A worker that is killed leaves the chunk that it was writing.
		if m.stage.Chunks, m.stage.OutputName = chunks, chunks.Name; !storage.IsS3(chunks.Token) {
			defer storage.RemoveTempsAfter(chunks.Token)
		}
	}
	m.output, m.deliver = to.Output, func(ctx context.Context, o order, y yield) error {
		if o.Keep || y.Result.Name == "" {
			return units.Deliver(ctx, m.plan, o.Tasks, nil, to.Output)
		}
		defer x.scratch.discard(ctx, []object{y.Result})
		return x.scratch.readAll(ctx, y.Result, func(r io.Reader) error { return units.Deliver(ctx, m.plan, o.Tasks, r, to.Output) })
	}
	_, err := m.runAll(ctx)
	// Nothing tells when an attempt that Spark has given up closes the file.
	if err = x.explain(err); err == nil && x.stragglers && m.stage.Output != "" {
		err = grid.Detach()
	}
	return x.report(), err
}

// heldResult is the source of a product that lies in the scratch.
type heldResult struct {
	info   formats.Info
	closed bool
}

func (h *heldResult) Info() formats.Info { return h.info }

func (*heldResult) Verify() error { return nil }

func (h *heldResult) Close() error {
	h.closed = true
	return nil
}

// Hold implements mapmm.Series. Each unit's share of the result becomes a shard.
func (x *execution) Hold(ctx context.Context, plan *mapmm.Plan, info formats.Info, progress func(done, total int64)) (formats.Source, mapmm.Report, error) {
	var mu sync.Mutex
	m, done := x.newMultiplication(plan), int64(0)
	m.stage.Hold, m.deliver = true, func(_ context.Context, o order, _ yield) error {
		mu.Lock()
		defer mu.Unlock()
		done += o.Tasks.Len()
		progress(done, plan.Tasks)
		return nil
	}
	yields, err := m.runAll(ctx)
	if err = x.explain(err); err != nil {
		return nil, mapmm.Report{}, err
	}
	source := &heldResult{info: info}
	mx := &matrix{Operand: mapmm.From(source), x: x}
	// A vector that is made as a row is read as a column.
	o := mx.newOperand(info.Rows != plan.Rows)
	o.place(yields)
	o.finish()
	source.info.Entries = o.layout.Entries
	o.layout.Info, x.matrices = source.info, append(x.matrices, mx)
	return source, x.report(), nil
}

// runAll returns the yields that hold finished cells.
func (m *multiplication) runAll(ctx context.Context) ([]yield, error) {
	if m.plan.Tasks == 0 {
		return nil, nil
	}
	m.stage.Blueprint = m.plan.Blueprint()
	batches := m.batchesFor(m.plan.Work(), m.plan.Bytes())
	want := batches * int64(m.plan.Threads)
	if m.plan.Mirrored && m.plan.TasksPerTile() == 1 {
		want *= 8 // Its tasks are uneven, so each batch gets some from all over.
	}
	cut := units.Cut(m.plan, want)
	var tasks []order
	for _, u := range cut {
		if u.Sums.Len() == 0 {
			tasks = append(tasks, order{Tasks: u.Tasks, Keep: u.Keep})
		}
	}
	a, b := m.plan.Operands()
	name := fmt.Sprintf("%s × %s", a.Name, b.Name)
	yields, err := m.runUnits(ctx, "multiply "+name, tasks, int(batches))
	if err != nil || len(tasks) == len(cut) {
		return yields, err
	}

	var reduces []order
	var kept []object
	var bytes int64
	for _, y := range yields {
		kept, bytes = append(kept, y.Result), bytes+y.Result.Size
	}
	defer m.scratch.discard(ctx, kept)
	for _, u := range cut {
		if earlier := int64(len(reduces)); u.Sums.Len() > 0 {
			reduces = append(reduces, order{Sums: kept[u.Sums.From-earlier : u.Sums.To-earlier]})
		}
	}
	if m.output == nil || bytes > smallSums {
		return m.runUnits(ctx, "add up "+name, reduces, int(batches))
	}
	sum := mapmm.NewSum(m.plan.Job, m.product.Scratch, m.output)
	defer sum.Close()
	return nil, m.scratch.addSums(ctx, m.plan.Job, kept, sum)
}

// runUnits runs one stage of about so many batches, and delivers its units meanwhile.
func (m *multiplication) runUnits(ctx context.Context, title string, orders []order, count int) ([]yield, error) {
	// The units of each wave are dealt out to its batches, so that those end together and in order.
	perWave := m.slots * ((len(orders) + count - 1) / count)
	batches, numbers := map[int]batch{}, map[int][]int{}
	yields, ready := make([]yield, len(orders)), make([]chan struct{}, len(orders))
	for i, o := range orders {
		b := i/perWave*m.slots + i%m.slots
		batches[b], numbers[b], ready[i] = batch{Units: append(batches[b].Units, o)}, append(numbers[b], i), make(chan struct{})
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	running.Go(func() {
		if err := m.runOn(ctx, title, m.stage, m.operands[:], batches, func(b int, got []yield) {
			for j, i := range numbers[b] {
				yields[i] = got[j]
				close(ready[i])
			}
		}); err != nil {
			fail(err)
		}
	})
	_ = parallel.For(ctx, units.Deliverers(m.product), len(orders), func(_ context.Context, _, i int) error {
		select {
		case <-ready[i]:
			if err := m.deliver(ctx, orders[i], yields[i]); err != nil {
				fail(err)
			}
		case <-ctx.Done():
		}
		return nil
	})
	running.Wait()
	return yields, context.Cause(ctx)
}
