package shard

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
)

const (
	// SendBytes is the most memory that one call of Send needs.
	SendBytes = 5 << 20
	// stretchCells are read and sent at a time, and stay in cache meanwhile.
	stretchCells = 1 << 16
	// A sparse shard describes its rows by a cut for so many entries, up to so many cuts.
	cutEntries, mostCuts = 4096, 1024
)

// Held is a shard in this process. It is safe for concurrent use.
type Held interface {
	Outline() Outline
	// Send writes a box: dense cells row by row, scattered rows with their indices, or sparse blocks in wire form.
	Send(ctx context.Context, box blocks.Box, w io.Writer) error
	// Close frees the shard, and leaves its source open.
	Close() error
}

// Outline is where a shard has its cells.
type Outline struct {
	Box blocks.Box
	// Entries and Cuts are set if it is sparse. The cuts are rows with about equal entries between them.
	Entries int64
	Cuts    []int64
}

// Form is how an operand is held.
type Form struct {
	Type   blocks.Type
	Turned bool
}

// whole returns the box of a matrix that is held in this form.
func (f Form) whole(info formats.Info) blocks.Box {
	return f.Turn(blocks.Whole(info.Rows, info.Cols))
}

// Turn converts a box of the source into one of its shards, or back.
func (f Form) Turn(box blocks.Box) blocks.Box {
	if f.Turned {
		return box.T()
	}
	return box
}

// Load holds a source, in place if it can, and returns its settled Info.
func Load(ctx context.Context, src formats.Source, form Form, res reblock.Resources) (Held, formats.Info, error) {
	outline := func(info formats.Info) Outline {
		if share, ok := src.(*Share); ok {
			return Outline{Box: form.Turn(share.box)}
		}
		return Outline{Box: form.whole(info)}
	}
	switch share, isShare := src.(*Share); {
	case src.Info().Sparse:
		res.KeepDuplicates = isShare
		entries, info, err := reblock.LoadSparse[float64](ctx, src, form.Turned, res)
		if err != nil {
			return nil, info, err
		}
		held := &sparse{entries, outline(info)}
		held.outline.Entries, held.outline.Cuts = entries.Entries(), cutsOf(entries)
		return held, info, nil
	case isShare && src.Info().Scattered && form.Type == blocks.Float32:
		return loadScattered[float32](ctx, share, res)
	case isShare && src.Info().Scattered:
		return loadScattered[float64](ctx, share, res)
	case form.Type == blocks.Float32:
		return loadDense[float32](ctx, src, form, res, outline)
	}
	return loadDense[float64](ctx, src, form, res, outline)
}

func cutsOf(entries *reblock.Sparse[float64]) []int64 {
	return entries.RowCuts(min(mostCuts, entries.Entries()/cutEntries+1))
}

func loadDense[T blocks.Float](ctx context.Context, src formats.Source, form Form, res reblock.Resources, outline func(formats.Info) Outline) (Held, formats.Info, error) {
	cells, info, err := reblock.LoadDense[T](ctx, src, res)
	if err != nil {
		return nil, info, err
	}
	// All rows are in their places now.
	if info.Scattered = false; form.Turned {
		cells = cells.T()
	}
	return &dense[T]{cells, outline(info)}, info, nil
}

var errOutside = errors.New("a box lies outside its shard")

type dense[T blocks.Float] struct {
	reblock.Dense[T]
	outline Outline
}

func (d *dense[T]) Outline() Outline { return d.outline }

func (d *dense[T]) Send(ctx context.Context, box blocks.Box, w io.Writer) error {
	if !d.outline.Box.Holds(box) {
		return errOutside
	}
	var buf, packed memory.Buffer[T]
	defer buf.Free()
	defer packed.Free()
	for stretch := range box.Stretches(stretchCells).Tiles() {
		tile, err := d.Read(stretch, &buf)
		if err = cmp.Or(ctx.Err(), err); err == nil {
			_, err = w.Write(memory.Bytes(tile.Flatten(&packed)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type sparse struct {
	*reblock.Sparse[float64]
	outline Outline
}

func (s *sparse) Outline() Outline { return s.outline }

func (s *sparse) Send(ctx context.Context, box blocks.Box, w io.Writer) error {
	var encoded []byte
	return s.scan(ctx, box, func(entries *blocks.Sparse[float64]) error {
		encoded = entries.AppendWire(encoded[:0])
		_, err := w.Write(encoded)
		return err
	})
}

// scan yields the rows of a box. It must hold all columns of the shard.
func (s *sparse) scan(ctx context.Context, box blocks.Box, yield func(*blocks.Sparse[float64]) error) error {
	if !s.outline.Box.Holds(box) || box.Cols != s.outline.Box.Cols {
		return errOutside
	}
	var buf reblock.Buffer[float64]
	defer buf.Free()
	box.Cols = blocks.Range{To: blocks.MaxDimension}
	return s.Scan(box, &buf, func(entries *blocks.Sparse[float64]) error { return cmp.Or(ctx.Err(), yield(entries)) })
}
