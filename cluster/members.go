package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

const (
	// mostBlames is how often others may fail to reach a worker before it is left out.
	mostBlames = 3
	// farewell is how long a worker has to confirm that it has closed its seat.
	farewell = 2 * time.Second
)

// candidate is a worker that the job has heard of. It may have one seat after another.
type candidate struct {
	contact
	admitting, seated, excluded bool
	// lastLoss is why it last had no seat.
	lastLoss error
	// accuser is the last that could not reach it. wronged lists those that it could not reach, and that were up.
	accuser *candidate
	wronged []*candidate
	blames  int
	tasks   int64
}

// member is a seat, as its driver sees it.
type member struct {
	*candidate
	id     schedule.WorkerID
	seat   string
	peer   wire.Peer
	status WorkerStatus
	sights []sight
	// ctx ends when the seat is given up. leash ends later: it holds the tunnel,
	// whose end would tell the worker that its driver has died.
	ctx, leash      context.Context
	cancel, unleash context.CancelFunc

	tunnel sync.Once
	// mayWrite says that it was told of the output, and has not confirmed that it is done with it.
	mayWrite atomic.Bool
	closed   lazy[wire.None]

	lost, draining bool
	// knows is the latest version of the directory that it is sure to have.
	knows    int
	received int64
}

func (m *member) address() seatAddress { return seatAddress{m.Name, m.Address, m.seat} }

// learned says that the seat has got a directory, unless that is nil.
func (m *member) learned(d *directory) {
	if d != nil {
		m.knows = max(m.knows, d.Version)
	}
}

func (x *execution) live() []*member {
	return slices.DeleteFunc(slices.Clone(x.members), func(m *member) bool { return m.lost })
}

func (x *execution) admitting() bool {
	for _, c := range x.candidates {
		if c.admitting {
			return true
		}
	}
	return false
}

// keepDiscovering asks the workers and the seeds, in turn, who else there is.
func (x *execution) keepDiscovering() {
	turn := 0
	for range ticks(x.ctx) {
		x.mu.Lock()
		addresses := slices.Clone(x.client.seeds)
		for _, c := range x.candidates {
			if c.seated || x.scheduler.Running() == 0 {
				addresses = append(addresses, c.dial)
			}
		}
		x.mu.Unlock()
		slices.Sort(addresses)
		addresses, turn = slices.Compact(addresses), turn+1
		address := addresses[turn%len(addresses)]
		x.background.Go(func() {
			contacts, _ := askOne(x.ctx, x.wire, address)
			x.update(func() { x.consider(contacts) })
		})
	}
}

// consider admits those workers that have no seat.
func (x *execution) consider(contacts []contact) {
	for _, found := range contacts {
		if x.candidates[found.Name] == nil {
			x.candidates[found.Name] = &candidate{contact: found}
		}
		if c := x.candidates[found.Name]; !c.admitting && !c.seated && !c.excluded && x.ctx.Err() == nil {
			c.admitting = true
			x.background.Go(func() { x.admit(c) })
		}
	}
}

func (x *execution) admit(c *candidate) {
	m := &member{candidate: c, seat: rand.Text(), peer: wire.Peer{Client: x.wire, Address: c.dial}}
	m.ctx, m.cancel = context.WithCancel(x.ctx)
	m.leash, m.unleash = context.WithCancel(context.WithoutCancel(x.ctx))
	var err error
	// A seat whose attach is cut off would wait out its lease, so the job's end does not cut it off at once.
	attaching, stop := context.WithCancel(m.leash)
	defer stop()
	defer context.AfterFunc(x.ctx, func() { time.AfterFunc(beatInterval, stop) })()
	if m.status, err = attachCall.Call(attaching, m.peer, attachRequest{c.Name, m.seat}); err == nil {
		x.background.Go(func() { x.keepBeating(m) })
		err = cmp.Or(m.status.validate(), x.showFiles(m))
	}
	x.update(func() {
		if c.admitting = false; err != nil || m.ctx.Err() != nil {
			x.noteLoss(c, cmp.Or(context.Cause(x.ctx), err, m.ctx.Err()))
			x.background.Go(func() { _ = m.close(m.status.Name != "") })
			return
		}
		m.id, c.seated = x.scheduler.Join(partition.Worker{Zone: m.status.Zone, Threads: m.status.Threads}), true
		x.members, x.version = append(x.members, m), x.version+1
		for _, mx := range x.named {
			mx.allow(m)
		}
		x.acquit(c)
	})
}

func (s WorkerStatus) validate() error {
	if s.Threads < 1 || s.Threads > 1<<20 || s.Memory < mapmm.MinMemory {
		return fmt.Errorf("%s has no threads or no memory", s.Name)
	}
	return nil
}

// openTunnel waits until a member needs one or its first heartbeat, which spares a short job a handshake.
func (x *execution) openTunnel(m *member) {
	m.tunnel.Do(func() { x.background.Go(func() { x.keepTunnel(m) }) })
}

func (x *execution) keepTunnel(m *member) {
	for {
		conn, err := tunnelCall.Dial(m.leash, m.peer, m.seat)
		if err != nil {
			x.update(func() { x.lose(m, wire.Lostf("%s dropped the connection: %v", m.Name, err)) })
			return
		}
		x.inbox.Put(conn)
	}
}

