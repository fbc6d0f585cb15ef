package cluster

import (
	"context"
	"errors"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/internal/reblock"
)

// A sparse operand that is wanted both by rows and by columns is parsed once. Workers then
// turn it, some bands each: they gather those, scale them if it has a norm, and sort them the other way.

// turnFrom makes an operand of the matrix's other form.
func (o *operand) turnFrom(from *operand, progress func(done, total int64)) error {
	x, whole := o.x, from.layout.Whole()
	var tasks []schedule.Task
	var requests []loadRequest
	groups := from.layout.GroupBands(min(shardsPerCore*x.cores(), mostShards))
	x.mu.Lock()
	for rows, bands := range groups {
		tasks = append(tasks, schedule.Task{Size: bands, Needs: from.needs(), Near: from.holderOf(blocks.Box{Rows: rows, Cols: whole.Cols})})
		requests = append(requests, loadRequest{Turn: &turnRequest{Operand: from.number, Rows: rows}})
	}
	x.mu.Unlock()
	var told lazies[*member, wire.None]
	first, replies, err := o.runLoads(tasks, func(i int, m *member) (loadRequest, error) {
		_, err := told.of(m).get(func() (wire.None, error) { return layCall.Call(m.ctx, m.peer, to(m.seat, from.routeTo(m))) })
		return requests[i], err
	}, nil, progress)
	if err != nil {
		return err
	}
	for i, reply := range replies {
		o.place(first+i, reply.Outline, 0)
	}
	o.layout.Info, o.isScaled = from.layout.Info, true
	return nil
}

// lay tells a seat of an operand that it is to turn some rows of.
func (s *seat) lay(_ context.Context, r route, _ io.Writer) (wire.None, error) {
	_, err := s.first.layOut(r)
	return wire.None{}, err
}

func (s *seat) loadTurned(ctx context.Context, request turnRequest, res reblock.Resources) (*heldShard, error) {
	from, _ := s.operands.of(laidKey{number: request.Operand}).get(nil)
	if from.Operand == nil {
		return nil, errors.New("the worker has no such operand")
	}
	// Each load has room for gathering one band.
	s.sorting.Store(&s.worker.loadSorts)
	res.Memory = max(res.Memory-shard.SortBytes, shard.SortBytes/2)
	held, err := shard.Turn(ctx, from.Operand, from.layout, request.Rows, res)
	return &heldShard{Held: held}, err
}
