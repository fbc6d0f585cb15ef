package cluster

import (
	"context"
	"io"
	"sync"

	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/mapmm"
)

// result is what a committed unit sent back, which may be nothing.
type result struct {
	unit
	file interface {
		io.ReaderAt
		io.Closer
	}
	size int64
}

// delivery passes results on to the job's output, on the driver's threads. Its
// state is under the job's lock.
type delivery struct {
	x       *execution
	plan    *mapmm.Plan
	out     mapmm.Output
	threads sync.WaitGroup
	wake    sync.Cond

	ready []result
	// A sparse result goes in order: early holds those that came before task next.
	early    map[int64]result
	next     int64
	finished bool
}

// mostReady is the results that may wait for a thread before no more work is started.
const mostReady = 256

func newDelivery(x *execution, plan *mapmm.Plan, out mapmm.Output) *delivery {
	d := &delivery{x: x, plan: plan, out: out, early: map[int64]result{}}
	d.wake.L = &x.mu
	for range units.Deliverers(x.product) {
		d.threads.Go(d.work)
	}
	return d
}

func (d *delivery) put(r result) {
	if !d.plan.HasSparseResult() {
		d.ready = append(d.ready, r)
	} else {
		d.early[r.Tasks.From] = r
		for r, found := d.early[d.next]; found; r, found = d.early[d.next] {
			delete(d.early, d.next)
			d.ready, d.next = append(d.ready, r), r.Tasks.To
		}
	}
	d.x.backlog = len(d.ready) > mostReady
	d.wake.Broadcast()
}

func (d *delivery) take() (r result, found bool) {
	x := d.x
	x.mu.Lock()
	defer x.mu.Unlock()
	for len(d.ready) == 0 && !d.finished {
		d.wake.Wait()
	}
	if len(d.ready) == 0 || x.ctx.Err() != nil {
		return r, false
	}
	if r, d.ready = d.ready[0], d.ready[1:]; x.backlog && len(d.ready) <= mostReady {
		x.backlog = false
		x.dispatch()
	}
	return r, true
}

func (d *delivery) work() {
	for r, found := d.take(); found; r, found = d.take() {
		if err := d.deliver(d.x.ctx, r); err != nil {
			d.x.fail(err)
		}
	}
}

func (d *delivery) deliver(ctx context.Context, r result) error {
	defer r.file.Close() //nolint:errcheck // It was only read.
	var written io.Reader
	if r.size > 0 {
		written = io.NewSectionReader(r.file, 0, r.size)
	}
	return units.Deliver(ctx, d.plan, r.Tasks, written, d.out)
}

// finish waits until all that was put has been passed on, or the job has failed.
func (d *delivery) finish() error {
	d.x.update(func() {
		d.finished = true
		d.wake.Broadcast()
	})
	d.threads.Wait()
	return context.Cause(d.x.ctx)
}

// discard closes what a failure has left. It follows finish.
func (d *delivery) discard() {
	d.x.mu.Lock()
	defer d.x.mu.Unlock()
	for _, r := range d.early {
		d.ready = append(d.ready, r)
	}
	for _, r := range d.ready {
		_ = r.file.Close()
	}
}