func (x *execution) keepBeating(m *member) {
	for range ticks(m.ctx) {
		x.openTunnel(m)
		reply, err := beatCall.Call(m.ctx, m.peer, to(m.seat, wire.None{}))
		if err != nil {
			x.update(func() { x.lose(m, err) })
		} else if reply.Draining {
			x.update(func() { x.drain(m) })
		}
	}
}

func (x *execution) isMember(m *member) bool {
	return int(m.id) < len(x.members) && x.members[m.id] == m
}

// drain lets a member finish what it has. One whose disk holds parts stays for the whole job.
func (x *execution) drain(m *member) {
	if x.isMember(m) && !slices.ContainsFunc(x.named, func(mx *matrix) bool { return mx.spread.holds(m.Name) }) {
		m.draining = true
		x.scheduler.Drain(m.id)
		x.releaseIfDrained(m)
	}
}

func (x *execution) releaseIfDrained(m *member) {
	if m.draining && x.scheduler.Idle(m.id) {
		x.lose(m, wire.Lostf("%s has shut down", m.Name))
	}
}

// blame gives up the seat that made an attempt of m's fail.
func (x *execution) blame(m *member, err error) {
	switch culprit := wire.FaultOf(err).Culprit; culprit {
	case "":
		x.lose(m, err)
	case unfit:
		m.excluded = true
		x.lose(m, err)
	default:
		if i := slices.IndexFunc(x.members, func(other *member) bool { return other.seat == culprit && !other.lost }); i >= 0 {
			other := x.members[i]
			other.blames, other.accuser = other.blames+1, m.candidate
			other.excluded = other.blames >= mostBlames
			x.lose(other, err)
		}
	}
}

// acquit follows a worker's return. One that could not reach two that were up is itself at fault.
func (x *execution) acquit(c *candidate) {
	accuser := c.accuser
	if c.accuser = nil; accuser == nil || slices.Contains(accuser.wronged, c) {
		return
	}
	if accuser.wronged = append(accuser.wronged, c); len(accuser.wronged) < 2 {
		return
	}
	for _, other := range accuser.wronged {
		other.blames, other.excluded = 0, false
	}
	accuser.excluded = true
	for _, m := range x.live() {
		if m.candidate == accuser {
			x.lose(m, wire.Lostf("it cannot reach the other workers"))
		}
	}
}

// lose gives up a seat.
func (x *execution) lose(m *member, why error) {
	m.cancel()
	if m.lost || !x.isMember(m) || x.ctx.Err() != nil {
		return
	}
	m.lost, m.seated, x.version = true, false, x.version+1
	x.scheduler.Lose(m.id)
	x.noteLoss(m.candidate, why)
	x.background.Go(func() { _ = m.close(true) })
}

func (x *execution) noteLoss(c *candidate, why error) {
	if x.lastLoss, c.lastLoss = why, why; !wire.FaultOf(why).Lost && !errors.Is(why, context.Canceled) {
		c.excluded = true
	}
}

func (x *execution) starvation() error {
	why := cmp.Or(x.lastLoss, errors.New("none answers"))
	if len(x.live()) == 0 {
		return fmt.Errorf("no worker is left: %s", why.Error())
	}
	return fmt.Errorf("no worker is left that holds a part which the job needs: %s", why.Error())
}

// close gives up the seat and, if confirm, waits a little for the worker to say
// that it has. It fails only if the worker has found a fault.
func (m *member) close(confirm bool) error {
	defer m.unleash()
	if m.cancel(); !confirm {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	_, err := m.closed.get(func() (wire.None, error) { return closeCall.Call(ctx, m.peer, attachRequest{m.Name, m.seat}) })
	if err != nil && wire.FaultOf(err).Lost {
		return nil
	}
	m.mayWrite.Store(false)
	return err
}

// dismiss ends the work and closes all seats. It reports whether a worker might still write to the output.
func (x *execution) dismiss() (unconfirmed bool, _ error) {
	x.mu.Lock()
	x.fail(errClosed)
	members, again := x.members, x.dismissed
	x.dismissed = true
	x.mu.Unlock()
	if again {
		return false, nil
	}
	failures := make([]error, len(members))
	var group sync.WaitGroup
	for i, m := range members {
		group.Go(func() { failures[i] = m.close(!m.lost || m.mayWrite.Load()) })
	}
	group.Wait()
	return slices.ContainsFunc(members, func(m *member) bool { return m.mayWrite.Load() }), cmp.Or(failures...)
}

// directoryFor returns the directory, unless m has it. It is called under the lock.
func (x *execution) directoryFor(m *member) *directory {
	if m.knows == x.version {
		return nil
	}
	if x.directory == nil || x.directory.Version != x.version {
		d, index := &directory{Version: x.version}, map[schedule.WorkerID]int{}
		for i, m := range x.live() {
			d.Seats, index[m.id] = append(d.Seats, m.address()), i
		}
		for id, task := range x.shards {
			holder, held := index[x.scheduler.Holder(task)]
			if x.held[id] != nil {
				holder = onDriver
			} else if !held {
				holder = onNobody
			}
			d.Holders = append(d.Holders, holder)
		}
		x.directory = d
	}
	return x.directory
}
