package systemds

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mtd"
	"github.com/mapmm/mapmm/internal/saturate"
	"github.com/mapmm/mapmm/internal/storage"
)

const (
	// defaultBlockSize is SystemDS's own.
	defaultBlockSize = 1000
	// maxBlockSize is the largest that is written: a record's length has 31 bits.
	maxBlockSize = 16383
	// mostEmpties is the largest grid of a sparse matrix that gets its empty blocks
	// unasked. They then take at most 33 MiB.
	mostEmpties = 1 << 20
)

// Create returns a formats.SparseSink, whose Commit also writes the metadata.
// Blocks go row after row, each in the layout that SystemDS would choose. The
// options block= and empty= override the header.
func Create(path string, h formats.Header, opts formats.Options, scratch formats.Scratch) (formats.Sink, error) {
	side, sideErr := blockOption(opts, maxBlockSize)
	empties, emptiesErr := opts.Choice("empty", "true", "false")
	if err := cmp.Or(sideErr, emptiesErr); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if side = cmp.Or(side, h.BlockSize); side == 0 || side > maxBlockSize {
		side = defaultBlockSize
	}
	if _, given := opts["empty"]; given {
		h.EmptyBlocks = new(empties == "true")
	}
	w := &writer{grid: gridOf(h.Rows, h.Cols, side), band: band{scratch: scratch}, buffer: plainHeader()}
	count := saturate.Mul(w.grid.Dims())
	if w.empties = !h.Sparse || count <= mostEmpties; h.EmptyBlocks != nil {
		w.empties = *h.EmptyBlocks
	}
	if !w.empties {
		count = 0
	}
	var err error
	if w.out, err = storage.Create(path, saturate.Mul(count, 8+keySize+blockHeaderSize)); err != nil {
		return nil, err
	}
	if h.Type == blocks.Float32 {
		return sink[float32]{w}, nil
	}
	return sink[float64]{w}, nil
}

type sink[T blocks.Float] struct{ *writer }

// A part is a list of segments. A segment is entries of one row that lie in one
// block: the row, the block's column and their count, and then the entries as a
// sparse block stores them.
const (
	segmentHeaderSize = 8 + 8 + 4
	entrySize         = 4 + 8
)

type segment struct{ row, blockCol, count int64 }

func segmentAt(b []byte) segment {
	return segment{int64(binary.BigEndian.Uint64(b)), int64(binary.BigEndian.Uint64(b[8:])), int32At(b[16:])}
}

func (s segment) appendTo(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.row))
	dst = binary.BigEndian.AppendUint64(dst, uint64(s.blockCol))
	return appendInt32(dst, s.count)
}

func appendInt32(dst []byte, n int64) []byte { return binary.BigEndian.AppendUint32(dst, uint32(n)) }

func (s sink[T]) Encode(part *formats.Part, entries *blocks.Sparse[T]) {
	dst, side := part.Streams[0], s.grid.TileCols
	for r, row := range entries.Row {
		for cols, values := entries.Entries(r); len(cols) > 0; {
			blockCol := cols[0] / side
			first, n := blockCol*side, 1
			for n < len(cols) && cols[n]-first < side {
				n++
			}
			dst = slices.Grow(segment{row, blockCol, int64(n)}.appendTo(dst), n*entrySize)
			for i, col := range cols[:n] {
				dst = binary.BigEndian.AppendUint64(appendInt32(dst, col-first), math.Float64bits(float64(values[i])))
			}
			cols, values = cols[n:], values[n:]
		}
	}
	part.Streams[0] = dst
	part.Entries += int64(entries.Len())
}

func (w *writer) Append(part *formats.Part) error {
	w.entries += part.Entries
	for rest := part.Streams[0]; len(rest) > 0; {
		s := segmentAt(rest)
		if blockRow := s.row / w.grid.TileRows; blockRow != w.blockRow {
			if err := w.writeBand(); err != nil {
				return err
			}
			w.blockRow = blockRow
		}
		end := segmentHeaderSize + s.count*entrySize
		if err := w.band.add(s, rest[segmentHeaderSize:end]); err != nil {
			return err
		}
		rest = rest[end:]
	}
	return nil
}

func (w *writer) Commit() error {
	down, _ := w.grid.Dims()
	if err := cmp.Or(w.writeBand(), w.writeEmpties(place{row: down}), w.flush()); err != nil {
		return err
	}
	return w.out.Commit(mtd.Metadata{
		DataType: mtd.Matrix, Format: mtd.Binary,
		Rows: w.grid.Rows.To, Cols: w.grid.Cols.To, BlockSize: w.grid.TileRows, NonZeros: w.entries,
	}.Encode())
}

func (w *writer) Abort() {
	w.out.Abort()
	w.band.close()
}
