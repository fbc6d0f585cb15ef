package cluster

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

// invite tells the workers of an output that they may store chunks in.
func (b *briefing) invite(output zarr.Shared) {
	name, layout, token := output.Invitation()
	var err error
	if storage.IsS3(token) {
		b.OnAmazon = s3.IsAmazon()
	} else {
		token, err = files.Resolve(token)
	}
	if err == nil {
		b.Output, b.OutputName, b.Chunks = token, name, &layout
	}
}

// reachChunks relies on the driver's token, as reachOutput does on its file.
func (s *seat) reachChunks(b briefing) (zarr.Put, error) {
	if storage.IsS3(b.Output) {
		prefix, err := files.OpenMarkedPrefix(s.ctx, b.Output, b.OnAmazon)
		return prefix.Put, err
	}
	folder, err := s.worker.roots.OpenTempFolder(b.Output, b.OutputName)
	return folder.Put, err
}

// chunkOutput is a seat's way to a Zarr result.
type chunkOutput struct {
	header  formats.Header
	layout  zarr.Layout
	put     zarr.Put
	scratch formats.Scratch
}

// before returns compute, with the chunks that it covers taken out of what it puts.
func (c *chunkOutput) before(ctx context.Context, compute func(mapmm.Output) error) func(mapmm.Output) error {
	return func(rest mapmm.Output) error {
		if c.header.Type == blocks.Float32 {
			return storeChunks[float32](ctx, c, compute, rest)
		}
		return storeChunks[float64](ctx, c, compute, rest)
	}
}

func storeChunks[T blocks.Float](ctx context.Context, c *chunkOutput, compute func(mapmm.Output) error, rest mapmm.Output) error {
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
