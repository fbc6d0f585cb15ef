package spark

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/cluster/internal/shard"
	"github.com/mapmm/mapmm/cluster/internal/units"
	"github.com/mapmm/mapmm/cluster/internal/wire"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/mapmm"
	"github.com/mapmm/mapmm/partition"
)

// flopsPerByte is about what a core computes in the time that it takes to parse or sort a byte.
const flopsPerByte = 100

// matrix is what a job knows of a source, however many of its products use that.
type matrix struct {
	mapmm.Operand
	x *execution
	// manifest lists its files. If it is empty, private says why executors do not read them.
	manifest files.Manifest
	private  string
	planted  bool
	// forms has it as it was loaded: by rows, by columns, or both.
	forms []*operand
}

// operand is one form of a matrix.
type operand struct {
	*matrix
	layout   shard.Layout
	outlines []shard.Outline
	shards   []object
	// isScaled says that the matrix's norm was applied before its shards were made.
	isScaled bool
	// held is set if the driver holds all of it. It has a shard only once executors need one.
	held shard.Held
	// cleanups undo Fetch.
	cleanups []func()
}

// Next implements mapmm.Series.
func (x *execution) Next(a, b mapmm.Operand) error {
	x.matrices = slices.DeleteFunc(x.matrices, func(mx *matrix) bool {
		held, made := mx.Source().(*heldResult)
		needed := made && !held.closed || mx.SameMatrix(a) || mx.SameMatrix(b) || slices.ContainsFunc(x.product.Later, mx.SameMatrix)
		if !needed {
			mx.free()
			for _, o := range mx.forms {
				x.scratch.discard(x.life, o.shards)
			}
		}
		return !needed
	})
	x.sides, x.operands = [2]*matrix{x.matrixOf(a), x.matrixOf(b)}, [2]*operand{}
	return nil
}

func (x *execution) matrixOf(o mapmm.Operand) *matrix {
	if i := slices.IndexFunc(x.matrices, func(mx *matrix) bool { return mx.SameMatrix(o) }); i >= 0 {
		return x.matrices[i]
	}
	mx := &matrix{Operand: o, x: x, manifest: files.Of(x.life, o, x.client.opts.SharedDirs, x.product.ScratchDir), private: files.NoFile}
	if !wire.Fits([]files.Manifest{mx.manifest, mx.manifest}) {
		mx.manifest, mx.private = nil, "its folder has too many files to list"
	}
	x.matrices = append(x.matrices, mx)
	return mx
}

// mend follows an executor's failure to see the files: a nonce may prove them, and else the driver reads them.
func (mx *matrix) mend(u unseen) {
	if u.Unproved && !mx.planted {
		mx.planted = true
		mx.x.nonces.PlantBeside(mx.manifest)
	} else {
		mx.manifest, mx.private = nil, u.Why
	}
}

func (mx *matrix) noteCopy() {
	mx.x.note("the driver copied %s to the scratch: %s", mx.Source().Info().Name, mx.private)
}

// free closes only scratch and what was read, so no failure matters.
func (mx *matrix) free() {
	for _, o := range mx.forms {
		for _, cleanup := range o.cleanups {
			cleanup()
		}
		if o.held != nil {
			_ = o.held.Close()
		}
	}
}

// Load implements mapmm.Execution.
func (x *execution) Load(ctx context.Context, side partition.Side, transposed bool, progress func(done, total int64)) (formats.Info, error) {
	i := units.IndexOf(side)
	info := x.sides[i].Source().Info()
	o, err := x.sides[i].formOf(ctx, info.Sparse && transposed || !info.Sparse && info.ColMajor, progress)
	if err != nil {
		return info, x.explain(err)
	}
	x.operands[i] = o
	return o.layout.Info, nil
}

// formOf returns the matrix by rows or, if turned, by columns, and loads it so if need be.
func (mx *matrix) formOf(ctx context.Context, turned bool, progress func(done, total int64)) (_ *operand, err error) {
	if i := slices.IndexFunc(mx.forms, func(o *operand) bool { return o.layout.Turned == turned }); i >= 0 {
		return mx.forms[i], nil
	}
	o := mx.newOperand(turned)
	p := mx.x.product
	bothWays := slices.ContainsFunc(append([]mapmm.Operand{p.A, p.B}, p.Later...), mx.IsTransposeOf)
	if !shard.IsBestTurned(mx.Source(), mx.Norm(), turned, len(mx.forms) > 0, bothWays) {
		err = o.load(ctx, progress)
	} else if other, otherErr := mx.formOf(ctx, !turned, progress); otherErr != nil {
		err = otherErr
	} else {
		err = o.turnFrom(ctx, other, progress)
	}
	if err != nil {
		return nil, err
	}
	o.finish()
	return o, nil
}

func (mx *matrix) newOperand(turned bool) *operand {
	return &operand{matrix: mx, layout: shard.Layout{Form: shard.Form{Type: mx.x.product.Type, Turned: turned}}}
}

// place adds the shards of some yields, in their order.
func (o *operand) place(yields []yield) {
	for _, y := range yields {
		for _, s := range y.Shards {
			o.outlines, o.shards = append(o.outlines, o.layout.Add(len(o.shards), s.Outline, 0)), append(o.shards, s.Object)
		}
	}
}

func (o *operand) finish() {
	o.layout.Finish(o.outlines, o.x.cores())
	o.forms = append(o.forms, o)
}

