package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

const (
	// shardsPerCore evens out the workers. More would make more and smaller pulls.
	shardsPerCore = 4
	mostShards    = 1 << 13
)

// Load implements mapmm.Execution.
func (x *execution) Load(_ context.Context, side partition.Side, transposed bool, progress func(done, total int64)) (formats.Info, error) {
	mx := x.sides[units.IndexOf(side)]
	o, err := mx.formOf(mx.info.Sparse && transposed || !mx.info.Sparse && mx.info.ColMajor, progress)
	if err != nil {
		return mx.info, x.explain(err)
	}
	x.operands[units.IndexOf(side)] = o
	return o.layout.Info, nil
}

// formOf returns the matrix by rows or, if turned, by columns, and loads it so if need be.
func (mx *matrix) formOf(turned bool, progress func(done, total int64)) (_ *operand, err error) {
	if i := slices.IndexFunc(mx.forms, func(o *operand) bool { return o.layout.Turned == turned }); i >= 0 {
		return mx.forms[i], nil
	}
	o := mx.newOperand(turned)
	if mx.passing || !shard.IsBestTurned(mx.Source(), mx.Norm(), turned, len(mx.forms) > 0, mx.bothWays) {
		err = o.load(progress)
	} else {
		var other *operand
		if other, err = mx.formOf(!turned, progress); err == nil {
			err = o.turnFrom(other, progress)
		}
	}
	if err != nil {
		return nil, err
	}
	o.finishLayout()
	return o, nil
}

// finishLayout follows the placing of all shards.
func (o *operand) finishLayout() {
	o.layout.Finish(o.outlines, o.x.cores())
	o.forms = append(o.forms, o)
}

// explain replaces an error by its cause if that is an input that has changed.
func (x *execution) explain(err error) error { return cmp.Or(x.verify(), err) }

func (x *execution) cores() int64 {
	c := x.Capacity()
	return int64(c.Workers) * int64(c.Threads)
}

func (o *operand) load(progress func(done, total int64)) error {
	x := o.x
	if o.spread != nil {
		return o.loadParts(progress)
	}
	scanner, err := reblock.ScannerOf(x.ctx, o.Source(), o.layout.Turned)
	if err != nil {
		return err
	}
	x.mu.Lock()
	seen := o.isSeen()
	x.mu.Unlock()
	if scanner != nil && seen {
		return o.loadSplits(scanner, progress)
	}
	held, info, err := x.hold(o.Source(), o.layout.Form, progress)
	if err != nil {
		return err
	}
	o.layout.Info = info
	o.place(driverShard(o.number), held.Outline(), 0)
	x.update(func() { o.held, o.inPlace, x.held[driverShard(o.number)] = held, scanner == nil, held })
	return nil
}

// hold loads a source on the driver, one at a time.
func (x *execution) hold(source formats.Source, form shard.Form, progress func(done, total int64)) (shard.Held, formats.Info, error) {
	x.holding.Lock()
	defer x.holding.Unlock()
	res := reblock.Within(memory.Divide(x.product.Memory), x.product.Threads, x.product.Scratch, progress)
	// It may run beside the senders and the delivery.
	res.Memory /= 2
	return shard.Load(x.ctx, source, form, res)
}

// place adds a shard whose first row is the given one of the source.
func (o *operand) place(id int, outline shard.Outline, firstRow int64) {
	o.outlines = append(o.outlines, o.layout.Add(id, outline, firstRow))
}

// loadSplits has the workers scan a file that they can read.
func (o *operand) loadSplits(scanner formats.Scanner, progress func(done, total int64)) error {
	groups, err := shard.GroupSplits(o.x.ctx, scanner, o.manifest.Bytes(), min(shardsPerCore*o.x.cores(), mostShards))
	if err != nil {
		return err
	}
	var tasks []schedule.Task
	var requests []loadRequest
	for _, group := range groups {
		tasks = append(tasks, schedule.Task{Size: int64(len(group)), Near: o.near(group), Only: o.class})
		requests = append(requests, loadRequest{File: o.file, Splits: group})
	}
	first, replies, err := o.runLoads(tasks, func(i int, _ *member) (loadRequest, error) { return requests[i], nil }, scanner, progress)
	if err != nil {
		return err
	}
	var total formats.Tally
	for i, reply := range replies {
		total = total.Add(reply.Tally)
		o.place(first+i, reply.Outline, 0)
	}
	o.layout.Info, err = scanner.Finish(total)
	return err
}

// runLoads returns the number of the first shard, and what each load said. They are loaded
// again if they are lost: by a worker or, given a scanner, at last by the driver.
func (o *operand) runLoads(tasks []schedule.Task, request func(i int, m *member) (loadRequest, error), scanner formats.Scanner, progress func(done, total int64)) (first int, _ []loadReply, _ error) {
	x, form := o.x, o.layout.Form
	replies, loaded, done := make([]loadReply, len(tasks)), make([]bool, len(tasks)), 0
	record := func(i int, reply loadReply) {
		if was, is := replies[i].Tally, reply.Tally; loaded[i] && (is.Records != was.Records || is.Digest != was.Digest) {
			x.fail(fmt.Errorf("%s changed during the job: what a lost worker had read has other entries now", o.info.Name))
		}
		if x.publish(o.group); !loaded[i] {
			replies[i], loaded[i], done = reply, true, done+1
			progress(int64(done), int64(len(tasks)))
		}
	}
	loadHere := func(i int) error {
		r, _ := request(i, nil) // One for splits cannot fail.
		share := shard.SomeSplits(scanner, r.Splits)
		held, _, err := x.hold(share, form, nil)
		if err == nil {
			x.update(func() {
				x.held[first+i] = held
				x.scheduler.Supply(x.shards[first+i])
				record(i, loadReply{Outline: held.Outline(), Tally: share.Tally()})
			})
		}
		return err
	}
	loadOn := func(ctx context.Context, m *member, i int) (func(bool), error) {
		r, err := request(i, m)
		if err != nil {
			return nil, err
		}
		if r.Shard, r.Form = first+i, form; r.Turn != nil {
			x.update(func() { r.Directory = x.directoryFor(m) })
		}
		reply, err := loadCall.Call(ctx, m.peer, to(m.seat, r))
		return func(committed bool) {
			if m.learned(r.Directory); committed {
				record(i, reply)
			}
		}, err
	}
	x.update(func() {
		first = len(x.shards)
		works := make([]work, len(tasks))
		for i := range tasks {
			id := schedule.TaskID(len(x.work) + i)
			x.addShard(id)
			tasks[i].Yields, works[i] = o.group, func(ctx context.Context, m *member) (func(bool), error) { return loadOn(ctx, m, i) }
			if scanner != nil {
				o.loadHere[id] = func() error { return loadHere(i) }
			}
		}
		x.add(tasks, works)
	})
	return first, replies, x.wait(func() bool { return done == len(tasks) })
}
