package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/mapmm"
)

var errNotBriefed = errors.New("the worker has no plan for the job")

func (s *step) run(ctx context.Context, request runRequest, data io.Writer) (reply runReply, err error) {
	a, _ := s.briefed.get(nil)
	if a == nil {
		return reply, errNotBriefed
	}
	s.learn(request.Directory)
	compute := func(out mapmm.Output) error { return cmp.Or(s.compute(ctx, a, request, out), s.verifyShards()) }
	switch {
	case request.Keep:
		err = s.keep(a, request.Unit, compute)
	case a.result != nil:
		reply.Outlines, err = s.holdResult(a, request.Shard, compute)
	case a.grid != nil:
		// The thread is free for the next unit while this one waits for the disk.
		if err = compute(a.grid); err == nil {
			err = a.file.Flush()
		}
	case a.chunks != nil:
		err = writeResults(a.plan.Job, data, a.chunks.before(ctx, compute))
	case request.ToFile && a.output.Reaches:
		reply, err = s.toFile(a, data, compute)
	default:
		err = writeResults(a.plan.Job, data, compute)
	}
	reply.Received = s.received.Load()
	return reply, err
}

// compute runs a unit or a reduce, once there is memory and a thread for it.
func (s *step) compute(ctx context.Context, a *assignment, request runRequest, out mapmm.Output) error {
	w := s.worker
	if tasks := request.Tasks; tasks.From < 0 || tasks.To > a.plan.Tasks {
		return errors.New("the plan has no such tasks")
	}
	if err := w.admission.enter(ctx, &a.room); err != nil {
		return err
	}
	defer w.admission.leave(&a.room)
	s.sorting.Store(&a.sorting)
	return a.threads.run(ctx, func() error {
		return w.threads.run(ctx, func() error {
			sum := mapmm.NewSum(a.plan.Job, w.scratch, out)
			defer sum.Close()
			if err := s.runTasks(ctx, a, request.Tasks, sum); err != nil {
				return err
			}
			for _, kept := range request.Sums {
				if err := s.gatherSums(ctx, a, kept, sum); err != nil {
					return err
				}
			}
			// Only a unit that keeps its sums has any left, and only its output takes them.
			return sum.Flush(ctx)
		})
	})
}

func (s *step) runTasks(ctx context.Context, a *assignment, tasks blocks.Range, out mapmm.Output) error {
	runner, err := a.runner.get(func() (mapmm.Runner, error) {
		// The runner outlives this unit.
		return mapmm.OpenRunner(s.ctx, a.plan.Job, mapmm.Host{Opener: a.operands, Scratch: s.worker.scratch}, mapmm.Options{})
	})
	for i := tasks.From; i < tasks.To && err == nil; i++ {
		if task := a.plan.Task(i); !task.Box().IsEmpty() {
			err = runner.Run(ctx, task, out)
		}
		s.tasks.Add(1)
	}
	return err
}

// holdResult makes a shard of a unit's finished cells.
func (s *step) holdResult(a *assignment, id int, compute func(mapmm.Output) error) ([]shard.Outline, error) {
	held, outlines, err := a.result.Collect(func(put shard.Put) error { return compute(collector(put)) })
	if err == nil {
		s.keepShard(id, &heldShard{Held: held})
	}
	return outlines, err
}

// collector is the mapmm.Output of a result that is held.
type collector shard.Put

func (c collector) Put(_ context.Context, task mapmm.Task, block blocks.Block) error {
	return c(task.Box(), block)
}

func (collector) Done(context.Context, mapmm.Task) error { return nil }

// keep holds a unit's partial sums in scratch for the reduce.
func (s *step) keep(a *assignment, unit int, compute func(mapmm.Output) error) error {
	file := s.worker.scratch.NewFile()
	w := io.NewOffsetWriter(file, 0)
	if err := writeResults(a.plan.Job, w, compute); err != nil {
		return errors.Join(err, file.Close())
	}
	size, _ := w.Seek(0, io.SeekCurrent)
	s.atEnd(func() { _ = file.Close() })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sums[unit] = io.NewSectionReader(file, 0, size)
	return nil
}

func (s *step) gatherSums(ctx context.Context, a *assignment, kept keptSums, sum mapmm.Output) error {
	if kept.Holder.Seat == s.id {
		return s.replaySums(ctx, a, kept.Units, sum)
	}
	return pull(ctx, s, sumsCall, &kept.Holder, kept.Units, func(r io.Reader) error { return readResults(ctx, a.plan.Job, r, sum) })
}

func (s *step) replaySums(ctx context.Context, a *assignment, units []int, sum mapmm.Output) error {
	for _, unit := range units {
		s.mu.Lock()
		kept := s.sums[unit]
		s.mu.Unlock()
		if kept == nil {
			return errors.New("the worker holds no such sums")
		}
		if err := readResults(ctx, a.plan.Job, io.NewSectionReader(kept, 0, kept.Size()), sum); err != nil {
			return err
		}
	}
	return nil
}

// sendSums merges the sums of some units as far as they go, and sends what is left.
func (s *step) sendSums(ctx context.Context, units []int, data io.Writer) (wire.None, error) {
	a, _ := s.briefed.get(nil)
	if a == nil {
		return wire.None{}, errNotBriefed
	}
	return wire.None{}, s.worker.senders.run(ctx, func() error {
		return writeResults(a.plan.Job, data, func(out mapmm.Output) error {
			sum := mapmm.NewSum(a.plan.Job, s.worker.scratch, out)
			defer sum.Close()
			return cmp.Or(s.replaySums(ctx, a, units, sum), sum.Flush(ctx))
		})
	})
}

// toFile puts a result beside the output, in a file of this attempt's own. If the
// worker may not write there, the result goes to data after all.
func (s *step) toFile(a *assignment, data io.Writer, compute func(mapmm.Output) error) (runReply, error) {
	path, roots := storage.TempNameAfter(a.nonce), s.worker.roots
	file, err := roots.OpenTemp(path, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return runReply{}, writeResults(a.plan.Job, data, compute)
	}
	err = writeResults(a.plan.Job, file, compute)
	size, _ := file.Seek(0, io.SeekCurrent)
	if err = cmp.Or(err, file.Close()); err != nil {
		roots.RemoveTemp(path)
		if _, failedHere := errors.AsType[*os.PathError](err); failedHere {
			err = storage.Describe("write in", filepath.Dir(path), err)
		}
		return runReply{}, err
	}
	// The driver removes the file when it takes it, but may never do so.
	s.atEnd(func() { roots.RemoveTemp(path) })
	return runReply{File: path, Bytes: size}, nil
}
