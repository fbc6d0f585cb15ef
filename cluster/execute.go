package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

// multiplication is the stage of a job that runs the plan.
type multiplication struct {
	*execution
	plan  *mapmm.Plan
	units []unit
	// first is the scheduler's number of the first unit.
	first    schedule.TaskID
	delivery *delivery
	// committers has who first committed each unit. One that keeps its sums may be committed again.
	committers []*member
	step       int
	// outputs has each member's answer to its briefing.
	outputs map[*member]*lazy[sight]

	// grid is the result's file, if workers may write to it. briefing is what all are told of the result.
	grid     *storage.Output
	briefing briefing
	// unreadable says that the driver could not take a file that a worker wrote.
	unreadable bool
}

// Execute implements mapmm.Execution.
func (x *execution) Execute(ctx context.Context, plan *mapmm.Plan, to mapmm.Destination) (_ mapmm.Report, err error) {
	r := &multiplication{execution: x, plan: plan, step: x.step, outputs: map[*member]*lazy[sight]{}}
	defer context.AfterFunc(ctx, func() { x.fail(context.Cause(ctx)) })()
	defer func() {
		if x.product.Repeats && err == nil {
			return
		}
		// A worker that is killed leaves the file that it was writing.
		if _, _ = x.dismiss(); r.briefing.Output != "" && !r.briefing.Grid {
			storage.RemoveTempsAfter(r.briefing.Output)
		}
	}()
	if plan.Tasks > 0 {
		if err := r.run(to); err != nil {
			return mapmm.Report{}, x.explain(err)
		}
	}
	if x.product.Repeats {
		return r.report(), nil
	}
	unconfirmed, err := x.dismiss()
	if err == nil && unconfirmed && r.grid != nil {
		err = r.grid.Detach()
	}
	return r.report(), err
}

func (r *multiplication) run(to mapmm.Destination) error {
	if r.plan.Method == mapmm.SparseMethod {
		r.plan = r.plan.WithRowCuts(shard.RowCuts(r.operands[0].outlines, min(r.plan.Tasks, wire.MaxList-2)))
	}
	r.units, r.briefing.Blueprint = cutUnits(r.plan, r.cores()), r.plan.Blueprint()
	r.committers, r.delivery = make([]*member, len(r.units)), newDelivery(r.execution, r.plan, to.Output)
	defer r.delivery.discard()
	// Only the end of its seat makes sure that a worker writes no more.
	if !r.product.Repeats {
		r.locateOutput(to)
	}
	works := make([]work, len(r.units))
	for i := range works {
		works[i] = func(ctx context.Context, m *member) (func(bool), error) { return r.attempt(ctx, m, i) }
	}
	r.update(func() {
		r.first = schedule.TaskID(len(r.work))
		tasks := r.schedulesOf(r.plan, r.units)
		r.settle(tasks)
		r.add(tasks, works)
		r.lastUnits = r.committers
	})
	err := r.wait(func() bool { return r.scheduler.Done() })
	return cmp.Or(err, r.delivery.finish())
}

// locateOutput finds what workers must see to write the result themselves.
func (r *multiplication) locateOutput(to mapmm.Destination) {
	b := &r.briefing
	if sink, ok := to.Sink.(interface{ File() *storage.Output }); ok && !r.plan.HasSparseResult() {
		if path, err := files.Resolve(sink.File().TempPath()); err == nil {
			r.grid, b.Output, b.OutputName, b.Grid = sink.File(), path, sink.File().Name(), true
		}
	} else if target, ok := to.Target.(formats.FileTarget); ok && target.Path() != "" {
		if dir, err := files.Resolve(filepath.Dir(target.Path())); err == nil {
			r.nonces.Plant(dir)
			b.Output, b.OutputName = filepath.Join(dir, r.nonces.Name), target.Path()
		}
	}
}

func (r *multiplication) outputOf(m *member) *lazy[sight] {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.outputs[m] == nil {
		r.outputs[m] = &lazy[sight]{}
	}
	return r.outputs[m]
}

func (r *multiplication) brief(m *member) (sight, error) {
	return r.outputOf(m).get(func() (_ sight, err error) {
		b := r.briefing
		for side, o := range r.operands {
			if b.Operands[side], err = o.routeTo(m, r.plan); err != nil {
				return sight{}, err
			}
			if o.streamsTo(m) {
				r.openTunnel(m)
			}
		}
		m.mayWrite.Store(b.Grid)
		output, err := briefCall.Call(m.ctx, m.peer, toStep(m.seat, r.step, b))
		if err == nil && !output.Reaches {
			m.mayWrite.Store(false)
		}
		return output, err
	})
}

func (r *multiplication) request(m *member, i int) runRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	u := r.units[i]
	request := runRequest{Directory: r.directoryFor(m), Tasks: u.tasks, Keep: u.keep, Unit: i, ToFile: !r.unreadable}
	index := map[*member]int{}
	for kept := u.sums.From; kept < u.sums.To; kept++ {
		holder := r.members[r.scheduler.Holder(r.first+schedule.TaskID(kept))]
		if index[holder] == 0 {
			request.Sums = append(request.Sums, keptSums{Holder: holder.address()})
			index[holder] = len(request.Sums)
		}
		sums := &request.Sums[index[holder]-1]
		sums.Units = append(sums.Units, int(kept))
	}
	return request
}

// attempt runs unit i. What it sends back counts for nothing until it is committed.
func (r *multiplication) attempt(ctx context.Context, m *member, i int) (func(bool), error) {
	if _, err := r.brief(m); err != nil {
		return nil, err
	}
	request, spool := r.request(m, i), r.product.Scratch.NewFile()
	got := result{unit: r.units[i], file: spool}
	reply, err := runCall.Stream(ctx, m.peer, toStep(m.seat, r.step, request), func(data io.Reader) (err error) {
		got.size, err = io.Copy(io.NewOffsetWriter(spool, 0), data)
		return err
	})
	if err == nil && reply.File != "" {
		err = r.take(reply, &got)
	}
	if err != nil {
		_ = got.file.Close()
		return nil, err
	}
	return func(committed bool) {
		if m.received = max(m.received, reply.Received); request.Directory != nil {
			m.knows = max(m.knows, request.Directory.Version)
		}
		if !committed || r.committers[i] != nil {
			_ = got.file.Close()
			return
		}
		r.committers[i], m.tasks = m, m.tasks+got.tasks.Len()
		r.delivery.put(got)
	}, nil
}

// take opens and removes a file that a worker wrote, so that it no longer depends on that worker.
func (r *multiplication) take(reply runReply, got *result) error {
	if !storage.IsTempAfter(r.briefing.Output, reply.File) {
		return errBadResult
	}
	file, err := os.Open(reply.File)
	if err == nil {
		_, _ = got.file.Close(), os.Remove(reply.File)
		got.file, got.size = file, reply.Bytes
		if info, statErr := file.Stat(); statErr != nil || info.Size() != reply.Bytes {
			err = errors.New("it is not whole")
		}
	}
	if err != nil {
		r.update(func() { r.unreadable = true })
		return &wire.Fault{Lost: true, Culprit: nobody, Message: storage.Describe("take", reply.File, err).Error()}
	}
	return nil
}
