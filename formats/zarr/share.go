package zarr

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// Share writes some tiles of an output that another process has created. It stores
// only the chunks that its own tiles cover, so no two shares of distinct tiles
// store the same one, and two of the same tiles store the same bytes.
type Share[T blocks.Float] struct{ writer *writer[T] }

// NewShare returns a share with no tiles yet, which must be closed.
func NewShare[T blocks.Float](l Layout, h formats.Header, put Put, scratch formats.Scratch) (Share[T], error) {
	if err := l.check(h); err != nil {
		return Share[T]{}, err
	}
	w := newWriter[T](l, h, put, scratch)
	w.notesParts = true
	return Share[T]{w}, nil
}

// Write takes the cells of a box, in any layout.
func (s Share[T]) Write(ctx context.Context, box blocks.Box, tile blocks.Dense[T]) error {
	return s.writer.write(ctx, box, tile)
}

// Rest yields the cells of the chunks that the share has only a part of, for the output's creator to write.
func (s Share[T]) Rest(yield func(blocks.Box, blocks.Dense[T]) error) error {
	w := s.writer
	var buffer memory.Buffer[T]
	defer buffer.Free()
	grid := w.layout.grid(w.header)
	_, across := grid.Dims()
	for _, slot := range w.incomplete() {
		chunk := grid.Tile(slot.number/across, slot.number%across)
		for _, part := range slot.parts {
			for box := range part.Stretches(pieceCells).Tiles() {
				tile, within := blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), buffer.Take(int(cellsIn(box)))), box.Within(chunk)
				for stretch := range w.stretches(within).Tiles() {
					cells := tile.Slice(stretch.Within(within)).Data[:cellsIn(stretch)]
					if _, err := w.slots.ReadAt(memory.Bytes(cells), w.offsetOf(slot, stretch)); err != nil {
						return err
					}
				}
				if err := yield(box, tile); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// Close frees its scratch.
func (s Share[T]) Close() { s.writer.close() }
