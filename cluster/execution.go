package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/mapmm"
)

const (
	// gathering is how long a job waits for the rest of the workers once it has one.
	gathering = 2 * time.Second
	// graceBeats is how long a job waits for a worker when none can go on with it.
	// Beats are counted so that a driver that was suspended does not give up at once.
	graceBeats = int(15 * time.Second / beatInterval)
)

// execution is the driver's side of one job: the shell around the scheduler,
// which turns its actions into calls and their outcomes into its events.
type execution struct {
	client  *Client
	product mapmm.Product
	// ctx ends with the cause of a failure, or when the job is closed.
	ctx    context.Context
	fail   context.CancelCauseFunc
	began  time.Time
	closed sync.Once
	// background counts all goroutines. Only they, or the job's caller, add to it.
	background sync.WaitGroup

	// named has the matrices that the job started with. sides has those of the current
	// product, and operands their forms once they are loaded; only the job's caller uses these two.
	named    []*matrix
	sides    [2]*matrix
	operands [2]*operand
	nonces   *files.Nonces
	wire     *wire.Client
	// server answers the workers' calls, on the connections in inbox.
	server  *wire.Server
	inbox   *wire.Inbox
	senders slots
	holding sync.Mutex

	mu        sync.Mutex
	changed   sync.Cond
	scheduler *schedule.Scheduler
	// work has an entry for each of the scheduler's tasks, and members for each of its workers.
	work       []work
	members    []*member
	candidates map[string]*candidate
	attempts   map[schedule.AttemptID]context.CancelFunc
	// loaded has all operands that are not freed, and shards the task that makes each shard.
	loaded []*operand
	shards []schedule.TaskID
	// held has the shards that are on the driver, and adopting counts those that it is loading.
	held     map[int]shard.Held
	adopting int
	// version counts the changes to the directory.
	version   int
	directory *directory
	// These count the classes, groups, operands and products so far.
	classes        schedule.Class
	groups         schedule.Group
	numbers, steps int
	// delivered is the tasks of the last product that went to a destination.
	delivered blocks.Range
	// waiting counts the callers that wait for workers. backlog says that the driver is too far behind them.
	waiting   int
	backlog   bool
	dismissed bool
	lastLoss  error
}

// work runs an attempt on a member. If that succeeds, settle is called under the
// job's lock, and is told whether the attempt was the one that counts.
type work func(ctx context.Context, m *member) (settle func(committed bool), err error)

// Start implements mapmm.Executor. It returns once the job has a worker.
func (c *Client) Start(ctx context.Context, product mapmm.Product) (mapmm.Execution, error) {
	x := &execution{
		client: c, product: product, began: time.Now(), nonces: files.NewNonces(), wire: wire.NewClient(c.tls),
		server: wire.NewServer(slog.New(slog.DiscardHandler)), inbox: wire.NewInbox(),
		senders:   make(slots, max(2, min(int64(2*product.Threads), memory.Divide(product.Memory).Work/4/shard.SendBytes))),
		scheduler: schedule.New(), held: map[int]shard.Held{}, candidates: map[string]*candidate{}, attempts: map[schedule.AttemptID]context.CancelFunc{},
	}
	x.ctx, x.fail = context.WithCancelCause(ctx)
	x.changed.L = &x.mu
	x.nameMatrices()
	shardCall.HandleStream(x.server, x.sendShard)
	pieceCall.HandleStream(x.server, x.sendPiece)
	x.background.Go(func() { _ = x.server.Serve(x.inbox) })
	if err := x.gather(); err != nil {
		x.Close()
		return nil, err
	}
	return x, nil
}

// gather admits the workers that there are. The plan is made for them, and they
// are the homes of the pieces, so it is worth waiting a little for all.
func (x *execution) gather() error {
	contacts, err := x.client.discover(x.ctx, x.wire)
	if err != nil {
		return err
	}
	x.update(func() { x.consider(contacts) })
	x.background.Go(x.keepTime)
	x.background.Go(x.keepDiscovering)
	return x.wait(func() bool {
		return len(x.live()) > 0 && (!x.admitting() || time.Since(x.began) > gathering)
	})
}

// update applies a change under the lock, and does what follows from it.
func (x *execution) update(change func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	change()
	x.dispatch()
	x.changed.Broadcast()
}

