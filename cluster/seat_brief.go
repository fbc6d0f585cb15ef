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
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

// assignment is a briefed seat's means of running units.
type assignment struct {
	*units.Job
	// room is the memory of the runner, which is closed when that is evicted.
	room    tenant
	runner  lazy[mapmm.Runner]
	threads slots
	// sorting has a slot for each band that room lets be gathered at once.
	sorting slots
	// result is set if that stays here.
	result shard.Result

	// output says whether the seat reaches the result: grid or chunks if that is set, and else the folder of nonce.
	output      sight
	grid        mapmm.Output
	file        *storage.Output
	closeOutput func()
	nonce       string
	chunks      *units.Chunks
}

func (s *step) brief(_ context.Context, b briefing, _ io.Writer) (sight, error) {
	a, err := s.briefed.get(func() (*assignment, error) {
		job, err := units.NewJob(b.Blueprint)
		if err != nil {
			return nil, err
		}
		a := &assignment{Job: job, closeOutput: func() {}}
		if err := s.worker.fit(a, b.Blueprint.Capacity); err != nil {
			return nil, err
		}
		for side, r := range b.Operands {
			operand, err := s.layOut(r)
			if err == nil {
				err = job.SetOperand(side, operand.Operand, operand.layout)
			}
			if err != nil {
				return nil, err
			}
		}
		s.atEnd(func() { s.worker.admission.drop(&a.room) })
		if b.Hold {
			a.result = shard.NewResult(job.Plan.Header(), s.worker.scratch)
			s.first.atEnd(func() { _ = a.result.Close() })
		} else {
			a.output = sightOf(s.reachOutput(a, b))
		}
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

// laidKey names an operand that lasts. One product may want it as pieces, and another not.
type laidKey struct {
	number   int
	asPieces bool
}

// layOut returns an operand that lasts as long as the seat or, if it is passing, as the step.
func (s *step) layOut(r route) (laidOut, error) {
	if r.Passing {
		return s.assemble(r)
	}
	return s.operands.of(laidKey{r.Number, r.Pieces.Size > 0}).get(func() (laidOut, error) { return s.first.assemble(r) })
}

func (s *step) assemble(r route) (laidOut, error) {
	open := operandOf[float64]
	if r.Layout.Type == blocks.Float32 {
		open = operandOf[float32]
	}
	operand, err := open(s, r, shard.Means{Locate: s.locate, Scratch: s.worker.scratch, Sorting: func() chan struct{} { return *s.sorting.Load() }})
	if err == nil {
		s.atEnd(operand.Free)
	}
	return laidOut{operand, r.Layout}, err
}

// fit gives a job as many threads as the worker has memory for.
func (w *Worker) fit(a *assignment, planned mapmm.Capacity) error {
	shared, each := saturate.Add(a.Plan.Steps.CacheBytes, shard.SortBytes), saturate.Add(a.Plan.ThreadBytes, units.ThreadBytes)
	threads := min(int64(w.opts.Threads), int64(a.Plan.Threads), (w.budget.Work-shared)/each)
	if threads < 1 && planned.Memory > w.budget.planMemory() {
		return &wire.Fault{Lost: true, Culprit: unfit, Message: fmt.Sprintf("%s has too little memory for a job that was planned without it: a task needs %s",
			w.identity.Name, humanize.IBytes(uint64(saturate.Add(shared, each))))}
	}
	threads = max(1, threads)
	bytes := min(w.budget.Work, saturate.Add(shared, saturate.Mul(threads, each)))
	moreSorts := min(threads-1, (w.budget.Work-bytes)/shard.SortBytes)
	a.threads, a.room.bytes = make(slots, threads), bytes+moreSorts*shard.SortBytes
	a.sorting = make(slots, 1+moreSorts)
	a.room.evict = func() {
		if runner, _ := a.runner.get(nil); runner != nil {
			_ = runner.Close() // Its operands neither change nor close.
		}
		a.runner = lazy[mapmm.Runner]{}
	}
	return nil
}

func operandOf[T blocks.Float](s *step, r route, means shard.Means) (shard.Operand, error) {
	if err := r.Pieces.Validate(); err != nil {
		return nil, err
	}
	switch {
	case r.Direct:
		source, err := s.open(r.File)
		if err != nil {
			return nil, err
		}
		return shard.Direct[T](s.ctx, r.Layout, source, means)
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
	if b.Chunks != nil {
		a.chunks, err = a.JoinChunks(s.ctx, *b.Chunks, s.worker.roots, s.worker.scratch)
		return err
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
	a.grid, a.closeOutput = a.JoinGrid(a.file)
	return nil
}
