package mem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/reblock"
	"github.com/mapmm/mapmm/internal/spill"
)

// Batches holds up to heldBytes of values in memory, and as much again while it sorts a batch.
const heldBytes = 16 << 20

// Batches stacks the rows of each batch under those of the one before. Since a
// job may read an operand twice, it runs the iterator once, now, and copies the
// values: past 16 MiB to a nameless file in the folder scratch, or in the default
// one if that is empty. So a batch's slices may be reused for the next.
//
// The batches must agree in their columns, in their type, in being sparse, and in
// what travels beside them, which is kept in memory. Their sources are not closed.
// Closing the result's Values frees the copy.
func Batches(ctx context.Context, batches iter.Seq2[Dataset, error], scratch string) (all Dataset, err error) {
	if batches == nil {
		return all, errors.New("the iterator is nil")
	}
	store := spill.NewStore(scratch, heldBytes)
	s := &stack{
		source:    newSource(0, 0, blocks.Float64),
		resources: reblock.Resources{Threads: 1, Memory: heldBytes, MaxLine: heldBytes, Scratch: store},
	}
	s.spool = &spool{ScratchFile: store.NewFile()}
	defer func() {
		if all.Values == nil {
			_ = s.Close() // Nothing in it is wanted.
		}
	}()
	for batch, err := range batches {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = s.add(ctx, batch)
		}
		if s.batches++; err != nil {
			return Dataset{}, fmt.Errorf("batch %d: %w", s.batches, err)
		}
		all.appendSides(batch)
	}
	all.Values = s.result()
	return all, nil
}

// stack is the batches so far. Its spool has their cells or, if they are dense, their rows.
type stack struct {
	source
	size      int64
	resources reblock.Resources
	batches   int64
	// perRow is that of the first batch that has rows.
	perRow [len(sideNames)]int64
}

func (s *stack) add(ctx context.Context, batch Dataset) (err error) {
	if batch.Values == nil {
		return batch.Check()
	}
	info := batch.Values.Info()
	if s.batches == 0 {
		s.info.Type, s.info.Sparse, s.info.InferredCols = info.Type, info.Sparse, true
	}
	switch {
	case info.Type != s.info.Type || info.Sparse != s.info.Sparse:
		return fmt.Errorf("it is %s, and the batches before it are %s", kind(info), kind(s.info))
	case info.Sparse:
		info, err = s.copyCells(ctx, batch.Values)
	case info.Type == blocks.Float32:
		info, err = copyRows[float32](ctx, s, batch.Values)
	default:
		info, err = copyRows[float64](ctx, s, batch.Values)
	}
	if err = cmp.Or(err, batch.Values.Verify()); err != nil {
		return err
	}
	return s.grow(batch, info)
}

func kind(info formats.Info) string {
	if info.Sparse {
		return "sparse " + string(info.Type)
	}
	return "dense " + string(info.Type)
}

// grow takes the shape of a batch that was copied.
func (s *stack) grow(batch Dataset, info formats.Info) error {
	// Rows of no slices has no way to tell its columns.
	if info.Rows == 0 && info.Cols == 0 {
		info.InferredCols = true
	}
	cols := max(s.info.Cols, info.Cols)
	if cols > s.info.Cols && !s.info.InferredCols || cols > info.Cols && !info.InferredCols {
		return fmt.Errorf("it has %d columns, and the batches before it have %d", info.Cols, s.info.Cols)
	}
	perRow, err := batch.perRow(info)
	if err != nil {
		return err
	}
	if s.info.Rows == 0 {
		s.perRow = perRow
	}
	for i, name := range sideNames {
		if info.Rows > 0 && perRow[i] != s.perRow[i] {
			return fmt.Errorf("it has %d %s for each row, and the batches before it have %d", perRow[i], name, s.perRow[i])
		}
	}
	if info.Rows > blocks.MaxDimension-s.info.Rows {
		return errors.New("with it there are more than 2^62 rows, which is the limit")
	}
	s.info.Rows, s.info.Cols, s.info.InferredCols = s.info.Rows+info.Rows, cols, s.info.InferredCols && info.InferredCols
	return nil
}
