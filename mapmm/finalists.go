package mapmm

import (
	"cmp"
	"slices"
	"sync"

	"github.com/mapmm/mapmm/blocks"
)

// finalists holds what the tasks of a top-k keep, if each covers only some columns.
type finalists[T blocks.Float] struct {
	cut   blocks.Cut
	mu    sync.Mutex
	cells []blocks.Cell[T]
}

func (f *finalists[T]) take(entries *blocks.Sparse[T]) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cells = slices.AppendSeq(f.cells, entries.Cells())
}

// emit passes on the best of them.
func (f *finalists[T]) emit(emit func(*blocks.Sparse[T]) error) error {
	slices.SortFunc(f.cells, func(a, b blocks.Cell[T]) int { return cmp.Or(cmp.Compare(a.Row, b.Row), cmp.Compare(a.Col, b.Col)) })
	var all blocks.Sparse[T]
	for _, c := range f.cells {
		// Unlike Append, this keeps a zero.
		all.Col, all.Val = append(all.Col, c.Col), append(all.Val, c.Val)
		all.EndRow(c.Row)
	}
	best := blocks.NewSelection[T](f.cut, int(f.cut.TopK))
	best.Start(blocks.Range{To: 1}, emit)
	if err := best.AddEntries(&all); err != nil {
		return err
	}
	return best.Finish()
}
