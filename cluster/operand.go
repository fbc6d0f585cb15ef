package cluster

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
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
	// loadHere, if it is set, does on the driver the load that is a task.
	loadHere func(schedule.TaskID) error
	// pieces is set if it travels as pieces.
	pieces lazy[*broadcast.Origin]
	file   formats.ScratchFile
	// fetched is set if the driver reads the shards itself.
	fetched shard.Operand
}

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
	if !wire.Fits([2]files.Manifest{o.manifest, o.manifest}) {
		o.manifest, o.private = nil, "its folder has too many files to list"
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
	held := map[int]int64{}
	for i, part := range o.spread.parts {
		if file, holds := part.copies[m.Name]; holds {
			held[i] = file.Size
		}
	}
	// What fewest others can do goes first, and then the largest, so that the workers end together.
	copies := func(i int) int { return len(o.spread.parts[i].copies) }
	for _, i := range slices.SortedFunc(maps.Keys(held), func(a, b int) int {
		return cmp.Or(cmp.Compare(copies(a), copies(b)), cmp.Compare(held[b], held[a]), cmp.Compare(a, b))
	}) {
		o.x.scheduler.Allow(m.id, o.partClass(i))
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
	if o.x.product.Repeats {
		// The bands of a sparse operand that is kept stay where they were gathered.
		reused = o.side == 1 || !o.info.Sparse
	}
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
	_ = o.file.Close()
}

// sendShard looks for the shard only once it has a slot, so that Replace cannot close it meanwhile.
func (x *execution) sendShard(ctx context.Context, message seated[shardRequest], data io.Writer) (wire.None, error) {
	return wire.None{}, x.senders.run(ctx, func() error {
		held := x.heldHere(message.Request.Shard)
		if held == nil {
			return errors.New("the driver holds no such shard")
		}
		return held.Send(ctx, message.Request.Box, data)
	})
}

func (x *execution) currentOperands() [2]*operand {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.operands
}

func (x *execution) heldHere(id int) shard.Held {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.held[id]
}

func (x *execution) sendPiece(ctx context.Context, message seated[broadcast.Name], data io.Writer) (wire.None, error) {
	return wire.None{}, x.senders.run(ctx, func() error {
		for _, o := range x.currentOperands() {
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
