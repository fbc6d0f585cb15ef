package mapmm

import (
	"context"
	"fmt"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/saturate"
)

// streamsColumns reports whether a sink takes its cells column after column.
func streamsColumns[T blocks.Float](sink formats.Sink) bool {
	dense, ok := sink.(formats.DenseSink[T])
	return ok && dense.ColMajor()
}

// eachTile reads the tiles of a grid on all threads that memory allows, starting them in order.
func eachTile[T blocks.Float](ctx context.Context, s *session, matrix reblock.Dense[T], grid blocks.Grid, report func(done, total int64),
	visit func(ctx context.Context, task Task, tile blocks.Dense[T]) error,
) error {
	buffers := make([]memory.Buffer[T], s.copyThreads())
	defer func() {
		for i := range buffers {
			buffers[i].Free()
		}
	}()
	down, across := grid.Dims()
	count := saturate.Mul(down, across)
	return parallel.For(ctx, len(buffers), count, func(ctx context.Context, thread int, i int64) error {
		box := grid.Tile(i/across, i%across)
		tile, err := matrix.Read(box, &buffers[thread])
		if err != nil {
			return err
		}
		defer report(i+1, count)
		return visit(ctx, Task{Index: i, Rows: box.Rows, Cols: box.Cols}, tile)
	})
}

// copyThreads returns the threads that memory allows for passing a matrix through.
func (s *session) copyThreads() int { return int(clamp(s.budget.Work/(24*mib), 1, int64(s.Threads))) }

// stream encodes a dense matrix, which is stored in the order of the sink.
func (o *output[T]) stream(ctx context.Context, matrix reblock.Dense[T]) error {
	box := blocks.Whole(o.header.Rows, o.header.Cols)
	if streamsColumns[T](o.sink) {
		box, matrix = box.T(), matrix.T()
	}
	var encode func(part *formats.Part, task Task, tile blocks.Dense[T])
	switch sink := o.sink.(type) {
	case formats.DenseSink[T]:
		encode = func(part *formats.Part, task Task, tile blocks.Dense[T]) {
			if tile.RowStride == tile.Cols {
				// A stretch is whole rows or a part of one, so short rows can go as one run.
				tile = blocks.RowMajor(1, tile.Rows*tile.Cols, tile.Data)
			}
			for i := range tile.Rows {
				sink.Encode(part, (task.Rows.From+int64(i))*box.Cols.Len()+task.Cols.From, tile.Row(i))
			}
		}
	case formats.SparseSink[T]:
		var spare freeList[blocks.Sparse[T]]
		encode = func(part *formats.Part, task Task, tile blocks.Dense[T]) {
			entries := spare.take()
			defer spare.put(entries)
			entries.Reset()
			entries.AppendDense(task.Rows.From, task.Cols.From, tile)
			sink.Encode(part, entries)
		}
	default:
		return fmt.Errorf("a sink of type %T cannot take %s values", sink, o.header.Type)
	}
	parts := newSequencer(o.sink.(formats.StreamSink), o.session.budget.queue())
	report := o.session.progress.stage(Writing, "", saturate.Mul(o.header.Rows, o.header.Cols, o.header.Type.Size()))
	return eachTile(ctx, o.session, matrix, box.Stretches(blocks.PieceEntries), report, func(ctx context.Context, task Task, tile blocks.Dense[T]) error {
		if err := parts.put(ctx, task.Index, func(part *formats.Part) { encode(part, task, tile) }); err != nil {
			return err
		}
		return parts.done(task.Index)
	})
}
