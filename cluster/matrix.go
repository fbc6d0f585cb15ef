package cluster

import (
	"cmp"
	"maps"
	"slices"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/schedule"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/mapmm"
)

// matrix is what a job knows of a source, however many of its products use that.
type matrix struct {
	mapmm.Operand
	x *execution
	// info is the source's before any load.
	info formats.Info
	// file is its place among those that the job started with, or else noFile.
	file int
	// passing says that it serves one product only, and reused that it serves several.
	passing, reused bool
	// bothWays says that it is used both as it is and transposed.
	bothWays bool
	// manifest lists its files. If it is empty, private says why.
	manifest files.Manifest
	private  string
	// spread is set for a folder on the workers' own disks.
	spread *spread
	// class is the members that have its files. The parts of a spread one follow it.
	class schedule.Class
	// loadHere does on the driver the loads of that class. It is under the job's lock.
	loadHere map[schedule.TaskID]func() error

	// forms has it as it was loaded: by rows, by columns, or both.
	forms []*operand
}

const noFile = -1

// nameMatrices lists the distinct operands that the job starts with.
func (x *execution) nameMatrices() {
	for _, o := range append([]mapmm.Operand{x.product.A, x.product.B}, x.product.Later...) {
		if mx := x.namedAs(o); mx == nil {
			x.named = append(x.named, &matrix{Operand: o, x: x, info: o.Source().Info(), file: len(x.named), reused: x.product.Reuses(o)})
		} else if mx.IsTransposeOf(o) {
			mx.bothWays = true
		}
	}
	for _, mx := range x.named {
		mx.findFiles()
	}
	x.sides = [2]*matrix{x.namedAs(x.product.A), x.namedAs(x.product.B)}
}

func (x *execution) namedAs(o mapmm.Operand) *matrix {
	if i := slices.IndexFunc(x.named, func(mx *matrix) bool { return mx.SameMatrix(o) }); i >= 0 {
		return x.named[i]
	}
	return nil
}

func (mx *matrix) findFiles() {
	x := mx.x
	x.classes++
	mx.class, mx.loadHere = x.classes, map[schedule.TaskID]func() error{}
	if mx.spread, _ = mx.Source().(*spread); mx.spread != nil {
		x.classes += schedule.Class(len(mx.spread.parts))
		return
	}
	mx.manifest, mx.private = files.Of(x.ctx, mx.Operand, x.client.sharedDirs, x.product.ScratchDir), files.NoFile
	// All manifests travel in one message.
	if !wire.Fits(slices.Repeat([]files.Manifest{mx.manifest}, max(2, len(x.named)))) {
		mx.manifest, mx.private = nil, "its folder has too many files to list"
	}
}

// sightOf says whether a member reaches the files.
func (mx *matrix) sightOf(m *member) sight {
	if mx.file == noFile || mx.file >= len(m.sights) {
		return sight{}
	}
	return m.sights[mx.file]
}

// isSeen is called under the lock.
func (mx *matrix) isSeen() bool {
	return slices.ContainsFunc(mx.x.members, func(m *member) bool { return !m.lost && mx.sightOf(m).Reaches })
}

// showFiles finds out which operands a member can read itself.
func (x *execution) showFiles(m *member) (err error) {
	request := lookRequest{Nonce: x.nonces.Name}
	for _, mx := range x.named {
		request.Files = append(request.Files, shownFile{mx.Descriptor(), mx.manifest, mx.identity()})
	}
	if m.sights, err = lookCall.Call(m.ctx, m.peer, to(m.seat, request)); err != nil || !slices.ContainsFunc(m.sights, func(s sight) bool { return s.Unproved }) {
		return err
	}
	for _, mx := range x.named {
		if mx.sightOf(m).Unproved {
			x.nonces.PlantBeside(mx.manifest)
		}
	}
	m.sights, err = lookCall.Call(m.ctx, m.peer, to(m.seat, request))
	return err
}

// allow tells the scheduler what a new member can load.
func (mx *matrix) allow(m *member) {
	if mx.sightOf(m).Reaches {
		mx.x.scheduler.Allow(m.id, mx.class)
	}
	if mx.spread == nil {
		return
	}
	held := map[int]int64{}
	for i, part := range mx.spread.parts {
		if file, holds := part.copies[m.Name]; holds {
			held[i] = file.Size
		}
	}
	// What fewest others can do goes first, and then the largest, so that the workers end together.
	copies := func(i int) int { return len(mx.spread.parts[i].copies) }
	for _, i := range slices.SortedFunc(maps.Keys(held), func(a, b int) int {
		return cmp.Or(cmp.Compare(copies(a), copies(b)), cmp.Compare(held[b], held[a]), cmp.Compare(a, b))
	}) {
		mx.x.scheduler.Allow(m.id, mx.partClass(i))
	}
}

func (mx *matrix) partClass(i int) schedule.Class { return mx.class + 1 + schedule.Class(i) }

// adoptOrphans has the driver do the loads that no worker is left to do. It is called under the lock.
func (mx *matrix) adoptOrphans() {
	x := mx.x
	if len(mx.loadHere) == 0 || mx.isSeen() || len(x.live()) == 0 {
		return
	}
	for _, id := range x.scheduler.Withdraw(mx.class) {
		x.adopting++
		load := mx.loadHere[id]
		x.background.Go(func() {
			if err := load(); err != nil {
				x.fail(err)
			}
			x.update(func() { x.adopting-- })
		})
	}
}

// verify fails if an input has changed.
func (x *execution) verify() (err error) {
	for _, mx := range slices.Concat(x.named, x.sides[:]) {
		err = cmp.Or(err, mx.Source().Verify())
	}
	return err
}
