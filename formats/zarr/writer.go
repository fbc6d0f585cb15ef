package zarr

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
)

// Put stores an object of an output, whole or not at all.
type Put func(ctx context.Context, name string, content io.ReaderAt, size int64) error

// writer stores each chunk as soon as tiles have covered it. Until then it lies
// in a slot of one scratch file. A chunk of zeros is left out.
type writer[T blocks.Float] struct {
	layout  Layout
	header  formats.Header
	put     Put
	scratch formats.Scratch
	slots   formats.ScratchFile
	// notesParts says that chunks which stay incomplete will be handed back, and not stored.
	notesParts bool

	mu      sync.Mutex
	waiting map[int64]*slot
	// end follows the last slot, and free has the offsets of those that can be used again.
	end  int64
	free []int64
}

// slot is a chunk in the making. But for prepare, its fields are under the writer's lock.
type slot struct {
	number, offset int64
	// prepare makes sure that it reads as zeros.
	prepare func() error
	lacking int64
	nonZero bool
	parts   []blocks.Box
}

func newWriter[T blocks.Float](l Layout, h formats.Header, put Put, scratch formats.Scratch) *writer[T] {
	return &writer[T]{layout: l, header: h, put: put, scratch: scratch, slots: scratch.NewFile(), waiting: map[int64]*slot{}}
}

func cellsIn(box blocks.Box) int64 { return box.Rows.Len() * box.Cols.Len() }

// write takes a tile of any layout. It is safe for concurrent use.
func (w *writer[T]) write(ctx context.Context, box blocks.Box, tile blocks.Dense[T]) error {
	l, grid := w.layout, w.layout.grid(w.header)
	if box.IsEmpty() {
		return nil
	}
	if !grid.Holds(box) {
		return errors.New("a tile lies outside its matrix")
	}
	_, across := grid.Dims()
	for i := box.Rows.From / l.Rows; i <= (box.Rows.To-1)/l.Rows; i++ {
		for j := box.Cols.From / l.Cols; j <= (box.Cols.To-1)/l.Cols; j++ {
			chunk := grid.Tile(i, j)
			part := chunk.Intersect(box)
			if err := w.add(ctx, i*across+j, chunk, part, tile.Slice(part.Within(box))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer[T]) add(ctx context.Context, number int64, chunk, part blocks.Box, cells blocks.Dense[T]) error {
	// An edge chunk is padded to the size of the others.
	zero, fills := cells.IsEmpty(), cellsIn(part) == w.layout.Rows*w.layout.Cols
	switch {
	case zero && part == chunk:
		return nil
	case fills && cells.IsRowMajor() && cells.RowStride == cells.Cols:
		return w.store(ctx, number, bytes.NewReader(memory.Bytes(cells.Data[:cells.Rows*cells.Cols])))
	}
	s := w.slotOf(number, chunk, fills)
	if err := s.prepare(); err != nil {
		return err
	}
	if !zero {
		if err := w.copyIn(s, part.Within(chunk), cells); err != nil {
			return err
		}
	}
	w.mu.Lock()
	if s.lacking, s.nonZero = s.lacking-cellsIn(part), s.nonZero || !zero; w.notesParts && !zero {
		s.parts = append(s.parts, part)
	}
	complete := s.lacking == 0
	w.mu.Unlock()
	if complete {
		return w.finish(ctx, s)
	}
	return nil
}

var zeros [64 << 10]byte

func (w *writer[T]) slotOf(number int64, chunk blocks.Box, willBeFilled bool) *slot {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s := w.waiting[number]; s != nil {
		return s
	}
	size := w.layout.chunkBytes(w.header)
	s := &slot{number: number, offset: w.end, lacking: cellsIn(chunk), prepare: func() error { return nil }}
	w.waiting[number] = s
	last := len(w.free) - 1
	if last < 0 {
		w.end += size
		return s
	}
	if s.offset, w.free = w.free[last], w.free[:last]; !willBeFilled {
		s.prepare = sync.OnceValue(func() error {
			for step := range (blocks.Range{From: s.offset, To: s.offset + size}).Steps(int64(len(zeros))) {
				if _, err := w.slots.WriteAt(zeros[:step.Len()], step.From); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return s
}

// stretches cuts a box of a chunk into parts that are each stored in one piece.
func (w *writer[T]) stretches(box blocks.Box) blocks.Grid {
	if box.Cols.Len() < w.layout.Cols {
		return blocks.Grid{Box: box, TileRows: 1, TileCols: pieceCells}
	}
	return box.Stretches(pieceCells)
}

func (w *writer[T]) offsetOf(s *slot, stretch blocks.Box) int64 {
	return s.offset + (stretch.Rows.From*w.layout.Cols+stretch.Cols.From)*w.header.Type.Size()
}

func (w *writer[T]) copyIn(s *slot, box blocks.Box, cells blocks.Dense[T]) error {
	buffer := pieceBuffers.Get().(*[pieceCells]float64)
	defer pieceBuffers.Put(buffer)
	packed := memory.Over(memory.View[T](memory.Bytes(buffer[:])))
	for stretch := range w.stretches(box).Tiles() {
		if _, err := w.slots.WriteAt(memory.Bytes(cells.Slice(stretch.Within(box)).Flatten(packed)), w.offsetOf(s, stretch)); err != nil {
			return err
		}
	}
	return nil
}

// finish stores a chunk that no more tiles will come for, and frees its slot.
func (w *writer[T]) finish(ctx context.Context, s *slot) (err error) {
	if s.nonZero {
		err = w.store(ctx, s.number, io.NewSectionReader(w.slots, s.offset, w.layout.chunkBytes(w.header)))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err == nil {
		delete(w.waiting, s.number)
		w.free = append(w.free, s.offset)
	}
	return err
}

func (w *writer[T]) store(ctx context.Context, number int64, cells io.ReaderAt) error {
	down, across := w.layout.grid(w.header).Dims()
	key, size := defaultKeys.key(number, dimensions(w.header, down, across)), w.layout.chunkBytes(w.header)
	if w.layout.Codec == "" {
		return w.put(ctx, key, cells, size)
	}
	packed := w.scratch.NewFile()
	defer packed.Close() //nolint:errcheck // It is only scratch.
	to := io.NewOffsetWriter(packed, 0)
	if err := compressors[w.layout.Codec].Encode(to, io.NewSectionReader(cells, 0, size)); err != nil {
		return err
	}
	size, _ = to.Seek(0, io.SeekCurrent)
	return w.put(ctx, key, packed, size)
}

// incomplete returns the chunks that wait, in order. No write may be under way.
func (w *writer[T]) incomplete() (slots []*slot) {
	for _, number := range slices.Sorted(maps.Keys(w.waiting)) {
		slots = append(slots, w.waiting[number])
	}
	return slots
}

// flush stores the chunks that tiles have not covered, with zeros for the rest.
func (w *writer[T]) flush(ctx context.Context, threads int) error {
	slots := w.incomplete()
	return parallel.For(ctx, threads, len(slots), func(ctx context.Context, _, i int) error { return w.finish(ctx, slots[i]) })
}

func (w *writer[T]) close() { _ = w.slots.Close() } // Nothing in it is needed any more.
