package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

// multiplication is the stage of a job that runs one plan.
type multiplication struct {
	*execution
	plan     *mapmm.Plan
	operands [2]*operand
	// result is set if that stays on the workers.
	result *operand
	step   int
	units  []unit
	// first is the scheduler's number of the first unit.
	first schedule.TaskID
	// committers has who first committed each unit, which commit is then told of, under the
	// lock. One that keeps its sums or its result may be committed again.
	committers []*member
	commit     func(unit int, got result, reply runReply)
	// outputs has each member's answer to its briefing.
	outputs lazies[*member, sight]

	// grid is the result's file, if workers may write to it. briefing is what all are told of the result.
	grid     *storage.Output
	briefing briefing
	// unreadable says that the driver could not take a file that a worker wrote.
	unreadable bool
}

func (x *execution) newMultiplication(plan *mapmm.Plan, result *operand) *multiplication {
	x.steps++
	r := &multiplication{execution: x, plan: units.Balanced(plan, x.operands[0].outlines), operands: x.operands, result: result, step: x.steps}
	if r.briefing.Hold = result != nil; r.briefing.Hold {
		r.step = lastingStep(r.step)
	}
	return r
}

// Execute implements mapmm.Execution.
func (x *execution) Execute(ctx context.Context, plan *mapmm.Plan, to mapmm.Destination) (_ mapmm.Report, err error) {
	r := x.newMultiplication(plan, nil)
	defer context.AfterFunc(ctx, func() { x.fail(context.Cause(ctx)) })()
	defer func() {
		if to.More && err == nil {
			return
		}
		// A worker that is killed leaves the file that it was writing.
		if _, _ = x.dismiss(); r.briefing.Output != "" && !r.briefing.Grid {
			storage.RemoveTempsAfter(r.briefing.Output)
		}
	}()
	if plan.Tasks > 0 {
		err = r.deliver(to)
	}
	// The operands of earlier products may have been read again.
	if err = x.explain(err); err != nil {
		return mapmm.Report{}, err
	}
	if to.More {
		return r.report(), nil
	}
	unconfirmed, err := x.dismiss()
	if err == nil && unconfirmed && r.grid != nil {
		err = r.grid.Detach()
	}
	report := r.report()
	r.noteOutput(&report)
	return report, err
}

func (r *multiplication) deliver(to mapmm.Destination) error {
	d := newDelivery(r.execution, r.plan, to.Output)
	defer d.discard()
	r.commit = func(_ int, got result, _ runReply) { d.put(got) }
	// Only the end of its seat makes sure that a worker writes no more.
	if !to.More {
		r.locateOutput(to)
	}
	r.start()
	err := r.wait(func() bool { return r.scheduler.Done() })
	r.delivered = blocks.Range{From: int64(r.first), To: int64(r.first) + int64(len(r.units))}
	return cmp.Or(err, d.finish())
}

// start gives the units to the scheduler.
func (r *multiplication) start() {
	r.units, r.briefing.Blueprint = cutUnits(r.plan, r.cores()), r.plan.Blueprint()
	r.committers = make([]*member, len(r.units))
	works := make([]work, len(r.units))
	for i := range works {
		works[i] = func(ctx context.Context, m *member) (func(bool), error) { return r.attempt(ctx, m, i) }
	}
	r.update(func() {
		r.first = schedule.TaskID(len(r.work))
		tasks := r.schedules()
		r.settle(tasks)
		r.add(tasks, works)
	})
}

// locateOutput finds what workers must see to write the result themselves.
func (r *multiplication) locateOutput(to mapmm.Destination) {
	b := &r.briefing
	if grid := units.GridOf(r.plan, to); grid != nil {
		if path, err := files.Resolve(grid.TempPath()); err == nil {
			r.grid, b.Output, b.OutputName, b.Grid = grid, path, grid.Name(), true
		}
	} else if b.Chunks = units.Invite(r.plan, to); b.Chunks != nil {
		b.Output, b.OutputName = b.Chunks.Token, b.Chunks.Name
	} else if target, ok := to.Target.(formats.FileTarget); ok && target.Path() != "" {
		if dir, err := files.Resolve(filepath.Dir(target.Path())); err == nil {
			r.nonces.Plant(dir)
			b.Output, b.OutputName = filepath.Join(dir, r.nonces.Name), target.Path()
		}
	}
}

func (r *multiplication) brief(m *member) (sight, error) {
	return r.outputs.of(m).get(func() (_ sight, err error) {
		b := r.briefing
		for side, o := range r.operands {
			if b.Operands[side], err = o.routeFor(m, r.plan, sides[side]); err != nil {
				return sight{}, err
			}
		}
		if b.Grid {
			m.mayWrite.Store(true)
		}
		output, err := briefCall.Call(m.ctx, m.peer, toStep(m.seat, r.step, b))
		if err == nil && b.Grid && !output.Reaches {
			m.mayWrite.Store(false)
		}
		return output, err
	})
}

func (r *multiplication) request(m *member, i int) runRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	u := r.units[i]
	request := runRequest{Directory: r.directoryFor(m), Tasks: u.Tasks, Keep: u.Keep, Unit: i, Shard: u.shard, ToFile: !r.unreadable}
	index := map[*member]int{}
	for kept := u.Sums.From; kept < u.Sums.To; kept++ {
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
		m.received = max(m.received, reply.Received)
		if m.learned(request.Directory); committed && r.result != nil {
			r.publish(r.result.group)
		}
		if !committed || r.committers[i] != nil {
			_ = got.file.Close()
			return
		}
		r.committers[i], m.tasks = m, m.tasks+got.Tasks.Len()
		r.commit(i, got, reply)
	}, nil
}

// take opens and removes a file that a worker wrote, so that it no longer depends on that worker.
func (r *multiplication) take(reply runReply, got *result) error {
	if !storage.IsTempAfter(r.briefing.Output, reply.File) {
		return units.ErrBadResult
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
