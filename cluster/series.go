package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
)

// Next implements mapmm.Series. An operand that the job did not start with, or make, goes from the driver to the workers.
func (x *execution) Next(a, b mapmm.Operand) error {
	var next [2]*matrix
	for side, o := range [2]mapmm.Operand{a, b} {
		switch source := o.Source().(type) {
		case *heldResult:
			next[side] = source.matrix
		case *spread:
			if next[side] = x.namedAs(o); next[side] == nil {
				return errors.New("only the operand that is kept may lie on the workers' own disks")
			}
		default:
			if next[side] = x.namedAs(o); next[side] == nil {
				next[side] = &matrix{Operand: o, x: x, info: source.Info(), file: noFile, passing: true, private: "it came after the job had started"}
			}
		}
	}
	if slices.ContainsFunc(x.sides[:], func(mx *matrix) bool { return mx.passing }) {
		if err := x.dropPassing(); err != nil {
			return err
		}
	}
	x.sides, x.operands = next, [2]*operand{}
	return nil
}

// dropPassing frees the operands that served only the last product.
func (x *execution) dropPassing() error {
	// Backups of that product may still be on their way out.
	if err := x.wait(func() bool { return len(x.attempts) == 0 }); err != nil {
		return err
	}
	// Handlers that hold a slot may still be reading them.
	defer x.senders.takeAll()()
	x.mu.Lock()
	defer x.mu.Unlock()
	clear(x.work[x.delivered.From:x.delivered.To])
	x.loaded = slices.DeleteFunc(x.loaded, func(o *operand) bool {
		if o.passing {
			delete(x.held, driverShard(o.number))
			if o.free(); o.held != nil {
				_ = o.held.Close() // It is only scratch.
			}
		}
		return o.passing
	})
	return nil
}

// heldResult is the source of a product that lies on the workers that made it. Its shards
// stay until the job ends, since any that is lost is made again from those before it.
type heldResult struct{ matrix *matrix }

func (h *heldResult) Info() formats.Info { return h.matrix.info }

func (*heldResult) Verify() error { return nil }

func (*heldResult) Close() error { return nil }

// Hold implements mapmm.Series. Each unit's share of the result becomes a shard.
func (x *execution) Hold(ctx context.Context, plan *mapmm.Plan, info formats.Info, progress func(done, total int64)) (formats.Source, mapmm.Report, error) {
	if slices.ContainsFunc(x.sides[:], func(mx *matrix) bool { return mx.passing }) {
		return nil, mapmm.Report{}, errors.New("a result can be held only if the job started with its operands")
	}
	defer context.AfterFunc(ctx, func() { x.fail(context.Cause(ctx)) })()
	source := &heldResult{}
	source.matrix = &matrix{Operand: mapmm.From(source), x: x, info: info, file: noFile}
	// A vector that is made as a row is read as a column.
	o := source.matrix.newOperand(info.Rows != plan.Rows)
	r := x.newMultiplication(plan, o)
	if err := r.hold(progress); err != nil {
		return nil, mapmm.Report{}, x.explain(err)
	}
	o.layout.Info = info
	o.finishLayout()
	source.matrix.info.Entries, o.layout.Info.Entries = o.layout.Entries, o.layout.Entries
	return source, r.report(), nil
}

func (r *multiplication) hold(progress func(done, total int64)) error {
	if r.plan.Tasks == 0 {
		return nil
	}
	outlines, done := map[int][]shard.Outline{}, int64(0)
	r.commit = func(i int, got result, reply runReply) {
		_, outlines[i], done = got.file.Close(), reply.Outlines, done+got.Tasks.Len()
		progress(done, r.plan.Tasks)
	}
	r.start()
	if err := r.wait(func() bool { return r.scheduler.Complete(r.result.group) }); err != nil {
		return err
	}
	for i, u := range r.units {
		for _, outline := range outlines[i] {
			r.result.place(u.shard, outline, 0)
		}
	}
	return nil
}

// settle has each unit run where it ran in the last product of the same operand, which
// has left its share of that there. It is called under the lock.
func (r *multiplication) settle(tasks []schedule.Task) {
	o := r.streamed()
	if len(o.lastUnits) == len(tasks) {
		for i, m := range o.lastUnits {
			if m != nil && !m.lost && r.units[i].Sums.Len() == 0 {
				tasks[i].Near, tasks[i].Settled = []schedule.WorkerID{m.id}, true
			}
		}
	}
	o.lastUnits = r.committers
}
