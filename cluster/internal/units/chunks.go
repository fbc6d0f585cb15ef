package units

import (
	"context"
	"errors"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/cluster/internal/files"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/zarr"
	"github.com/mapmm/mapmm/internal/storage"
	"github.com/mapmm/mapmm/internal/storage/s3"
	"github.com/mapmm/mapmm/mapmm"
)

// A unit stores the chunks of a Zarr result that its tiles cover. Its cells of any
// other chunk are its result, which the driver gets and writes as usual.

// Invitation is to an output that workers may store chunks in.
type Invitation struct {
	// Token is a temporary folder or a marker in S3, and Name what messages call the output.
	Token, Name string
	Layout      zarr.Layout
	// OnAmazon says that the token is an object, and the driver has no endpoint set.
	OnAmazon bool
}

// Invite returns nil unless the result is such an output.
func Invite(plan *mapmm.Plan, to mapmm.Destination) *Invitation {
	output, ok := to.Sink.(zarr.Shared)
	if !ok || plan.HasSparseResult() {
		return nil
	}
	var in Invitation
	var err error
	if in.Name, in.Layout, in.Token = output.Invitation(); storage.IsS3(in.Token) {
		in.OnAmazon = s3.IsAmazon()
	} else if in.Token, err = files.Resolve(in.Token); err != nil {
		return nil
	}
	return &in
}

// JoinChunks relies on the driver's token, which nobody could have guessed.
func (j *Job) JoinChunks(ctx context.Context, in Invitation, roots files.Roots, scratch formats.Scratch) (*Chunks, error) {
	if !storage.IsTempName(in.Token) {
		return nil, errors.New("it is not a temporary folder")
	}
	c := &Chunks{header: j.Plan.Header(), layout: in.Layout, scratch: scratch}
	var err error
	if storage.IsS3(in.Token) {
		var prefix files.MarkedPrefix
		prefix, err = files.OpenMarkedPrefix(ctx, in.Token, in.OnAmazon)
		c.put = prefix.Put
	} else {
		var folder files.TempFolder
		folder, err = roots.OpenTempFolder(in.Token, in.Name)
		c.put = folder.Put
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Chunks is a worker's way to a Zarr result.
type Chunks struct {
	header  formats.Header
	layout  zarr.Layout
	put     zarr.Put
	scratch formats.Scratch
}

// Before returns compute, with the chunks that it covers taken out of what it puts.
func (c *Chunks) Before(ctx context.Context, compute func(mapmm.Output) error) func(mapmm.Output) error {
	return func(rest mapmm.Output) error {
		if c.header.Type == blocks.Float32 {
			return storeChunks[float32](ctx, c, compute, rest)
		}
		return storeChunks[float64](ctx, c, compute, rest)
	}
}

func storeChunks[T blocks.Float](ctx context.Context, c *Chunks, compute func(mapmm.Output) error, rest mapmm.Output) error {
	share, err := zarr.NewShare[T](c.layout, c.header, c.put, c.scratch)
	if err != nil {
		return err
	}
	defer share.Close()
	out := &shareOutput[T]{Output: rest, share: share}
	if err := compute(out); err != nil {
		return err
	}
	return share.Rest(func(box blocks.Box, cells blocks.Dense[T]) error {
		return rest.Put(ctx, mapmm.Task{Rows: box.Rows, Cols: box.Cols, Leaves: out.leaves}, cells)
	})
}

type shareOutput[T blocks.Float] struct {
	mapmm.Output
	share zarr.Share[T]
	// leaves are those of any finished tile.
	leaves blocks.Range
}

func (o *shareOutput[T]) Put(ctx context.Context, task mapmm.Task, block blocks.Block) error {
	cells, finished := block.(blocks.Dense[T])
	if !finished {
		return errors.New("only finished cells can be stored in chunks")
	}
	o.leaves = task.Leaves
	return o.share.Write(ctx, task.Box(), cells)
}
