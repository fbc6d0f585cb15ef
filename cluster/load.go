package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/partition"
)

const (
	// shardsPerCore evens out the workers. More would make more and smaller pulls.
	shardsPerCore = 4
	mostShards    = 1 << 13
	// A band of a sparse operand has between so many entries.
	leastBand, largestBand = 1 << 16, 1 << 22
)

// Load implements mapmm.Execution.
func (x *execution) Load(_ context.Context, side partition.Side, transposed bool, progress func(done, total int64)) (formats.Info, error) {
	o := x.operandAt(side)
	if o.loaded {
		return o.layout.Info, nil
	}
	o.layout.Form = shard.Form{Type: x.product.Type, Turned: o.info.Sparse && transposed || !o.info.Sparse && o.info.ColMajor}
	if err := o.load(progress); err != nil {
		return o.info, x.explain(err)
	}
	o.layout.Places = slices.DeleteFunc(o.layout.Places, func(p shard.Place) bool { return p.Box.IsEmpty() })
	for _, outline := range o.outlines {
		o.layout.Entries += outline.Entries
	}
	each := min(max(o.layout.Entries/(8*x.cores()), leastBand), largestBand)
	o.layout.Bands = shard.RowCuts(o.outlines, min(o.layout.Entries/each+1, wire.MaxList))
	o.loaded = true
	return o.layout.Info, nil
}

// explain replaces an error by its cause if that is an input that has changed.
func (x *execution) explain(err error) error {
	return cmp.Or(x.operands[0].Source().Verify(), x.operands[1].Source().Verify(), err)
}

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
	o.place(driverShard(o.side), held.Outline(), 0)
	x.update(func() { o.held, o.inPlace, x.held[driverShard(o.side)] = held, scanner == nil, held })
	return nil
}

func (o *operand) isSeen() bool {
	return slices.ContainsFunc(o.x.members, func(m *member) bool { return !m.lost && m.sights[o.side].Reaches })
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

// adoptOrphans has the driver do the loads that no worker is left to do. It is called under the lock.
func (o *operand) adoptOrphans() {
	x := o.x
	if o.loadHere == nil || o.isSeen() || len(x.live()) == 0 {
		return
	}
	for _, id := range x.scheduler.Withdraw(o.class) {
		x.adopting++
		x.background.Go(func() {
			if err := o.loadHere(id); err != nil {
				x.fail(err)
			}
			x.update(func() { x.adopting-- })
		})
	}
}

// place adds a shard whose first row is the given one of the source.
func (o *operand) place(id int, outline shard.Outline, firstRow int64) {
	shift := o.layout.Turn(blocks.Box{}.Moved(firstRow, 0))
	down, right := shift.Rows.From, shift.Cols.From
	outline.Box = outline.Box.Moved(down, right)
	outline.Cuts = slices.Clone(outline.Cuts)
	for i := range outline.Cuts {
		outline.Cuts[i] += down
	}
	o.outlines = append(o.outlines, outline)
	o.layout.Places = append(o.layout.Places, shard.Place{Shard: id, Box: outline.Box, Down: down, Right: right})
}

// loadSplits has the workers scan a file that they can read.
func (o *operand) loadSplits(scanner formats.Scanner, progress func(done, total int64)) error {
	var bytes int64
	for _, entry := range o.manifest {
		bytes += entry.Size
	}
	want := min(shardsPerCore*o.x.cores(), mostShards)
	// A shard has several splits, so that a scan's runs are few but it can be cancelled soon.
	splits, err := scanner.Splits(o.x.ctx, min(max(bytes/want/4, 256<<10), 32<<20))
	if err != nil {
		return err
	}
	each := min(max(1, blocks.Range{To: int64(len(splits))}.Count(want)), wire.MaxList/8)
	var tasks []schedule.Task
	var requests []loadRequest
	for group := range slices.Chunk(splits, int(each)) {
		tasks = append(tasks, schedule.Task{Size: int64(len(group)), Only: o.class})
		requests = append(requests, loadRequest{Side: o.side, Splits: group})
	}
	first, replies, err := o.runLoads(tasks, func(i int, _ *member) loadRequest { return requests[i] }, scanner, progress)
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
func (o *operand) runLoads(tasks []schedule.Task, request func(i int, m *member) loadRequest, scanner formats.Scanner, progress func(done, total int64)) (first int, _ []loadReply, _ error) {
	x, form := o.x, o.layout.Form
	replies, loaded, done := make([]loadReply, len(tasks)), make([]bool, len(tasks)), 0
	record := func(i int, reply loadReply) {
		if x.version++; !loaded[i] {
			replies[i], loaded[i], done = reply, true, done+1
			progress(int64(done), int64(len(tasks)))
		}
	}
	loadHere := func(id schedule.TaskID) error {
		share := shard.SomeSplits(scanner, request(int(id)-first, nil).Splits)
		held, _, err := x.hold(share, form, nil)
		if err == nil {
			x.update(func() {
				x.held[int(id)] = held
				x.scheduler.Supply(id)
				record(int(id)-first, loadReply{Outline: held.Outline(), Tally: share.Tally()})
			})
		}
		return err
	}
	works := make([]work, len(tasks))
	for i := range tasks {
		tasks[i].Yields = o.group()
		works[i] = func(ctx context.Context, m *member) (func(bool), error) {
			r := request(i, m)
			r.Shard, r.Form = first+i, form
			reply, err := loadCall.Call(ctx, m.peer, to(m.seat, r))
			return func(committed bool) {
				if committed {
					record(i, reply)
				}
			}, err
		}
	}
	x.update(func() {
		first, x.shards = x.shards, x.shards+len(tasks)
		if x.add(tasks, works); scanner != nil {
			o.loadHere = loadHere
		}
	})
	if x.shards > wire.MaxList {
		return 0, nil, fmt.Errorf("the operands have more parts than the limit of %d", wire.MaxList)
	}
	return first, replies, x.wait(func() bool { return done == len(tasks) })
}
