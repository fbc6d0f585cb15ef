package zarr

import (
	"cmp"
	"context"
	"io"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/internal/ndarray"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/storage"
)

// scan decodes some groups of chunks.
type scan[T blocks.Float] struct {
	*unfolding
	ctx   context.Context
	files *chunkFiles
	yield func(formats.Batch) error
	// limit bounds the large buffers of all scans together.
	limit int64
	// skipZeros leaves out absent chunks.
	skipZeros bool

	decoder decoder
	values  []T
	packed  memory.Buffer[T]
	// slab holds slabBox, if groups are gathered.
	slab    blocks.Dense[T]
	slabBox blocks.Box
	// file is the last that was opened, which is often the shard of the next chunk too.
	file       *storage.Input
	fileNumber int64
}

var pieceBuffers = sync.Pool{New: func() any { return new([pieceCells]float64) }}

func (s *scan[T]) run(groups blocks.Range) error {
	buffer := pieceBuffers.Get().(*[pieceCells]float64)
	defer pieceBuffers.Put(buffer)
	defer s.packed.Free()
	defer s.closeFile()
	chunkCells, _ := s.chunk.Product()
	s.values, s.decoder = memory.View[T](memory.Bytes(buffer[:])), decoder{filters: s.filters, size: chunkCells * s.dtype.Size}
	var slab memory.Buffer[T]
	if s.slabCells > 0 {
		// No window of a chunk in a slab needs to be larger than that.
		defer reserve(s.slabCells*blocks.TypeOf[T]().Size()+min(s.decoder.size, slabBytes), s.limit)()
		defer slab.Free()
	}
	for group := range whole(s.shape).parts(s.group, s.byRows, groups) {
		if s.slabCells > 0 {
			s.slabBox = s.box(group)
			s.slab = blocks.RowMajor(int(s.slabBox.Rows.Len()), int(s.slabBox.Cols.Len()), slab.Take(int(s.slabCells)))
		}
		for chunk := range group.all(s.chunk, s.byRows) {
			if err := cmp.Or(s.ctx.Err(), s.readChunk(chunk)); err != nil {
				return err
			}
		}
		if s.slabCells > 0 {
			if err := s.yield(formats.TileOf[T]{Row: s.slabBox.Rows.From, Col: s.slabBox.Cols.From, Values: s.slab}); err != nil {
				return err
			}
		}
	}
	return nil
}

// readChunk is given the part of a chunk that lies in the array.
func (s *scan[T]) readChunk(chunk region) error {
	stored, err := s.locate(chunk)
	if err != nil {
		return err
	}
	if stored == nil {
		return s.fillChunk(chunk)
	}
	footprint, err := s.decoder.start(s.file.Name(), stored)
	if err != nil {
		return err
	}
	if s.slabCells == 0 {
		defer reserve(footprint, s.limit)()
	}
	defer s.decoder.close()
	if err := s.decoder.stack(); err != nil {
		return err
	}
	cells := &ndarray.Array{Name: s.file.Name(), Header: ndarray.Header{DType: s.dtype, Len: s.decoder.size / s.dtype.Size}, File: &s.decoder}
	for d := range chunk {
		chunk[d].To = chunk[d].From + s.chunk[d]
	}
	for piece := range chunk.all(s.piece, s.order) {
		if err := formats.ReadValues(cells, 0, s.values[:piece.cells()]); err != nil {
			return err
		}
		if err := s.putPiece(piece); err != nil {
			return err
		}
	}
	return s.decoder.finish()
}

func (s *scan[T]) fillChunk(chunk region) error {
	if s.skipZeros && s.slabCells == 0 {
		return nil
	}
	cells, _ := s.piece.Product()
	for i := range s.values[:cells] {
		s.values[i] = T(s.fill)
	}
	for piece := range chunk.all(s.piece, s.order) {
		if err := s.putPiece(piece); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan[T]) putPiece(piece region) error {
	if s.clip(piece); piece.cells() == 0 || s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	return eachTile(s.unfolding, piece, s.values, s.putTile)
}

func (s *scan[T]) putTile(row, col int64, cells blocks.Dense[T]) error {
	tile := formats.TileOf[T]{Row: row, Col: col, Values: s.plain(cells)}
	if s.slabCells == 0 {
		return s.yield(tile)
	}
	s.slab.Slice(tile.Box().Within(s.slabBox)).CopyFrom(tile.Values)
	return nil
}

// plain returns cells whose rows or columns are adjacent, as all but those of a transposed tensor are.
func (s *scan[T]) plain(cells blocks.Dense[T]) blocks.Dense[T] {
	switch {
	case cells.Rows == 1 && cells.ColStride == 1:
		return blocks.RowMajor(1, cells.Cols, cells.Data)
	case cells.ColStride == 1 || cells.RowStride == 1:
		return cells
	}
	packed := blocks.RowMajor(cells.Rows, cells.Cols, s.packed.Grow(cells.Rows*cells.Cols))
	for i := range cells.Rows {
		for j := range cells.Cols {
			packed.Set(i, j, cells.At(i, j))
		}
	}
	return packed
}

// locate returns the stored bytes of a chunk, which lie in s.file, or nil if it is absent.
func (s *scan[T]) locate(chunk region) (_ *io.SectionReader, err error) {
	var number, entry int64
	for d, r := range chunk {
		if number = number*s.files.counts[d] + r.From/s.object[d]; s.index != nil {
			entry += r.From % s.object[d] / s.chunk[d] * s.index.steps[d]
		}
	}
	if s.file == nil || number != s.fileNumber {
		s.closeFile()
		if s.file, err = s.files.open(number); s.file == nil {
			return nil, err
		}
		s.fileNumber = number
	}
	if s.index != nil {
		return s.index.find(s.file, entry)
	}
	return io.NewSectionReader(s.file, 0, s.file.Size()), nil
}

func (s *scan[T]) closeFile() {
	if s.file != nil {
		_, s.file = s.file.Close(), nil // It was only read.
	}
}
