package cluster

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// operand is one form of a matrix, as the driver sees it.
type operand struct {
	*matrix
	number int
	// group is that of its shards.
	group    schedule.Group
	layout   shard.Layout
	outlines []shard.Outline
	// isScaled says that the matrix's norm was applied before its shards were made.
	isScaled bool
	// held is set if the driver holds all of it, and inPlace if a worker with the files can too.
	held    shard.Held
	inPlace bool
	// pieces is set if it travels as pieces.
	pieces    lazy[*broadcast.Origin]
	pieceFile formats.ScratchFile
	// fetched is set if the driver reads the shards itself.
	fetched shard.Operand
	// lastUnits has who ran each unit of the last product that it was streamed through.
	lastUnits []*member
}

func (mx *matrix) newOperand(turned bool) *operand {
	x := mx.x
	x.mu.Lock()
	defer x.mu.Unlock()
	x.groups++
	o := &operand{matrix: mx, number: x.numbers, group: x.groups, pieceFile: x.product.Scratch.NewFile()}
	o.layout.Form = shard.Form{Type: x.product.Type, Turned: turned}
	x.numbers, x.loaded = x.numbers+1, append(x.loaded, o)
	return o
}

// needs returns what must be complete for a task to read the operand.
func (o *operand) needs() []schedule.Group {
	if o.held != nil {
		return nil
	}
	return []schedule.Group{o.group}
}

// streamsTo reports whether a member gets the operand from the driver.
func (o *operand) streamsTo(m *member) bool {
	return o.held != nil && (!o.inPlace || !o.sightOf(m).Reaches)
}

// routeTo returns how a member is to read the operand, unless that is as pieces.
func (o *operand) routeTo(m *member) route {
	r := route{Number: o.number, Passing: o.passing, Layout: o.layout, Direct: o.held != nil && !o.streamsTo(m), File: o.file}
	if !o.isScaled {
		r.Layout.Norm = o.Norm()
	}
	if o.streamsTo(m) {
		o.x.openTunnel(m)
	}
	return r
}

// mostPieceBytes keeps the list of pieces within the limits of a message.
const mostPieceBytes = 128 << 30

// routeFor returns how a member is to read the operand on one side of a plan.
func (o *operand) routeFor(m *member, plan *mapmm.Plan, side partition.Side) (route, error) {
	r := o.routeTo(m)
	// Pieces cost a copy on each worker, which pays if many tasks read each cell.
	reused := plan.Uses(side) >= 4 || plan.Uses(side) > 1 && plan.Side == side
	if o.reused {
		// The bands of a sparse operand stay where they were gathered.
		reused = !o.info.Sparse || reused && plan.Side == side
	}
	if !o.streamsTo(m) || !reused || len(o.layout.Places) == 0 || plan.OperandBytes(side) > mostPieceBytes {
		return r, nil
	}
	origin, err := o.pieces.get(func() (*broadcast.Origin, error) {
		return broadcast.Cut(o.pieceFile, func(w io.Writer) error { return o.held.Send(o.x.ctx, o.layout.Whole(), w) })
	})
	if err == nil {
		r.Pieces = origin.Manifest
	}
	return r, err
}

// free closes only scratch, so no failure matters.
func (o *operand) free() {
	if o.fetched != nil {
		o.fetched.Free()
	}
	_ = o.pieceFile.Close()
}

// sendShard looks for the shard only once it has a slot, so that Next cannot close it meanwhile.
func (x *execution) sendShard(ctx context.Context, message seated[shardRequest], data io.Writer) (wire.None, error) {
	return wire.None{}, x.senders.run(ctx, func() error {
		held := x.heldHere(message.Request.Shard)
		if held == nil {
			return errors.New("the driver holds no such shard")
		}
		return held.Send(ctx, message.Request.Box, data)
	})
}

func (x *execution) loadedOperands() []*operand {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Clone(x.loaded)
}

func (x *execution) heldHere(id int) shard.Held {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.held[id]
}

func (x *execution) sendPiece(ctx context.Context, message seated[broadcast.Name], data io.Writer) (wire.None, error) {
	return wire.None{}, x.senders.run(ctx, func() error {
		for _, o := range x.loadedOperands() {
			if origin, _ := o.pieces.get(nil); origin != nil {
				if piece := origin.Piece(message.Request); piece != nil {
					_, err := io.Copy(data, piece)
					return err
				}
			}
		}
		return errors.New("the driver has no such piece")
	})
}
