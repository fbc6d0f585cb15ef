package cluster

import (
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	// Many units for each core keep the last ones short beside the job. But one of
	// less than leastWork, some milliseconds, costs too much in calls.
	leastPerCore, unitsPerCore = 4, 16
	leastWork                  = 150e6
	// unitSize bounds what a loss costs.
	unitSize  = 256 << 20
	mostUnits = 1 << 20
)

type unit struct {
	units.Unit
	// shard is the number of its finished cells, if the result is held.
	shard int
}

func cutUnits(plan *mapmm.Plan, cores int64) (cut []unit) {
	most := unitsPerCore * cores
	if plan.TasksPerTile() > 1 {
		most /= 2 // Each also costs the storing and merging of its sums.
	}
	want := min(max(leastPerCore*cores, min(most, saturate.Int(plan.Work()/leastWork)), plan.Bytes()/unitSize), mostUnits)
	for _, u := range units.Cut(plan, want) {
		cut = append(cut, unit{Unit: u})
	}
	return cut
}

// schedules describes the units to the scheduler. It is called under the lock.
func (r *multiplication) schedules() []schedule.Task {
	shards, near := slices.Concat(r.operands[0].needs(), r.operands[1].needs()), r.nearness()
	tasks := make([]schedule.Task, len(r.units))
	for i, u := range r.units {
		tile := r.groups + 1
		if u.Sums.Len() > 0 {
			tasks[i], r.groups = schedule.Task{Size: 1, Needs: []schedule.Group{tile}, Consumes: tile}, tile
		} else {
			tasks[i] = schedule.Task{Size: u.Tasks.Len(), Needs: shards, Near: near(u), InOrder: r.plan.HasSparseResult() && r.result == nil}
		}
		if u.Keep {
			tasks[i].Yields = tile
		} else if r.result != nil {
			tasks[i].Yields, r.units[i].shard = r.result.group, r.addShard(r.first+schedule.TaskID(i))
		}
	}
	return tasks
}

// streamed returns the operand that is not broadcast.
func (r *multiplication) streamed() *operand { return r.operands[units.IndexOf(r.plan.Side.Other())] }

// nearness returns what tells the workers that have a unit's share of the streamed operand, unless all do.
func (r *multiplication) nearness() func(unit) []schedule.WorkerID {
	o, plan, side := r.streamed(), r.plan, r.plan.Side.Other()
	if o.held == nil {
		return func(u unit) []schedule.WorkerID {
			box := plan.Reads(plan.Task((u.Tasks.From+u.Tasks.To)/2), side)
			if reference := [2]mapmm.Reference{plan.A, plan.B}[units.IndexOf(side)]; reference.Transposed != o.layout.Turned {
				box = box.T()
			}
			return o.holderOf(box)
		}
	}
	var readers []schedule.WorkerID
	for _, m := range r.live() {
		if !o.streamsTo(m) {
			readers = append(readers, m.id)
		}
	}
	if len(readers) == len(r.live()) {
		readers = nil
	}
	return func(unit) []schedule.WorkerID { return readers }
}

// holderOf returns the worker that holds the middle of a box, if just one shard has that.
func (o *operand) holderOf(box blocks.Box) []schedule.WorkerID {
	middle := blocks.Range{To: 1}
	line := blocks.Box{Rows: middle, Cols: box.Cols}.Moved(box.Rows.From+box.Rows.Len()/2, 0)
	if !o.layout.Info.Sparse {
		line.Cols = blocks.Range{From: box.Cols.From + box.Cols.Len()/2, To: box.Cols.From + box.Cols.Len()/2 + 1}
	}
	touches := func(p shard.Place) bool { return !p.Box.Intersect(line).IsEmpty() }
	i := slices.IndexFunc(o.layout.Places, touches)
	if i < 0 || o.held != nil || slices.ContainsFunc(o.layout.Places[i+1:], touches) {
		return nil
	}
	return []schedule.WorkerID{o.x.scheduler.Holder(o.x.shards[o.layout.Places[i].Shard])}
}
