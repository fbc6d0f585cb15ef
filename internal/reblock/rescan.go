package reblock

import (
	"context"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/partition"
)

// Scanner returns a source of the matrix, which has info's name and shape. Its splits
// are spans of whole rows, and closing it does nothing.
func (s *Sparse[T]) Scanner(info formats.Info) formats.Scanner {
	return rescanner[T]{s, formats.Info{Name: info.Name, Rows: info.Rows, Cols: info.Cols, Entries: s.Entries(), Sparse: true}}
}

type rescanner[T blocks.Float] struct {
	matrix *Sparse[T]
	info   formats.Info
}

func (s rescanner[T]) Info() formats.Info { return s.info }

func (rescanner[T]) Verify() error { return nil }

func (rescanner[T]) Close() error { return nil }

func (s rescanner[T]) Finish(formats.Tally) (formats.Info, error) { return s.info, nil }

func (s rescanner[T]) Splits(_ context.Context, size int64) (splits []partition.Split, _ error) {
	const entryBytes = 16
	var from int64
	for _, to := range append(s.matrix.RowCuts(s.info.Entries/max(1, size/entryBytes)+1), s.info.Rows) {
		splits, from = append(splits, partition.Split{Span: blocks.Range{From: from, To: to}}), to
	}
	return splits, nil
}

func (s rescanner[T]) Scan(_ context.Context, split partition.Split, _ int64, yield func(formats.Batch) error) (formats.Tally, error) {
	var buf Buffer[T]
	defer buf.Free()
	cells := make(formats.Cells, 0, 1<<11)
	err := s.matrix.Scan(blocks.Box{Rows: split.Span, Cols: blocks.Range{To: s.info.Cols}}, &buf, func(page *blocks.Sparse[T]) error {
		for cell := range page.Cells() {
			if cells = append(cells, blocks.Cell[float64]{Row: cell.Row, Col: cell.Col, Val: float64(cell.Val)}); len(cells) == cap(cells) {
				if err := yield(cells); err != nil {
					return err
				}
				cells = cells[:0]
			}
		}
		return nil
	})
	if err != nil {
		return formats.Tally{}, err
	}
	return formats.Tally{}, yield(cells)
}
