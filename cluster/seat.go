package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
)

// seat is the state of one job on a worker.
type seat struct {
	worker *Worker
	id     string
	// ctx ends when the seat is given up.
	ctx    context.Context
	cancel context.CancelCauseFunc
	expiry *time.Timer
	// calls counts those under way. It is added to under the worker's lock.
	calls sync.WaitGroup
	// released is closed once the seat can no longer write to the job's output.
	released chan struct{}
	changed  error

	driver   *wire.Tunnel
	received atomic.Int64
	tasks    atomic.Int64

	// Each of these is set once, and its lock is held meanwhile.
	proofs   lazies[int, proof]
	sources  lazies[int, formats.Source]
	operands lazies[laidKey, laidOut]
	// sorting is the slots for gathering bands of the work that started last.
	sorting atomic.Pointer[slots]
	first   *step

	mu        sync.Mutex
	directory directory
	// unreachable lists the seats that failed as the home of a piece.
	unreachable map[string]bool
	shards      map[int]*heldShard
	opened      []formats.Source
	// steps has those that last, and latest is the last of the others.
	steps  map[int]*step
	latest *step
}

var (
	errClosed     = errors.New("closed by its driver")
	errDriverGone = errors.New("its driver has gone")
)

func (w *Worker) attach(_ context.Context, request attachRequest) (WorkerStatus, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case request.Worker != w.identity.Name:
		return WorkerStatus{}, wire.Lostf("%s is no longer at %s", request.Worker, w.identity.Address)
	case w.draining:
		return WorkerStatus{}, wire.Lostf("%s is shutting down", w.identity.Name)
	case w.seats[request.Seat] == nil:
		w.seats[request.Seat] = w.newSeat(request.Seat)
	}
	return w.identity, nil
}

func (w *Worker) newSeat(id string) *seat {
	s := &seat{
		worker: w, id: id, released: make(chan struct{}),
		unreachable: map[string]bool{}, shards: map[int]*heldShard{},
	}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.expiry = time.AfterFunc(lease, func() { s.cancel(errDriverGone) })
	s.driver = wire.NewTunnel(s.ctx, "driver")
	s.first = s.newStep(0)
	s.steps = map[int]*step{0: s.first}
	w.seated.Go(s.live)
	return s
}

// live waits for the seat's end, and frees it.
func (s *seat) live() {
	w, began := s.worker, time.Now()
	w.opts.Log.Info("job started", "seat", s.id)
	<-s.ctx.Done()
	s.expiry.Stop()
	// Once this lock has been taken, no call can start.
	w.mu.Lock()
	w.mu.Unlock() //nolint:staticcheck // It is a barrier.
	s.calls.Wait()
	// Later steps use what the first holds.
	steps := slices.SortedFunc(maps.Values(s.steps), func(a, b *step) int { return cmp.Compare(a.number, b.number) })
	if s.latest != nil {
		steps = slices.Insert(steps, 0, s.latest)
	}
	for _, st := range steps {
		if a, _ := st.briefed.get(nil); a != nil {
			a.closeOutput()
		}
	}
	s.changed = s.verifyShards()
	for _, source := range s.opened {
		s.changed = cmp.Or(source.Verify(), s.changed)
	}
	close(s.released)

	for _, st := range steps {
		st.release()
	}
	s.driver.Client.Close()
	w.mu.Lock()
	delete(w.seats, s.id)
	w.mu.Unlock()
	w.opts.Log.Info("job ended", "seat", s.id, "why", context.Cause(s.ctx), "tasks", s.tasks.Load(),
		"bytes_received", s.received.Load(), "seconds", time.Since(began).Seconds())
}

// closeSeat returns once the seat can write no more. It fails if an input has changed.
func (w *Worker) closeSeat(_ context.Context, request attachRequest) (wire.None, error) {
	w.mu.Lock()
	s := w.seats[request.Seat]
	w.mu.Unlock()
	if request.Worker != w.identity.Name {
		return wire.None{}, wire.Lostf("%s is no longer at %s", request.Worker, w.identity.Address)
	}
	if s == nil {
		return wire.None{}, nil
	}
	s.cancel(errClosed)
	<-s.released
	return wire.None{}, s.changed
}

// during calls use with a seat, and a context that also ends with that.
func (w *Worker) during(ctx context.Context, id string, use func(context.Context, *seat) error) error {
	gone := wire.Lostf("%s has dropped the job", w.identity.Name)
	w.mu.Lock()
	s := w.seats[id]
	if s == nil || s.ctx.Err() != nil {
		w.mu.Unlock()
		return gone
	}
	s.calls.Add(1)
	w.mu.Unlock()
	defer s.calls.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()
	err := use(ctx, s)
	if err != nil && (ctx.Err() != nil || s.ctx.Err() != nil) {
		return gone
	}
	return err
}

// offerTunnel also notices at once that a driver has died: from its first heartbeat on, it keeps one offer waiting.
func (w *Worker) offerTunnel(ctx context.Context, id string, accept func() (net.Conn, error)) {
	_ = w.during(ctx, id, func(ctx context.Context, s *seat) error {
		if !s.driver.Offer(ctx, accept) {
			s.cancel(errDriverGone)
		}
		return nil
	})
}

func (s *seat) beat(context.Context, wire.None, io.Writer) (beatReply, error) {
	s.expiry.Reset(lease)
	return beatReply{Draining: s.worker.Status().Draining}, nil
}
