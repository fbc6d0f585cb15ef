package cluster

import (
	"context"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// Fetch implements mapmm.Execution.
func (x *execution) Fetch(side partition.Side) (_ formats.Source, err error) {
	o, sorting := x.operands[units.IndexOf(side)], make(slots, cap(x.senders)/2)
	if o.fetched != nil {
		return o.fetched, nil
	}
	means := shard.Means{Locate: o.locate, Scratch: x.product.Scratch, Sorting: func() chan struct{} { return sorting }}
	if x.product.Type == blocks.Float32 {
		o.fetched, err = shard.Assemble[float32](x.ctx, o.layout, means)
	} else {
		o.fetched, err = shard.Assemble[float64](x.ctx, o.layout, means)
	}
	return o.fetched, err
}

// locate is shard.Means.Locate for the driver. A box goes through scratch, so that
// it can be pulled again from the start if its holder is lost.
func (o *operand) locate(id int) (shard.Held, shard.Pull) {
	return o.x.heldHere(id), func(ctx context.Context, box blocks.Box, consume func(io.Reader) error) error {
		x, spool := o.x, o.x.product.Scratch.NewFile()
		defer spool.Close() //nolint:errcheck // Nothing in it is needed any more.
		for losses := 1; ; losses++ {
			var m *member
			if err := x.wait(func() bool {
				if x.held[id] == nil {
					m = x.members[x.scheduler.Holder(x.shards[id])]
				}
				return x.scheduler.Complete(o.group)
			}); err != nil {
				return err
			}
			var err error
			w := io.NewOffsetWriter(spool, 0)
			if held := x.heldHere(id); held != nil {
				err = held.Send(ctx, box, w)
			} else {
				_, err = shardCall.Stream(ctx, m.peer, to(m.seat, shardRequest{id, box}), func(data io.Reader) error {
					_, err := io.Copy(w, data)
					return err
				})
			}
			if size, _ := w.Seek(0, io.SeekCurrent); err == nil {
				return consume(io.NewSectionReader(spool, 0, size))
			}
			if !wire.FaultOf(err).Lost || losses == schedule.MaxLosses {
				return err
			}
			x.update(func() { x.lose(m, err) })
		}
	}
}
