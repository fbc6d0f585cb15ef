package mapmm

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/reblock"
)

// output carries blocks to a sink. Sparse pieces go to a stream in order, and
// all else goes to a grid: the sink itself or, if that is a stream, a spool
// that is streamed at the end.
type output[T blocks.Float] struct {
	session *session
	header  formats.Header
	sink    formats.Sink

	pieces *sequencer
	grid   interface {
		Write(row, col int64, tile blocks.Dense[T]) error
	}
	spool  *reblock.Spool[T]
	memory formats.MemorySink[T]

	stages freeList[memory.Buffer[T]]
}

// stageBytes is the size of a buffer in which cells are put in rows for the grid.
const stageBytes = mib

func newOutput[T blocks.Float](s *session, target formats.Target, header formats.Header) (*output[T], error) {
	if target == nil {
		return nil, errors.New("the target is nil")
	}
	sink, err := target.Create(header, s.scratch)
	if err != nil {
		return nil, err
	}
	o := &output[T]{session: s, header: header, sink: sink}
	o.memory, _ = sink.(formats.MemorySink[T])
	if grid, ok := sink.(formats.GridSink[T]); ok {
		o.grid = grid
	} else if stream, ok := sink.(formats.SparseSink[T]); ok && header.Sparse {
		o.pieces = newSequencer(stream, s.budget.queue())
	} else {
		o.spool = reblock.NewSpool[T](s.scratch, header.Rows, header.Cols, streamsColumns[T](sink))
		o.grid = o.spool
	}
	return o, nil
}

// GridOutput returns the Output of a sink that is a formats.GridSink, for a
// process that writes only some of the tiles. Closing it aborts the sink.
func GridOutput(h formats.Header, sink formats.Sink) (_ Output, closeIt func()) {
	if h.Type == blocks.Float32 {
		o := &output[float32]{header: h, sink: sink, grid: sink.(formats.GridSink[float32])}
		return o, o.close
	}
	o := &output[float64]{header: h, sink: sink, grid: sink.(formats.GridSink[float64])}
	return o, o.close
}

func (o *output[T]) window(box blocks.Box) (blocks.Dense[T], bool) {
	if o.memory == nil {
		return blocks.Dense[T]{}, false
	}
	return o.memory.Cells().Slice(box), true
}

func (o *output[T]) Put(ctx context.Context, task Task, block blocks.Block) error {
	switch block := block.(type) {
	case blocks.Dense[T]:
		return o.putTile(task.Box(), block)
	case *blocks.Sparse[T]:
		if o.pieces == nil {
			return o.scatter(block)
		}
		return o.pieces.put(ctx, task.Index, func(part *formats.Part) { o.sink.(formats.SparseSink[T]).Encode(part, block) })
	}
	return fmt.Errorf("a block of type %T is not part of a %s result", block, o.header.Type)
}

func (o *output[T]) Done(_ context.Context, task Task) error {
	if o.pieces == nil {
		return nil
	}
	return o.pieces.done(task.Index)
}

func (o *output[T]) putTile(box blocks.Box, tile blocks.Dense[T]) error {
	if window, ok := o.window(box); ok {
		window.CopyFrom(tile)
		return nil
	}
	if tile.IsEmpty() {
		return nil
	}
	if tile.ColStride == 1 || o.spool != nil {
		return o.grid.Write(box.Rows.From, box.Cols.From, tile)
	}
	width := min(box.Cols.Len(), o.stageCells()/16)
	for part := range (blocks.Grid{Box: box, TileRows: o.stageCells() / width, TileCols: width}).Tiles() {
		if err := o.stage(part, func(rows blocks.Dense[T]) { rows.CopyFrom(tile.Slice(part.Within(box))) }); err != nil {
			return err
		}
	}
	return nil
}

func (o *output[T]) stageCells() int64 { return stageBytes / o.header.Type.Size() }

// stage writes the cells that fill puts in a row-major buffer.
func (o *output[T]) stage(box blocks.Box, fill func(blocks.Dense[T])) error {
	buf := o.stages.take()
	defer o.stages.put(buf)
	rows := blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), buf.Take(cellsOf(box)))
	fill(rows)
	return o.grid.Write(box.Rows.From, box.Cols.From, rows)
}

// scatter writes sparse entries to the grid. The first and the last row may go
// on in other pieces, so those are written only from entry to entry.
func (o *output[T]) scatter(entries *blocks.Sparse[T]) error {
	write := func(box blocks.Box) error {
		return o.stage(box, func(rows blocks.Dense[T]) { entries.Scatter(box, rows) })
	}
	height, last := o.stageCells()/o.header.Cols, len(entries.Row)-1
	for r := 0; r <= last; {
		first := entries.Row[r]
		end := r + 1
		for r > 0 && end < last && entries.Row[end]-first < height {
			end++
		}
		if end > r+1 {
			if err := write(blocks.Box{Rows: blocks.Range{From: first, To: entries.Row[end-1] + 1}, Cols: blocks.Range{To: o.header.Cols}}); err != nil {
				return err
			}
		}
		for col, _ := entries.Entries(r); end == r+1 && len(col) > 0; {
			n := 1
			for n < len(col) && col[n]-col[0] < o.stageCells() {
				n++
			}
			if err := write(blocks.Box{Rows: blocks.Range{From: first, To: first + 1}, Cols: blocks.Range{From: col[0], To: col[n-1] + 1}}); err != nil {
				return err
			}
			col = col[n:]
		}
		r = end
	}
	return nil
}

// flush passes on what was spooled.
func (o *output[T]) flush(ctx context.Context) error {
	if o.spool == nil {
		return nil
	}
	return o.stream(ctx, o.spool.Dense())
}

// commit makes the output appear, unless the job was cancelled or an input has changed.
func (o *output[T]) commit(ctx context.Context, verify func() error) error {
	if err := cmp.Or(context.Cause(ctx), verify()); err != nil {
		return err
	}
	if staged, ok := o.sink.(formats.StagedSink); ok {
		return staged.CommitWith(ctx, o.session.copyThreads())
	}
	return o.sink.Commit()
}

// close frees the output, and discards it unless it was committed.
func (o *output[T]) close() {
	o.sink.Abort()
	o.stages.drain((*memory.Buffer[T]).Free)
	// Nothing is lost if closing a scratch file fails.
	if o.spool != nil {
		_ = o.spool.Dense().Close()
	}
}