// wait returns once done, which is called under the lock, or the job has failed.
func (x *execution) wait(done func() bool) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	defer parallel.WakeAtEnd(x.ctx, &x.changed)()
	for x.waiting++; x.ctx.Err() == nil && !done(); {
		x.changed.Wait()
	}
	x.waiting--
	return context.Cause(x.ctx)
}

// add gives the scheduler tasks. It is called under the lock.
func (x *execution) add(tasks []schedule.Task, works []work) {
	x.work = append(x.work, works...)
	x.scheduler.Add(tasks)
}

// addShard returns the number of the shard that a task makes. It is called under the lock.
func (x *execution) addShard(task schedule.TaskID) int {
	if x.shards = append(x.shards, task); len(x.shards) == wire.MaxList {
		x.fail(fmt.Errorf("the operands have more parts than the limit of %d", wire.MaxList-1))
	}
	return len(x.shards) - 1
}

// publish follows the commit of a shard. Nothing reads a group before it is complete. It is called under the lock.
func (x *execution) publish(group schedule.Group) {
	if x.scheduler.Complete(group) {
		x.version++
	}
}

func (x *execution) dispatch() {
	if x.ctx.Err() != nil || x.backlog {
		return
	}
	for _, action := range x.scheduler.Next(time.Since(x.began)) {
		if action.Cancel {
			if cancel := x.attempts[action.Attempt]; cancel != nil {
				cancel()
			}
			continue
		}
		m, run := x.members[action.Worker], x.work[action.Task]
		ctx, cancel := context.WithCancel(m.ctx)
		x.attempts[action.Attempt] = cancel
		x.background.Go(func() {
			defer cancel()
			settle, err := run(ctx, m)
			x.update(func() { x.conclude(action.Attempt, m, settle, err) })
		})
	}
}

// conclude tells the scheduler how an attempt ended.
func (x *execution) conclude(attempt schedule.AttemptID, m *member, settle func(bool), err error) {
	delete(x.attempts, attempt)
	switch {
	case err == nil:
		settle(x.ctx.Err() == nil && x.scheduler.Finish(attempt, time.Since(x.began)))
	case !x.scheduler.Knows(attempt):
	case !wire.FaultOf(err).Lost:
		x.fail(fmt.Errorf("%w (on worker %s)", err, m.Name))
	case !x.scheduler.Interrupt(attempt):
		x.fail(wire.Lostf("a task was lost %d times, the last time because %v", schedule.MaxLosses, err))
	default:
		x.blame(m, err)
	}
	x.releaseIfDrained(m)
}

// keepTime backs up stragglers, and fails a job that nobody can go on with.
func (x *execution) keepTime() {
	starved := 0
	for range ticks(x.ctx) {
		x.update(func() {
			x.scheduler.Tick(time.Since(x.began))
			for _, mx := range x.named {
				mx.adoptOrphans()
			}
			if starved++; x.waiting == 0 || x.backlog || x.scheduler.Running() > 0 || x.adopting > 0 && len(x.live()) > 0 {
				starved = 0
			} else if starved > graceBeats {
				x.fail(x.starvation())
			}
		})
	}
}

// ticks yields every beatInterval until ctx ends.
func ticks(ctx context.Context) func(func() bool) {
	return func(yield func() bool) {
		for ticker := time.NewTicker(beatInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if !yield() {
					return
				}
			}
		}
	}
}

// Capacity implements mapmm.Execution.
func (x *execution) Capacity() mapmm.Capacity {
	x.mu.Lock()
	defer x.mu.Unlock()
	members := x.live()
	if len(members) == 0 {
		members = x.members
	}
	c := mapmm.Capacity{Workers: len(members), Memory: divide(members[0].status.Memory).planMemory()}
	for _, m := range members {
		c.Threads, c.Memory = max(c.Threads, m.status.Threads), min(c.Memory, divide(m.status.Memory).planMemory())
	}
	return c
}

// Close implements mapmm.Execution.
func (x *execution) Close() {
	x.closed.Do(func() {
		_, _ = x.dismiss()
		x.server.Close()
		_ = x.inbox.Close()
		x.background.Wait()
		// Handlers that hold a slot may still be reading the operands.
		x.senders.takeAll()
		x.wire.Close()
		x.nonces.Remove()
		for _, o := range x.loaded {
			o.free()
		}
		for _, held := range x.held {
			_ = held.Close() // It is only scratch.
		}
	})
}
