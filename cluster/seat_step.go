package cluster

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
)

// step is the state of one product on a seat. Each step from 1 on ends the one before. The others last
// as long as the seat: step 0, which has what all share, and those whose results are held.
type step struct {
	*seat
	number  int
	pieces  formats.ScratchFile
	replica *broadcast.Replica
	// briefed is set once, and its lock is held meanwhile.
	briefed lazy[*assignment]

	// The rest is under the seat's lock. holds counts the calls under way, and the seat itself.
	holds    int
	sums     map[int]*io.SectionReader
	cleanups []func()
}

// lastingStep returns the number of the nth step if that must last.
func lastingStep(n int) int { return -n }

func (s *seat) newStep(number int) *step {
	st := &step{seat: s, number: number, pieces: s.worker.scratch.NewFile(), holds: 1, sums: map[int]*io.SectionReader{}}
	st.replica = broadcast.NewReplica(st.pieces, s.worker.shelf, st.pieceFromHome, st.pieceFromDriver)
	return st
}

// hold returns a step, which the caller must release, or nil if it is over.
func (s *seat) hold(number int) *step {
	s.mu.Lock()
	if ended := s.latest; number > 0 && (ended == nil || number > ended.number) {
		s.latest = s.newStep(number)
		defer ended.release()
	} else if number < 0 && s.steps[number] == nil {
		s.steps[number] = s.newStep(number)
	}
	defer s.mu.Unlock()
	st := cmp.Or(s.steps[number], s.latest)
	if st.number != number {
		return nil
	}
	st.holds++
	return st
}

// release frees a step, which may be nil, once nothing holds it.
func (s *step) release() {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.holds--
	unused := s.holds == 0
	s.mu.Unlock()
	if unused {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
		_ = s.pieces.Close() // It is only scratch.
	}
}

// atEnd has cleanup called when the step is freed, last first.
func (s *step) atEnd(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

// onStep has a worker answer a call that is addressed to a step.
func onStep[Request, Reply any](w *Worker, call seatCall[Request, Reply], handle func(*step, context.Context, Request, io.Writer) (Reply, error)) {
	call.HandleStream(w.server, func(ctx context.Context, message seated[Request], data io.Writer) (reply Reply, err error) {
		err = w.during(ctx, message.Seat, func(ctx context.Context, s *seat) (err error) {
			st := s.hold(message.Step)
			if st == nil {
				return &wire.Fault{Lost: true, Culprit: nobody, Message: "the job has gone on to a later product"}
			}
			defer st.release()
			reply, err = handle(st, ctx, message.Request, data)
			return err
		})
		if err != nil && !wire.FaultOf(err).Lost {
			w.opts.Log.Warn("request failed", "seat", message.Seat, "call", string(call), "error", err)
		}
		return reply, err
	})
}

// onSeat is onStep for a call that concerns the whole job.
func onSeat[Request, Reply any](w *Worker, call seatCall[Request, Reply], handle func(*seat, context.Context, Request, io.Writer) (Reply, error)) {
	onStep(w, call, func(s *step, ctx context.Context, request Request, data io.Writer) (Reply, error) {
		return handle(s.seat, ctx, request, data)
	})
}
