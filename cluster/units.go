package cluster

import (
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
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
	// firstTileGroup follows the groups of the two operands' shards.
	firstTileGroup = 3
)

// unit is some adjacent tasks of a plan, or the reduce of one tile.
type unit struct {
	tasks blocks.Range
	// keep says that the tasks are only a share of their tile.
	keep bool
	// sums is the units whose sums a reduce adds up.
	sums blocks.Range
}

// cutUnits returns units that each are whole tiles, or else lie within one.
func cutUnits(plan *mapmm.Plan, cores int64) (units []unit) {
	bytes := saturate.Add(plan.OperandBytes(sides[0]), plan.OperandBytes(sides[1]), plan.ResultBytes())
	want := min(max(leastPerCore*cores, min(unitsPerCore*cores, saturate.Int(plan.Work()/leastWork)), bytes/unitSize), mostUnits)
	all, perTile := blocks.Range{To: plan.Tasks}, plan.TasksPerTile()
	length := saturate.CeilDiv(plan.Tasks, want)
	if length >= perTile {
		for tasks := range all.Steps(length - length%perTile) {
			units = append(units, unit{tasks: tasks})
		}
		return units
	}
	for tile := range all.Steps(perTile) {
		first := int64(len(units))
		for tasks := range tile.Steps(length) {
			units = append(units, unit{tasks: tasks, keep: true})
		}
		units = append(units, unit{sums: blocks.Range{From: first, To: int64(len(units))}})
	}
	return units
}

// schedulesOf describes units to the scheduler. It is called under the lock.
func (x *execution) schedulesOf(plan *mapmm.Plan, units []unit) []schedule.Task {
	var shards []schedule.Group
	for _, o := range x.operands {
		if o.held == nil {
			shards = append(shards, o.group())
		}
	}
	near := x.nearness(plan)
	tasks, tile := make([]schedule.Task, len(units)), firstTileGroup+x.tileGroups
	defer func() { x.tileGroups = tile - firstTileGroup }()
	for i, u := range units {
		if u.sums.Len() > 0 {
			tasks[i], tile = schedule.Task{Size: 1, Needs: []schedule.Group{tile}, Consumes: tile}, tile+1
			continue
		}
		if tasks[i] = (schedule.Task{Size: u.tasks.Len(), Needs: shards, Near: near(u), InOrder: plan.HasSparseResult()}); u.keep {
			tasks[i].Yields = tile
		}
	}
	return tasks
}

// nearness returns what tells the workers that have a unit's share of the streamed operand, unless all do.
func (x *execution) nearness(plan *mapmm.Plan) func(unit) []schedule.WorkerID {
	o := x.operandAt(plan.Side.Other())
	if o.held == nil {
		return func(u unit) []schedule.WorkerID { return o.holderOf(plan, u) }
	}
	var readers []schedule.WorkerID
	for _, m := range x.live() {
		if !o.streamsTo(m) {
			readers = append(readers, m.id)
		}
	}
	if len(readers) == len(x.live()) {
		readers = nil
	}
	return func(unit) []schedule.WorkerID { return readers }
}

// holderOf returns the holder of the middle of what a unit reads, if just one shard has that.
func (o *operand) holderOf(plan *mapmm.Plan, u unit) []schedule.WorkerID {
	box := plan.Reads(plan.Task((u.tasks.From+u.tasks.To)/2), sides[o.side])
	if reference := [2]mapmm.Reference{plan.A, plan.B}[o.side]; reference.Transposed != o.layout.Turned {
		box = box.T()
	}
	middle := blocks.Range{To: 1}
	line := blocks.Box{Rows: middle, Cols: box.Cols}.Moved(box.Rows.From+box.Rows.Len()/2, 0)
	if !o.layout.Info.Sparse {
		line.Cols = blocks.Range{From: box.Cols.From + box.Cols.Len()/2, To: box.Cols.From + box.Cols.Len()/2 + 1}
	}
	touches := func(p shard.Place) bool { return !p.Box.Intersect(line).IsEmpty() }
	i := slices.IndexFunc(o.layout.Places, touches)
	if i < 0 || slices.ContainsFunc(o.layout.Places[i+1:], touches) {
		return nil
	}
	return []schedule.WorkerID{o.x.scheduler.Holder(schedule.TaskID(o.layout.Places[i].Shard))}
}
