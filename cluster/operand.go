package cluster

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/mapmm/mapmm/broadcast"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/mapmm"
)

// operand is one side of a product, as the driver sees it.
type operand struct {
	mapmm.Operand
	x    *execution
	side int
	// info is the source's before any load.
	info formats.Info
	// manifest lists its files. If it is empty, private says why.
	manifest files.Manifest
	private  string
	// spread is set for a folder on the workers' own disks.
	spread *spread
	// class is the members that have its files. The parts of a spread one follow it.
	class schedule.Class

	loaded   bool
	layout   shard.Layout
	outlines []shard.Outline
	// held is set if the driver holds all of it, and inPlace if a worker with the files can too.
	held    shard.Held
	inPlace bool
	// pieces is set if it travels as pieces.
	pieces lazy[*broadcast.Origin]
	file   formats.ScratchFile
	// fetched is set if the driver reads the shards itself.
	fetched shard.Operand
}

// mostFiles keeps the manifests of both operands within the limits of one message.
const mostFiles = wire.MaxList / 2

func (x *execution) newOperand(side int) *operand {
	o := &operand{Operand: x.product.Operand(sides[side]), x: x, side: side, class: x.classes + 1, file: x.product.Scratch.NewFile()}
	o.info = o.Source().Info()
	x.classes++
	if o.spread, _ = o.Source().(*spread); o.spread != nil {
		x.classes += schedule.Class(len(o.spread.parts))
		return o
	}
	// Opening it once more shows which files that takes.
	recorder := &files.Recorder{SharedDirs: x.client.sharedDirs}
	o.private = "it is not a file that another process can open"
	if again, err := (all.Opener{Files: recorder, Scratch: x.product.ScratchDir}).Open(x.ctx, o.Descriptor()); err == nil {
		info := again.Info()
		if _ = again.Close(); info.Name == o.info.Name && info.Format == o.info.Format && info.Rows == o.info.Rows && info.Cols == o.info.Cols {
			o.manifest = recorder.Manifest()
		}
	}
	if len(o.manifest) > mostFiles {
		o.manifest, o.private = nil, "it has too many files to list"
	}
	return o
}

// allow tells the scheduler what a new member can load.
func (o *operand) allow(m *member) {
	if m.sights[o.side].Reaches {
		o.x.scheduler.Allow(m.id, o.class)
	}
	if o.spread == nil {
		return
	}
	for i, part := range o.spread.parts {
		if _, holds := part.copies[m.Name]; holds {
			o.x.scheduler.Allow(m.id, o.partClass(i))
		}
	}
}

func (o *operand) partClass(i int) schedule.Class { return o.class + 1 + schedule.Class(i) }

// group is that of the operand's shards.
func (o *operand) group() schedule.Group { return schedule.Group(1 + o.side) }

// streamsTo reports whether a member gets the operand from the driver.
func (o *operand) streamsTo(m *member) bool {
	return o.held != nil && (!o.inPlace || !m.sights[o.side].Reaches)
}

// mostPieceBytes keeps the list of pieces within the limits of a message.
const mostPieceBytes = 128 << 30

// routeTo returns how a member is to read the operand.
func (o *operand) routeTo(m *member, plan *mapmm.Plan) (route, error) {
	r, side := route{Layout: o.layout, Direct: o.held != nil && !o.streamsTo(m)}, sides[o.side]
	// Pieces cost a copy on each worker, which pays if many tasks read each cell.
	reused := plan.Uses(side) >= 4 || plan.Uses(side) > 1 && plan.Side == side
	if !o.streamsTo(m) || !reused || len(o.layout.Places) == 0 || plan.OperandBytes(side) > mostPieceBytes {
		return r, nil
	}
	origin, err := o.pieces.get(func() (*broadcast.Origin, error) {
		return broadcast.Cut(o.file, func(w io.Writer) error { return o.held.Send(o.x.ctx, o.layout.Whole(), w) })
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
	if _ = o.file.Close(); o.held != nil {
		_ = o.held.Close()
	}
}

func (x *execution) sendShard(ctx context.Context, message seated[shardRequest], data io.Writer) (wire.None, error) {
	side := slices.IndexFunc(x.operands[:], func(o *operand) bool { return driverShard(o.side) == message.Request.Shard })
	x.mu.Lock()
	holds := side >= 0 && x.operands[side].held != nil
	x.mu.Unlock()
	if !holds {
		return wire.None{}, errors.New("the driver holds no such shard")
	}
	o := x.operands[side]
	return wire.None{}, x.senders.run(ctx, func() error { return o.held.Send(ctx, message.Request.Box, data) })
}

func (x *execution) sendPiece(ctx context.Context, message seated[broadcast.Name], data io.Writer) (wire.None, error) {
	for _, o := range x.operands {
		if origin, _ := o.pieces.get(nil); origin != nil {
			if piece := origin.Piece(message.Request); piece != nil {
				return wire.None{}, x.senders.run(ctx, func() error {
					_, err := io.Copy(data, piece)
					return err
				})
			}
		}
	}
	return wire.None{}, errors.New("the driver has no such piece")
}
