package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/dustin/go-humanize"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/npy"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

// assignment is a briefed seat's means of running units.
type assignment struct {
	plan     *mapmm.Plan
	operands operandsByName
	// room is the memory of the runner, which is closed when that is evicted.
	room    tenant
	runner  lazy[mapmm.Runner]
	threads slots
	// sortBytes is the part of room in which bands are gathered.
	sortBytes int64

	// output says whether the seat reaches the result: grid if that is set, and else the folder of nonce.
	output      sight
	grid        mapmm.Output
	file        *storage.Output
	closeOutput func()
	nonce       string
}

// operandsByName is the opener of a runner. The same file may be both operands,
// in two forms, so they go by their sides.
type operandsByName map[string]shard.Operand

func (o operandsByName) Open(_ context.Context, name string) (formats.Source, error) {
	return o[name], nil
}

// host is a mapmm.Host.
type host struct {
	operandsByName
	resources reblock.Resources
}

func (h host) Resources() reblock.Resources { return h.resources }

func (s *step) brief(_ context.Context, b briefing, _ io.Writer) (sight, error) {
	a, err := s.briefed.get(func() (*assignment, error) {
		plan, err := b.Blueprint.Plan()
		if err != nil {
			return nil, err
		}
		plan.A.Descriptor, plan.B.Descriptor = string(sides[0]), string(sides[1])
		a := &assignment{plan: plan, operands: operandsByName{}, closeOutput: func() {}}
		sorting, err := s.worker.fit(a, b.Blueprint.Capacity)
		if err != nil {
			return nil, err
		}
		means := shard.Means{Locate: s.locate, Scratch: s.worker.scratch, Sorting: sorting}
		left, err := s.left.get(func() (laidOut, error) { return s.first.layOut(0, b.Operands[0], plan, means) })
		if err == nil && !fitsPlan(left.layout, plan, 0) {
			err = errLayout
		}
		if err != nil {
			return nil, err
		}
		right, err := s.layOut(1, b.Operands[1], plan, means)
		if err != nil {
			return nil, err
		}
		a.operands[string(sides[0])], a.operands[string(sides[1])] = left.Operand, right.Operand
		s.atEnd(func() { s.worker.admission.drop(&a.room) })
		a.output = sightOf(s.reachOutput(a, b))
		return a, nil
	})
	if err != nil {
		return sight{}, err
	}
	return a.output, nil
}

// laidOut is an operand, and the layout that it was made from.
type laidOut struct {
	shard.Operand
	layout shard.Layout
}

var errLayout = errors.New("an operand is not laid out as the plan needs it")

// layOut returns an operand that lasts as long as the step.
func (s *step) layOut(side int, r route, plan *mapmm.Plan, means shard.Means) (laidOut, error) {
	if !fitsPlan(r.Layout, plan, side) {
		return laidOut{}, errLayout
	}
	operand, err := s.operand(side, r, plan.Type, means)
	if err == nil {
		s.atEnd(operand.Free)
	}
	return laidOut{operand, r.Layout}, err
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

// fit gives a job as many threads as the worker has memory for, and returns its slots for gathering bands.
func (w *Worker) fit(a *assignment, planned mapmm.Capacity) (sorting slots, _ error) {
	shared, each := saturate.Add(a.plan.Steps.CacheBytes, shard.SortBytes), saturate.Add(a.plan.ThreadBytes, unitBytes)
	threads := min(int64(w.opts.Threads), int64(a.plan.Threads), (w.budget.Work-shared)/each)
	if threads < 1 && planned.Memory > w.budget.planMemory() {
		return nil, &wire.Fault{Lost: true, Culprit: unfit, Message: fmt.Sprintf("%s has too little memory for a job that was planned without it: a task needs %s",
			w.identity.Name, humanize.IBytes(uint64(saturate.Add(shared, each))))}
	}
	threads = max(1, threads)
	bytes := min(w.budget.Work, saturate.Add(shared, saturate.Mul(threads, each)))
	moreSorts := min(threads-1, (w.budget.Work-bytes)/shard.SortBytes)
	a.threads, a.room.bytes = make(slots, threads), bytes+moreSorts*shard.SortBytes
	a.sortBytes = (1 + moreSorts) * shard.SortBytes
	a.room.evict = func() {
		if runner, _ := a.runner.get(nil); runner != nil {
			_ = runner.Close() // Its operands neither change nor close.
		}
		a.runner = lazy[mapmm.Runner]{}
	}
	return make(slots, 1+moreSorts), nil
}

func (s *step) operand(side int, r route, t blocks.Type, means shard.Means) (shard.Operand, error) {
	if t == blocks.Float32 {
		return operandOf[float32](s, side, r, means)
	}
	return operandOf[float64](s, side, r, means)
}

func operandOf[T blocks.Float](s *step, side int, r route, means shard.Means) (shard.Operand, error) {
	if err := r.Pieces.Validate(); err != nil {
		return nil, err
	}
	switch {
	case r.Direct:
		source, err := s.open(side)
		if err != nil {
			return nil, err
		}
		return shard.Direct[T](s.ctx, r.Layout, source, reblock.Resources{Threads: 1, Memory: shard.SortBytes, Scratch: means.Scratch})
	case r.Pieces.Size > 0:
		return shard.Copied[T](s.ctx, r.Layout, s.replica.Open(r.Pieces), means)
	}
	return shard.Assemble[T](s.ctx, r.Layout, means)
}

// reachOutput relies on the name of the driver's file, which nobody could have guessed.
func (s *seat) reachOutput(a *assignment, b briefing) (err error) {
	defer func() {
		if errors.Is(err, fs.ErrNotExist) {
			err = errors.New("the worker does not see its folder")
		}
	}()
	if !storage.IsTempName(b.Output) {
		return errors.New("it is not a file in a folder")
	}
	if !b.Grid {
		a.nonce = b.Output
		_, err := s.worker.roots.Stat(b.Output)
		return err
	}
	file, err := s.worker.roots.OpenTemp(b.Output, 0)
	if err != nil {
		return err
	}
	a.file = storage.Join(file, b.OutputName)
	a.grid, a.closeOutput = mapmm.GridOutput(a.plan.Header(), npy.Join(a.file, a.plan.Header()))
	return nil
}
