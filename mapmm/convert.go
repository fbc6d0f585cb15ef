package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/parallel"
	"github.com/mapmm/mapmm/internal/reblock"
)

// Convert writes a matrix to target, and returns how it was read. Of opts it
// uses Threads, Memory, Scratch, Type, Progress and Executor, which only reads.
func Convert(ctx context.Context, a Operand, target formats.Target, opts Options) (formats.Info, error) {
	s, valueType, err := begin(opts, a, a)
	if err != nil {
		return formats.Info{}, err
	}
	if valueType == blocks.Float32 {
		return convert[float32](ctx, s, a, target)
	}
	return convert[float64](ctx, s, a, target)
}

func convert[T blocks.Float](ctx context.Context, s *session, a Operand, target formats.Target) (formats.Info, error) {
	in, closeInput, err := openInput[T](ctx, s, a)
	if err != nil {
		return formats.Info{}, err
	}
	defer closeInput()
	transposed := a.transposed && !in.info.Vector
	// Where the shape is known, an output that cannot be is refused before any work.
	if !shapeKnown(in.info) {
		if err := in.load(ctx, s, transposed); err != nil {
			return formats.Info{}, err
		}
	}
	info := oriented(in.info, transposed)
	header := formats.Header{Rows: info.Rows, Cols: info.Cols, Type: blocks.TypeOf[T](), Sparse: info.Sparse, Vector: info.Vector}
	out, err := newOutput[T](s, target, withLabels(header, labelsOf(ctx, a.source).oriented(transposed)))
	if err != nil {
		return formats.Info{}, err
	}
	defer out.close()
	if err := in.load(ctx, s, transposed); err != nil {
		return formats.Info{}, err
	}
	if out.spool != nil && !info.Sparse && info.ColMajor == streamsColumns[T](out.sink) {
		err = out.stream(ctx, in.dense)
	} else if err = in.copyTo(ctx, s, Writing, out); err == nil {
		err = out.flush(ctx)
	}
	if err != nil {
		return formats.Info{}, in.blame(err)
	}
	return in.info, out.commit(ctx, a.source.Verify)
}

// copyTo puts a loaded matrix to out as numbered tasks, on all threads.
func (in *input[T]) copyTo(ctx context.Context, s *session, stage Stage, out Output) error {
	info := in.view()
	whole := blocks.Whole(info.Rows, info.Cols)
	report := s.progress.stage(stage, info.Name, storedBytes(info, blocks.TypeOf[T]()))
	if !info.Sparse {
		grid := whole.Stretches(256 * kib)
		if info.ColMajor {
			// Both the reads down the columns and the writes along the rows must be long.
			width := clamp(info.Cols, 1, max(1024, mib/max(1, info.Rows)))
			grid = blocks.Grid{Box: whole, TileRows: mib / width, TileCols: width}
		}
		return eachTile(ctx, s, in.dense, grid, report, func(ctx context.Context, task Task, tile blocks.Dense[T]) error {
			if err := out.Put(ctx, task, tile); err != nil {
				return err
			}
			return out.Done(ctx, task)
		})
	}

	buffers := make([]reblock.Buffer[T], s.copyThreads())
	defer func() {
		for i := range buffers {
			buffers[i].Free()
		}
	}()
	cuts := bounded(in.sparse.RowCuts(in.sparse.Entries()/reblock.PageEntries+1), info.Rows)
	bands := int64(len(cuts) - 1)
	return parallel.For(ctx, len(buffers), bands, func(ctx context.Context, thread int, i int64) error {
		task := Task{Index: i, Rows: blocks.Range{From: cuts[i], To: cuts[i+1]}, Cols: whole.Cols}
		err := in.sparse.Scan(task.Box(), &buffers[thread], func(entries *blocks.Sparse[T]) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return out.Put(ctx, task, entries)
		})
		if err != nil {
			return err
		}
		report(i+1, bands)
		return out.Done(ctx, task)
	})
}
