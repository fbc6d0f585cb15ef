package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
)

// pull has consume read data from another seat or, if from is nil, from the driver.
func pull[Request any](ctx context.Context, s *step, call seatCall[Request, wire.None], from *seatAddress, request Request, consume func(io.Reader) error) error {
	peer, id := s.driver.Peer, ""
	if from != nil {
		peer, id = wire.Peer{Client: s.worker.client, Address: from.Address}, from.Seat
	}
	_, err := call.Stream(ctx, peer, toStep(id, s.number, request), func(r io.Reader) error { return consume(countedReader{r, &s.received}) })
	return wire.Blame(err, id)
}

type countedReader struct {
	io.Reader
	count *atomic.Int64
}

func (r countedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count.Add(int64(n))
	return n, err
}

func (s *seat) learn(d *directory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d != nil && d.Version > s.directory.Version {
		s.directory = *d
	}
}

// locate is shard.Means.Locate.
func (s *seat) locate(id int) (shard.Held, shard.Pull) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.shards[id]; held != nil {
		return held.Held, nil
	}
	var from *seatAddress
	holder := onNobody
	if d := s.directory; id < 0 {
		holder = onDriver
	} else if id < len(d.Holders) {
		if holder = d.Holders[id]; holder >= 0 && holder < len(d.Seats) {
			from = &d.Seats[holder]
		}
	}
	return nil, func(ctx context.Context, box blocks.Box, consume func(io.Reader) error) error {
		if from == nil && holder != onDriver {
			return &wire.Fault{Lost: true, Culprit: nobody, Message: "the worker that held a part of an operand was lost"}
		}
		return pull(ctx, s.first, shardCall, from, shardRequest{id, box}, consume)
	}
}

func (s *seat) sendShard(ctx context.Context, request shardRequest, data io.Writer) (wire.None, error) {
	s.mu.Lock()
	held := s.shards[request.Shard]
	s.mu.Unlock()
	if held == nil {
		return wire.None{}, errors.New("the worker holds no such shard")
	}
	err := s.worker.senders.run(ctx, func() error { return held.Send(ctx, request.Box, data) })
	return wire.None{}, cmp.Or(held.verify(), err)
}

var errNoOtherHome = errors.New("no other worker is the piece's home")

func (s *step) pieceFromHome(name broadcast.Name, consume func(io.Reader) error) error {
	s.mu.Lock()
	seats := s.directory.Seats
	workers := make([]string, len(seats))
	for i, other := range seats {
		workers[i] = other.Worker
	}
	home := name.Home(workers)
	elsewhere := len(seats) > 0 && seats[home].Seat != s.id && !s.unreachable[seats[home].Seat]
	s.mu.Unlock()
	if !elsewhere {
		return errNoOtherHome
	}
	err := pull(s.ctx, s, pieceCall, &seats[home], name, consume)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unreachable[seats[home].Seat] = true
	}
	return err
}

func (s *step) pieceFromDriver(name broadcast.Name, consume func(io.Reader) error) error {
	return pull(s.ctx, s, pieceCall, nil, name, consume)
}

func (s *step) sendPiece(ctx context.Context, name broadcast.Name, data io.Writer) (wire.None, error) {
	return wire.None{}, s.worker.senders.run(ctx, func() error {
		piece, err := s.replica.Serve(name)
		if err == nil {
			_, err = io.Copy(data, piece)
		}
		return err
	})
}
