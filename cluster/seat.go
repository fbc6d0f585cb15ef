package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mapmm/mapmm/cluster/internal/wire"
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

	// files and left are set once, and their locks are held meanwhile.
	files [2]seenFile
	left  lazy[laidOut]
	first *step

	mu        sync.Mutex
	directory directory
	// unreachable lists the seats that failed as the home of a piece.
	unreachable map[string]bool
	shards      map[int]*heldShard
	latest      *step
}

// lazy is a value that is made on first use. A failure is not remembered.
type lazy[V any] struct {
	mu    sync.Mutex
	made  bool
	value V
}

// get returns the value. If it is not made yet and build is nil, it returns the zero one.
func (l *lazy[V]) get(build func() (V, error)) (value V, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.made && build != nil {
		if value, err = build(); err != nil {
			return value, err
		}
		l.value, l.made = value, true
	}
	return l.value, nil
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
	a, _ := s.first.briefed.get(nil)
	if a != nil {
		a.closeOutput()
	}
	s.changed = s.verify(s.files[:])
	close(s.released)

	s.latest.release()
	s.first.release()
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
