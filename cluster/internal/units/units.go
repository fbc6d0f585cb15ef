// Package units owns what is alike in all engines that run a plan in other processes:
// how its tasks are grouped, how a process runs a group, and the form in which that
// yields its result. Who runs a unit, and how bytes get there, is the engine's.
package units

import (
	"context"
	"io"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// Sides numbers the operands in all arrays of two.
var Sides = [2]partition.Side{partition.Left, partition.Right}

// IndexOf returns the number of a side.
func IndexOf(side partition.Side) int { return slices.Index(Sides[:], side) }

// Unit is some adjacent tasks of a plan, or the reduce of one tile.
type Unit struct {
	Tasks blocks.Range
	// Keep says that the tasks are only a share of their tile.
	Keep bool
	// Sums is the units whose sums a reduce adds up.
	Sums blocks.Range
}

// Cut returns about so many units, not counting reduces. Each is whole tiles, or else lies within one.
func Cut(plan *mapmm.Plan, want int64) (units []Unit) {
	all, perTile, length := blocks.Range{To: plan.Tasks}, plan.TasksPerTile(), saturate.CeilDiv(plan.Tasks, want)
	if length >= perTile {
		for tasks := range all.Steps(length - length%perTile) {
			units = append(units, Unit{Tasks: tasks})
		}
		return units
	}
	for tile := range all.Steps(perTile) {
		first := int64(len(units))
		for tasks := range tile.Steps(length) {
			units = append(units, Unit{Tasks: tasks, Keep: true})
		}
		units = append(units, Unit{Sums: blocks.Range{From: first, To: int64(len(units))}})
	}
	return units
}

// Balanced returns a plan of sparse × sparse with its rows cut where the left operand has its entries, and any other as it is.
func Balanced(plan *mapmm.Plan, left []shard.Outline) *mapmm.Plan {
	if plan.Method != mapmm.SparseMethod || plan.Tasks == 0 {
		return plan
	}
	return plan.WithRowCuts(shard.RowCuts(left, min(plan.Tasks, wire.MaxList-2)))
}

// GridOf returns the result's file, if other processes may write their tiles to it.
func GridOf(plan *mapmm.Plan, to mapmm.Destination) *storage.Output {
	if sink, ok := to.Sink.(interface{ File() *storage.Output }); ok && !plan.HasSparseResult() {
		return sink.File()
	}
	return nil
}

// Deliverers returns how many calls of Deliver a driver has threads and memory for.
func Deliverers(p mapmm.Product) int {
	const each = 12 << 20
	return int(max(1, min(int64(p.Threads), memory.Divide(p.Memory).Work/2/each)))
}

// Deliver puts to out what Write wrote for some tasks, unless that is nil, and says that they are done.
func Deliver(ctx context.Context, plan *mapmm.Plan, tasks blocks.Range, written io.Reader, out mapmm.Output) (err error) {
	if written != nil {
		err = Read(ctx, plan.Job, written, asTask{out, tasks.From})
	}
	for i := tasks.From; i < tasks.To && err == nil; i++ {
		err = out.Done(ctx, plan.Task(i))
	}
	return err
}

// asTask puts all blocks of a unit as those of its first task, which keeps their order.
type asTask struct {
	mapmm.Output
	index int64
}

func (o asTask) Put(ctx context.Context, task mapmm.Task, block blocks.Block) error {
	task.Index = o.index
	return o.Output.Put(ctx, task, block)
}
