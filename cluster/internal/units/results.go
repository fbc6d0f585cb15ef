package units

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/mapmm"
)

// What tasks yield travels, and waits, as a run of records: a resultHeader and raw
// values. A tile is cut into stretches, each of which is a key of its own in the
// sum; so whoever merges or stores them needs little memory, however large the tile.
type resultHeader struct {
	Kind resultKind
	// Zero says that all cells are +0, and none follow.
	Zero     bool
	Box      blocks.Box
	Leaves   blocks.Range
	ByColumn bool
}

type resultKind uint8

const (
	finishedCells resultKind = iota
	partialSums
	sparseEntries
)

const (
	resultCells  = 1 << 15
	resultBuffer = 64 << 10
)

// Write writes to w what compute puts to its output, from one goroutine.
func Write(job mapmm.Job, w io.Writer, compute func(mapmm.Output) error) error {
	if job.Type == blocks.Float32 {
		return writeResultsOf[float32](job, w, compute)
	}
	return writeResultsOf[float64](job, w, compute)
}

func writeResultsOf[T blocks.Float](job mapmm.Job, w io.Writer, compute func(mapmm.Output) error) error {
	out := &resultWriter[T]{w: bufio.NewWriterSize(w, resultBuffer), swapped: job.Swapped}
	defer out.packed.Free()
	if err := compute(out); err != nil {
		return err
	}
	return out.w.Flush()
}

type resultWriter[T blocks.Float] struct {
	w       *bufio.Writer
	swapped bool
	packed  memory.Buffer[T]
	encoded []byte
}

func (*resultWriter[T]) Done(context.Context, mapmm.Task) error { return nil }

func (r *resultWriter[T]) Put(_ context.Context, task mapmm.Task, block blocks.Block) error {
	h := resultHeader{Box: task.Box(), Leaves: task.Leaves, ByColumn: r.swapped}
	switch block := block.(type) {
	case blocks.Dense[T]:
		if h.Kind = finishedCells; h.ByColumn {
			block = block.T()
		}
		return r.putStretches(h, block)
	case blocks.Partial[T]:
		if h.Kind = partialSums; block.Sum == nil {
			return r.putStretches(h)
		}
		return r.putStretches(h, tileOf(h.stored(), block.Sum), tileOf(h.stored(), block.Correction))
	}
	h.Kind, r.encoded = sparseEntries, block.(*blocks.Sparse[T]).AppendWire(r.encoded[:0])
	err := binary.Write(r.w, binary.LittleEndian, h)
	if err == nil {
		_, err = r.w.Write(r.encoded)
	}
	return err
}

// stored returns the box as its cells lie: row by row.
func (h resultHeader) stored() blocks.Box {
	if h.ByColumn {
		return h.Box.T()
	}
	return h.Box
}

func tileOf[T blocks.Float](box blocks.Box, cells []T) blocks.Dense[T] {
	return blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), cells)
}

func (r *resultWriter[T]) putStretches(h resultHeader, tiles ...blocks.Dense[T]) error {
	whole := h.stored()
	for stretch := range whole.Stretches(resultCells).Tiles() {
		h.Box = stretch
		h.Box = h.stored()
		h.Zero = len(tiles) == 0 || h.Kind == finishedCells && tiles[0].Slice(stretch.Within(whole)).IsEmpty()
		err := binary.Write(r.w, binary.LittleEndian, h)
		for i := 0; i < len(tiles) && !h.Zero && err == nil; i++ {
			_, err = r.w.Write(memory.Bytes(tiles[i].Slice(stretch.Within(whole)).Flatten(&r.packed)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Read puts to out all that Write wrote.
func Read(ctx context.Context, job mapmm.Job, r io.Reader, out mapmm.Output) error {
	if job.Type == blocks.Float32 {
		return readResultsOf[float32](ctx, job, bufio.NewReaderSize(r, resultBuffer), out)
	}
	return readResultsOf[float64](ctx, job, bufio.NewReaderSize(r, resultBuffer), out)
}

// ErrBadResult refuses what no unit of the job can have yielded.
var ErrBadResult = errors.New("a worker's result is malformed")

func readResultsOf[T blocks.Float](ctx context.Context, job mapmm.Job, r io.Reader, out mapmm.Output) error {
	var buf memory.Buffer[T]
	defer buf.Free()
	var entries blocks.Sparse[T]
	for {
		var h resultHeader
		if err := binary.Read(r, binary.LittleEndian, &h); err == io.EOF { //nolint:errorlint // It comes bare.
			return nil
		} else if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if !h.fits(job) {
			return ErrBadResult
		}
		var block blocks.Block = &entries
		var err error
		switch {
		case h.Kind != sparseEntries:
			block, err = readCells(r, h, &buf)
		case job.Cut.BestFirst:
			err = entries.ReadRankedWire(r, h.Box)
		default:
			err = entries.ReadWire(r, h.Box)
		}
		if err == nil {
			err = out.Put(ctx, mapmm.Task{Rows: h.Box.Rows, Cols: h.Box.Cols, Leaves: h.Leaves}, block)
		}
		if err != nil {
			return err
		}
	}
}

func (h resultHeader) fits(job mapmm.Job) bool {
	if !blocks.Whole(job.Rows, job.Cols).Holds(h.Box) || h.ByColumn != job.Swapped || h.Kind > sparseEntries {
		return false
	}
	if job.HasSparseResult() || h.Kind == sparseEntries {
		return job.HasSparseResult() && h.Kind == sparseEntries
	}
	leaves := blocks.Range{To: blocks.Inner{Len: job.Inner, LeafSize: job.LeafSize}.Leaves()}
	if h.Leaves.Len() == 0 || leaves.Intersect(h.Leaves) != h.Leaves {
		return false
	}
	level := bits.Len64(uint64(h.Leaves.Len() - 1))
	return h.Box.Rows.Len() <= resultCells/h.Box.Cols.Len() && h.Leaves == leaves.Step(1<<level, h.Leaves.From>>level)
}

func readCells[T blocks.Float](r io.Reader, h resultHeader, buf *memory.Buffer[T]) (_ blocks.Block, err error) {
	cells := int(h.Box.Rows.Len() * h.Box.Cols.Len())
	if h.Kind == partialSums {
		if h.Zero {
			return blocks.Partial[T]{}, nil
		}
		values := buf.Take(2 * cells)
		_, err = io.ReadFull(r, memory.Bytes(values))
		return blocks.Partial[T]{Sum: values[:cells], Correction: values[cells:]}, err
	}
	tile := tileOf(h.stored(), buf.Take(cells))
	if h.Zero {
		tile.Clear()
	} else {
		_, err = io.ReadFull(r, memory.Bytes(tile.Data))
	}
	if h.ByColumn {
		return tile.T(), err
	}
	return tile, err
}
