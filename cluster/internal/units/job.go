package units

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/internal/spill"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

// ThreadBytes is what a thread needs, beyond its plan, to fetch operands and send results.
const ThreadBytes = 3 << 20

// Job is a plan and its operands, in a process that runs units.
type Job struct {
	Plan     *mapmm.Plan
	operands operandsByName
}

// operandsByName is the opener of a runner. The same file may be both operands,
// in two forms, so they go by their sides.
type operandsByName map[string]shard.Operand

func (o operandsByName) Open(_ context.Context, name string) (formats.Source, error) {
	return o[name], nil
}

// NewJob returns a job that still lacks its operands.
func NewJob(b mapmm.Blueprint) (*Job, error) {
	plan, err := b.Plan()
	if err != nil {
		return nil, err
	}
	// The operands come scaled.
	plan.A.Descriptor, plan.B.Descriptor, plan.A.Norm, plan.B.Norm = string(Sides[0]), string(Sides[1]), "", ""
	return &Job{plan, operandsByName{}}, nil
}

// SetOperand gives a side the operand that was made from a layout.
func (j *Job) SetOperand(side int, operand shard.Operand, l shard.Layout) error {
	if !fitsPlan(l, j.Plan, side) {
		return errors.New("an operand is not laid out as the plan needs it")
	}
	j.operands[string(Sides[side])] = operand
	return nil
}

// fitsPlan holds a layout to what the kernels take for granted.
func fitsPlan(l shard.Layout, plan *mapmm.Plan, side int) bool {
	a, b := plan.Operands()
	planned, transposed := [2]formats.Info{a, b}[side], [2]mapmm.Reference{plan.A, plan.B}[side].Transposed
	if l.Type != plan.Type || l.Info.Sparse != planned.Sparse {
		return false
	}
	if planned.Sparse {
		return l.Turned == (transposed != plan.Swapped)
	}
	return l.Turned == l.Info.ColMajor && planned.ColMajor == (l.Turned != transposed)
}

// OpenRunner follows SetOperand for both sides.
func (j *Job) OpenRunner(ctx context.Context, scratch *spill.Store) (mapmm.Runner, error) {
	return mapmm.OpenRunner(ctx, j.Plan.Job, mapmm.Host{Opener: j.operands, Scratch: scratch}, mapmm.Options{})
}

// Run puts to out what some tasks yield, in their order.
func (j *Job) Run(ctx context.Context, runner mapmm.Runner, tasks blocks.Range, out mapmm.Output) (err error) {
	if tasks.From < 0 || tasks.To > j.Plan.Tasks {
		return errors.New("the plan has no such tasks")
	}
	for i := tasks.From; i < tasks.To && err == nil; i++ {
		if task := j.Plan.Task(i); !task.Box().IsEmpty() {
			err = runner.Run(ctx, task, out)
		}
	}
	return err
}

// JoinGrid returns the output that writes tiles to the driver's file, which GridOf found there.
func (j *Job) JoinGrid(file *storage.Output) (_ mapmm.Output, closeIt func()) {
	return mapmm.GridOutput(j.Plan.Header(), npy.Join(file, j.Plan.Header()))
}

// Collect makes a shard of the finished cells that compute puts.
func Collect(result shard.Result, compute func(mapmm.Output) error) (shard.Held, []shard.Outline, error) {
	return result.Collect(func(put shard.Put) error { return compute(collector(put)) })
}

// collector is the mapmm.Output of a result that is held.
type collector shard.Put

func (c collector) Put(_ context.Context, task mapmm.Task, block blocks.Block) error {
	return c(task.Box(), block)
}

func (collector) Done(context.Context, mapmm.Task) error { return nil }
