package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mapmm/mapmm/internal/parallel"
)

// turn is how long a job may go on starting tasks while another waits for its memory.
const turn = 2 * time.Second

// admission shares a worker's memory for work among its jobs, first come first
// served. Memory is held only by work that is under way, which never waits for
// another worker's admission; so jobs cannot hold each other up in a circle.
type admission struct {
	mu        sync.Mutex
	changed   sync.Cond
	free      int64
	queue     []*int
	residents []*tenant
}

// tenant is memory that several tasks share, such as a job's broadcast. It stays
// after the last of them until another tenant needs the room.
type tenant struct {
	bytes int64
	// evict frees the memory. It may be nil.
	evict func()

	users    int
	resident bool
	since    time.Time
}

func newAdmission(bytes int64) *admission {
	a := &admission{free: bytes}
	a.changed.L = &a.mu
	return a
}

// enter waits until t has its memory, which must be no more than all there is.
func (a *admission) enter(ctx context.Context, t *tenant) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.resident && (len(a.queue) == 0 || time.Since(t.since) < turn) {
		t.users++
		return nil
	}
	ticket := new(int)
	a.queue = append(a.queue, ticket)
	defer a.changed.Broadcast()
	defer func() { a.queue = slices.DeleteFunc(a.queue, func(other *int) bool { return other == ticket }) }()
	defer parallel.WakeAtEnd(ctx, &a.changed)()
	for a.queue[0] != ticket || !a.admit(t) {
		if err := ctx.Err(); err != nil {
			return err
		}
		a.changed.Wait()
	}
	t.users, t.since = t.users+1, time.Now()
	return nil
}

func (a *admission) admit(t *tenant) bool {
	for !t.resident && a.free < t.bytes {
		idle := slices.IndexFunc(a.residents, func(other *tenant) bool { return other.users == 0 })
		if idle < 0 {
			return false
		}
		a.evict(a.residents[idle])
	}
	if !t.resident {
		t.resident, a.free, a.residents = true, a.free-t.bytes, append(a.residents, t)
	}
	return true
}

func (a *admission) evict(t *tenant) {
	if t.evict != nil {
		t.evict()
	}
	t.resident, a.free = false, a.free+t.bytes
	a.residents = slices.DeleteFunc(a.residents, func(other *tenant) bool { return other == t })
}

// leave follows each successful enter.
func (a *admission) leave(t *tenant) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.users--; t.users == 0 && t.evict == nil {
		a.evict(t)
	}
	a.changed.Broadcast()
}

// drop evicts a tenant that has no users.
func (a *admission) drop(t *tenant) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if t.resident {
		a.evict(t)
	}
	a.changed.Broadcast()
}

// slots limits how many do something at once.
type slots chan struct{}

// takeAll waits until no slot is in use, and holds them all until release is called.
func (s slots) takeAll() (release func()) {
	for range cap(s) {
		s <- struct{}{}
	}
	return func() {
		for range cap(s) {
			<-s
		}
	}
}

// run calls use while it holds a slot.
func (s slots) run(ctx context.Context, use func() error) error {
	select {
	case s <- struct{}{}:
		defer func() { <-s }()
		return use()
	case <-ctx.Done():
		return ctx.Err()
	}
}
