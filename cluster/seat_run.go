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
	"github.com/mapmm/mapmm/cluster/internal/units"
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
		err = units.Write(a.Plan.Job, data, a.chunks.Before(ctx, compute))
	case request.ToFile && a.output.Reaches:
		reply, err = s.toFile(a, data, compute)
	default:
		err = units.Write(a.Plan.Job, data, compute)
	}
	reply.Received = s.received.Load()
	return reply, err
}

// compute runs a unit or a reduce, once there is memory and a thread for it.
func (s *step) compute(ctx context.Context, a *assignment, request runRequest, out mapmm.Output) error {
	w := s.worker
	if err := w.admission.enter(ctx, &a.room); err != nil {
		return err
	}
	defer w.admission.leave(&a.room)
	s.sorting.Store(&a.sorting)
	return a.threads.run(ctx, func() error {
		return w.threads.run(ctx, func() error {
			sum := mapmm.NewSum(a.Plan.Job, w.scratch, out)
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
	// The runner outlives this unit.
	runner, err := a.runner.get(func() (mapmm.Runner, error) { return a.OpenRunner(s.ctx, s.worker.scratch) })
	if err == nil {
		err = a.Run(ctx, runner, tasks, out)
	}
	if err == nil {
		s.tasks.Add(tasks.Len())
	}
	return err
}

// holdResult makes a shard of a unit's finished cells.
func (s *step) holdResult(a *assignment, id int, compute func(mapmm.Output) error) ([]shard.Outline, error) {
	held, outlines, err := units.Collect(a.result, compute)
	if err == nil {
		s.keepShard(id, &heldShard{Held: held})
	}
	return outlines, err
}

// keep holds a unit's partial sums in scratch for the reduce.
func (s *step) keep(a *assignment, unit int, compute func(mapmm.Output) error) error {
	file := s.worker.scratch.NewFile()
	size, err := storage.Fill(file, func(w io.Writer) error { return units.Write(a.Plan.Job, w, compute) })
	if err != nil {
		return errors.Join(err, file.Close())
	}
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
	return pull(ctx, s, sumsCall, &kept.Holder, kept.Units, func(r io.Reader) error { return units.Read(ctx, a.Plan.Job, r, sum) })
}

func (s *step) replaySums(ctx context.Context, a *assignment, numbers []int, sum mapmm.Output) error {
	for _, unit := range numbers {
		s.mu.Lock()
		kept := s.sums[unit]
		s.mu.Unlock()
		if kept == nil {
			return errors.New("the worker holds no such sums")
		}
		if err := units.Read(ctx, a.Plan.Job, io.NewSectionReader(kept, 0, kept.Size()), sum); err != nil {
			return err
		}
	}
	return nil
}

// sendSums merges the sums of some units as far as they go, and sends what is left.
func (s *step) sendSums(ctx context.Context, numbers []int, data io.Writer) (wire.None, error) {
	a, _ := s.briefed.get(nil)
	if a == nil {
		return wire.None{}, errNotBriefed
	}
	return wire.None{}, s.worker.senders.run(ctx, func() error {
		return units.Write(a.Plan.Job, data, func(out mapmm.Output) error {
			sum := mapmm.NewSum(a.Plan.Job, s.worker.scratch, out)
			defer sum.Close()
			return cmp.Or(s.replaySums(ctx, a, numbers, sum), sum.Flush(ctx))
		})
	})
}

// toFile puts a result beside the output, in a file of this attempt's own. If the
// worker may not write there, the result goes to data after all.
func (s *step) toFile(a *assignment, data io.Writer, compute func(mapmm.Output) error) (runReply, error) {
	path, roots := storage.TempNameAfter(a.nonce), s.worker.roots
	file, err := roots.OpenTemp(path, os.O_CREATE|os.O_EXCL)
	if err != nil {
		return runReply{}, units.Write(a.Plan.Job, data, compute)
	}
	size, err := storage.Fill(file, func(w io.Writer) error { return units.Write(a.Plan.Job, w, compute) })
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
