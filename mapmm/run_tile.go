package mapmm

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
)

// windowed is an Output that can lend the final place of a box, which saves a copy.
type windowed[T blocks.Float] interface {
	window(box blocks.Box) (blocks.Dense[T], bool)
}

// runTile runs a task whose result is dense.
func (t *thread[T]) runTile(ctx context.Context, task Task, out Output) error {
	box, final := t.kernelBox(task.Box()), t.spansInner(task)
	if t.isBelowDiagonal(box) {
		return nil
	}
	var tile blocks.Dense[T]
	inPlace := false
	if w, ok := out.(windowed[T]); ok && final && !t.Swapped {
		tile, inPlace = w.window(box)
	}
	if !inPlace {
		tile = blocks.RowMajor(int(box.Rows.Len()), int(box.Cols.Len()), t.tileBuf.Take(cellsOf(box)))
	}

	var partial blocks.Partial[T]
	var err error
	switch inner := t.inner().Indices(task.Leaves); {
	case inner.Len() == 0:
		tile.Clear()
	case t.Method == MixedMethod:
		partial, err = t.multiplyMixed(ctx, tile, box, inner)
	default:
		partial, err = t.multiplyDense(ctx, tile, box, inner, task.Index)
	}
	switch {
	case err != nil || inPlace:
		return err
	case !final:
		return out.Put(ctx, task, partial)
	case t.Swapped:
		return out.Put(ctx, task, tile.T())
	}
	return out.Put(ctx, task, tile)
}

// multiplyDense computes box in tile or, if inner is only a part of the inner
// dimension, returns its partial sum; the box is then one band and one strip.
func (t *thread[T]) multiplyDense(ctx context.Context, tile blocks.Dense[T], box blocks.Box, inner blocks.Range, turn int64) (blocks.Partial[T], error) {
	final := inner.Len() == t.Inner
	strips := box.Cols.Count(t.Steps.Strip)
	for int64(len(t.dense)) < strips {
		t.dense = append(t.dense, blocks.DenseProduct[T]{})
	}
	addSlab := func(leftBox blocks.Box) error {
		left, err := t.leftPiece(leftBox)
		if err != nil {
			return err
		}
		for s := range strips {
			// Tasks start at different strips, so that threads pack different pieces.
			s = (s + turn%strips*(strips/2+1)) % strips
			product, part := &t.dense[s], blocks.Box{Rows: leftBox.Rows, Cols: box.Cols.Step(t.Steps.Strip, s)}
			if t.isBelowDiagonal(part) {
				continue
			}
			if leftBox.Cols.From == inner.From {
				if product.Start(t.workspace, tile.Slice(part.Within(box)), t.inner()); t.Mirrored {
					product.SkipBelow(int(part.Rows.From - part.Cols.From))
				}
			}
			if err := t.addStrip(ctx, product, left.cells, leftBox, part.Cols); err != nil {
				return err
			}
			if final && leftBox.Cols.To == inner.To {
				product.Finish()
			}
		}
		return nil
	}
	for band := range box.Rows.Steps(t.Steps.Band) {
		for slab := range t.inner().Steps(inner, t.Steps.Slab) {
			if err := addSlab(blocks.Box{Rows: band, Cols: slab}); err != nil {
				return blocks.Partial[T]{}, err
			}
		}
	}
	if final {
		return blocks.Partial[T]{}, nil
	}
	return t.dense[0].Partial(), nil
}

// addStrip adds left, the cells of leftBox, times one strip of the right operand.
func (t *thread[T]) addStrip(ctx context.Context, product *blocks.DenseProduct[T], left blocks.Dense[T], leftBox blocks.Box, strip blocks.Range) error {
	for step := range t.inner().Steps(leftBox.Cols, t.Steps.Depth) {
		if err := ctx.Err(); err != nil {
			return err
		}
		a := left.Slice(blocks.Box{Rows: leftBox.Rows, Cols: step}.Within(leftBox))
		if t.Mirrored && strip == leftBox.Rows {
			// What was read for the left serves for the right.
			product.Add(step.From, a, blocks.InPlace(a.T()))
			continue
		}
		right, err := t.rightPiece(blocks.Box{Rows: step, Cols: strip})
		if err != nil {
			return err
		}
		if t.Method == DotMethod {
			product.AddDot(step.From, a, right.cells.Data)
		} else {
			product.Add(step.From, a, right.packed)
		}
	}
	return nil
}
