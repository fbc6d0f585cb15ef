package mapmm

import (
	"cmp"
	"errors"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/partition"
)

// Blueprint is all that a plan was made from, as a value that msgpack can carry.
// A process that makes the plan again need trust none of its sizes, and can be
// given tasks by their numbers.
type Blueprint struct {
	A, B                  factor
	Capacity              Capacity
	Type                  blocks.Type
	BlockSize, Partitions int64
	Broadcast             partition.Side
	Instruction           *Instruction
	RowCuts               []int64
	Chunk                 [2]int64
	// Job and Last are what must come of it.
	Job  Job
	Last Task
}

// Blueprint returns that of a plan that was made for an Executor, and has tasks.
func (p *Plan) Blueprint() Blueprint {
	opts := p.options
	return Blueprint{
		A: p.a, B: p.b, Capacity: Capacity{p.workers, opts.Threads, opts.Memory}, Type: p.Type,
		BlockSize: opts.BlockSize, Partitions: opts.Partitions, Broadcast: opts.Broadcast, Instruction: opts.Instruction,
		RowCuts: p.rowCuts, Chunk: p.chunk, Job: p.Job, Last: p.Task(p.Tasks - 1),
	}
}

var errOtherPlan = errors.New("the plan differs from the one that this build makes; run the same build of mapmm everywhere")

// Plan makes the plan again.
func (b Blueprint) Plan() (*Plan, error) {
	opts := Options{
		Threads: b.Capacity.Threads, Type: b.Type,
		BlockSize: b.BlockSize, Partitions: b.Partitions, Broadcast: b.Broadcast, Instruction: b.Instruction,
	}
	if cut := b.Job.Cut; cut.Active {
		opts.TopK, opts.Threshold, opts.SkipDiagonal = cut.TopK, &cut.Threshold, cut.SkipDiagonal
	}
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	if !b.inRange() {
		return nil, errors.New("a size in the plan is out of range")
	}
	opts.Memory = b.Capacity.Memory
	makePlan := newPlan
	if b.Job.IsOnePass() {
		makePlan = planOnePass
	}
	p, err := makePlan(b.A, b.B, opts, b.Capacity.Workers)
	if p == nil {
		return nil, cmp.Or(err, errOtherPlan)
	}
	if p.Cut.BestFirst = b.Job.Cut.BestFirst; p.Method == SparseMethod {
		p.rowCuts = b.RowCuts
	}
	if p.alignTo(b.Chunk[0], b.Chunk[1]); p.Job != b.Job || p.Tasks == 0 || p.Task(p.Tasks-1) != b.Last {
		return nil, errOtherPlan
	}
	return p, nil
}

func (b Blueprint) inRange() bool {
	const most = 1 << 20
	within := func(n, least, most int64) bool { return least <= n && n <= most }
	for _, n := range []int64{b.A.Rows, b.A.Cols, b.B.Rows, b.B.Cols} {
		if !within(n, 0, blocks.MaxDimension) {
			return false
		}
	}
	if cuts := b.RowCuts; cuts != nil && (len(cuts) < 2 || cuts[0] != 0 || cuts[len(cuts)-1] != b.A.Rows || !slices.IsSorted(cuts)) {
		return false
	}
	c := b.Capacity
	return b.BlockSize > 0 && within(int64(c.Workers), 1, most) && within(int64(c.Threads), 1, most) && c.Memory >= MinMemory/2
}