func (x *execution) forReading(progress func(done, total int64)) reblock.Resources {
	return reblock.Within(memory.Divide(x.product.Memory), x.product.Threads, x.product.Scratch, progress)
}

func (o *operand) load(ctx context.Context, progress func(done, total int64)) error {
	scanner, err := reblock.ScannerOf(ctx, o.Source(), o.layout.Turned)
	if err != nil {
		return err
	}
	if scanner != nil && len(o.manifest) > 0 {
		return o.loadSplits(ctx, scanner, progress)
	}
	if o.held, o.layout.Info, err = shard.Load(ctx, o.Source(), o.layout.Form, o.x.forReading(progress)); err == nil {
		o.outlines = append(o.outlines, o.layout.Add(0, o.held.Outline(), 0))
	}
	return err
}

// loadSplits has the executors scan a file. What they cannot, the driver does.
func (o *operand) loadSplits(ctx context.Context, scanner formats.Scanner, progress func(done, total int64)) error {
	x, bytes := o.x, o.manifest.Bytes()
	groups, err := shard.GroupSplits(ctx, scanner, bytes, x.batchesFor(flopsPerByte*float64(bytes), bytes))
	batches := map[int]batch{}
	for i, splits := range groups {
		batches[i] = batch{Splits: splits}
	}
	yields, take := gather(len(batches), progress)
	for err == nil && len(batches) > 0 && len(o.manifest) > 0 {
		s := stage{Kind: loading, Operands: []route{{Layout: o.layout, Descriptor: o.Descriptor(), Manifest: o.manifest}}}
		batches, err = x.run(ctx, "read "+scanner.Info().Name, s, []*operand{o}, batches, take)
	}
	if err != nil {
		return err
	}
	for _, i := range slices.Sorted(maps.Keys(batches)) {
		held, tally, err := shard.LoadSplits(ctx, scanner, batches[i].Splits, o.layout.Form, x.forReading(nil))
		if err != nil {
			return err
		}
		shards, err := x.scratch.storeShard(ctx, held, held.Outline())
		if err = cmp.Or(err, held.Close()); err != nil {
			return err
		}
		o.noteCopy()
		take(i, []yield{{Shards: shards, Tally: tally}})
	}
	var total formats.Tally
	for _, y := range yields {
		total = total.Add(y.Tally)
	}
	o.place(yields)
	o.layout.Info, err = scanner.Finish(total)
	return err
}

// gather returns the yields of so many batches that each make one, and what fills them in.
func gather(batches int, progress func(done, total int64)) ([]yield, func(int, []yield)) {
	yields, done := make([]yield, batches), int64(0)
	return yields, func(i int, got []yield) {
		yields[i], done = got[0], done+1
		progress(done, int64(batches))
	}
}

// turnFrom makes a sparse operand of the matrix's other form, which spares a second parsing.
func (o *operand) turnFrom(ctx context.Context, from *operand, progress func(done, total int64)) error {
	const entryBytes = 24
	bytes, batches := entryBytes*from.layout.Entries, map[int]batch{}
	for rows := range from.layout.GroupBands(o.x.batchesFor(flopsPerByte*float64(bytes), bytes)) {
		batches[len(batches)] = batch{Rows: rows}
	}
	yields, take := gather(len(batches), progress)
	err := o.x.runOn(ctx, "sort "+from.layout.Info.Name, stage{Kind: turning}, []*operand{from}, batches, take)
	o.place(yields)
	o.layout.Info, o.isScaled = from.layout.Info, true
	return err
}

// runOn is run for a stage that reads loaded operands, until all its batches are done.
func (x *execution) runOn(ctx context.Context, title string, s stage, from []*operand, batches map[int]batch, take func(int, []yield)) (err error) {
	for s.Operands = make([]route, len(from)); err == nil && len(batches) > 0; {
		for i, o := range from {
			if s.Operands[i], err = o.route(ctx); err != nil {
				return err
			}
		}
		batches, err = x.run(ctx, title, s, from, batches, take)
	}
	return err
}

// route returns how executors are to read the operand. It stores one that only the driver has.
func (o *operand) route(ctx context.Context) (route, error) {
	r := route{Layout: o.layout}
	if !o.isScaled {
		r.Layout.Norm = o.Norm()
	}
	if o.held != nil && len(o.manifest) > 0 {
		r.Descriptor, r.Manifest = o.Descriptor(), o.manifest
		return r, nil
	}
	if o.held != nil && o.shards == nil {
		stored, err := o.x.scratch.storeShard(ctx, o.held, o.held.Outline())
		if err != nil {
			return r, err
		}
		for _, s := range stored {
			o.shards = append(o.shards, s.Object)
		}
		o.noteCopy()
	}
	r.Shards = o.shards
	return r, nil
}

// Fetch implements mapmm.Execution.
func (x *execution) Fetch(side partition.Side) (formats.Source, error) {
	o, sorting := x.operands[units.IndexOf(side)], make(chan struct{}, 1)
	locate, closeShards := x.scratch.shardsOf(route{Layout: o.layout, Shards: o.shards})
	if o.held != nil {
		locate = func(int) (shard.Held, shard.Pull) { return o.held, nil }
	}
	fetched, err := assemble(x.life, o.layout, nil, shard.Means{Locate: locate, Scratch: x.product.Scratch, Sorting: func() chan struct{} { return sorting }})
	if err == nil {
		o.cleanups = append(o.cleanups, fetched.Free, closeShards)
	}
	return fetched, err
}
