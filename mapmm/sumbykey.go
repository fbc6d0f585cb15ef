package mapmm

import (
	"context"
	"math/bits"
	"sync"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/internal/memory"
)

// mergeTiles is the storage, in tiles, that one call of Sum.Put needs.
const mergeTiles = 4

// Sum is an Output that adds up the partial sums of tasks that share a tile. It
// passes each finished tile on, and all else unchanged. A partial merges only with
// its sibling in the fixed tree over the inner blocks, so any order of arrival
// gives the same bits. One that comes early waits in scratch.
type Sum interface {
	Output
	// Flush passes on the partial sums that still wait, merged as far as they can
	// be. No Put may be under way.
	Flush(ctx context.Context) error
	Close()
}

// NewSum returns the sum by key of a job. Its Put may overwrite a block.
func NewSum(job Job, scratch formats.Scratch, next Output) Sum {
	if job.Type == blocks.Float32 {
		return newSumByKey[float32](job, scratch, next)
	}
	return newSumByKey[float64](job, scratch, next)
}

type sumByKey[T blocks.Float] struct {
	Output
	swapped bool
	leaves  int64
	file    formats.ScratchFile
	mergers freeList[merger[T]]

	mu      sync.Mutex
	waiting map[treeNode]*waitingSum
	end     int64
	// unused lists stretches of the file that are free again, by length.
	unused map[int64][]int64
}

// treeNode is the sum of leaves index<<level to (index+1)<<level - 1 for a tile.
type treeNode struct {
	tile  blocks.Box
	level int
	index int64
}

type waitingSum struct {
	// stored is held until the sum is in the file.
	stored sync.Mutex
	err    error
	// bytes is 0 for a sum of empty blocks.
	offset, bytes int64
}

type merger[T blocks.Float] struct {
	workspace *blocks.Workspace[T]
	buffer    memory.Buffer[T]
}

func newSumByKey[T blocks.Float](job Job, scratch formats.Scratch, next Output) *sumByKey[T] {
	if job.Mirrored {
		next = mirror[T]{next}
	}
	return &sumByKey[T]{
		Output: next, swapped: job.Swapped, leaves: job.inner().Leaves(),
		file: scratch.NewFile(), waiting: map[treeNode]*waitingSum{}, unused: map[int64][]int64{},
	}
}

func (s *sumByKey[T]) Put(ctx context.Context, task Task, block blocks.Block) (err error) {
	partial, ok := block.(blocks.Partial[T])
	if !ok {
		return s.Output.Put(ctx, task, block)
	}
	m := s.mergers.take()
	if m.workspace == nil {
		if m.workspace, err = blocks.NewWorkspace[T](); err != nil {
			return err
		}
	}
	defer s.mergers.put(m)

	level := bits.Len64(uint64(task.Leaves.Len() - 1))
	for at := (treeNode{task.Box(), level, task.Leaves.From >> level}); 1<<at.level < s.leaves; at.level, at.index = at.level+1, at.index/2 {
		if (at.index^1)<<at.level >= s.leaves {
			continue // The last node of a ragged level has no sibling.
		}
		sibling, found := s.meet(at, partial)
		if !found {
			return sibling.err
		}
		if partial, err = s.merge(m, partial, sibling); err != nil {
			return err
		}
	}
	cells := partial.Sum
	if cells != nil {
		m.workspace.Resolve(blocks.RowMajor(1, len(cells), cells), partial)
	} else {
		cells = m.buffer.Take(cellsOf(task.Box()))
		clear(cells)
	}
	task.Leaves = blocks.Range{To: s.leaves}
	if s.swapped {
		return s.Output.Put(ctx, task, blocks.ColMajor(int(task.Rows.Len()), int(task.Cols.Len()), cells))
	}
	return s.Output.Put(ctx, task, blocks.RowMajor(int(task.Rows.Len()), int(task.Cols.Len()), cells))
}

func (s *sumByKey[T]) Flush(ctx context.Context) error {
	m := s.mergers.take()
	defer s.mergers.put(m)
	for at, waiting := range s.waiting {
		delete(s.waiting, at)
		partial, err := s.merge(m, blocks.Partial[T]{}, waiting)
		if err != nil {
			return err
		}
		leaves := blocks.Range{To: s.leaves}.Step(1<<at.level, at.index)
		if err := s.Output.Put(ctx, Task{Rows: at.tile.Rows, Cols: at.tile.Cols, Leaves: leaves}, partial); err != nil {
			return err
		}
	}
	return nil
}

// meet returns a node's sibling or, if that has not come, leaves the node to wait for it.
func (s *sumByKey[T]) meet(at treeNode, partial blocks.Partial[T]) (_ *waitingSum, found bool) {
	other := treeNode{at.tile, at.level, at.index ^ 1}
	s.mu.Lock()
	if sibling := s.waiting[other]; sibling != nil {
		delete(s.waiting, other)
		s.mu.Unlock()
		return sibling, true
	}
	w := &waitingSum{bytes: 2 * int64(len(memory.Bytes(partial.Sum)))}
	w.stored.Lock()
	defer w.stored.Unlock()
	if free := s.unused[w.bytes]; len(free) > 0 {
		w.offset, s.unused[w.bytes] = free[len(free)-1], free[:len(free)-1]
	} else {
		w.offset, s.end = s.end, s.end+w.bytes
	}
	s.waiting[at] = w
	s.mu.Unlock()

	if _, w.err = s.file.WriteAt(memory.Bytes(partial.Sum), w.offset); w.err == nil {
		_, w.err = s.file.WriteAt(memory.Bytes(partial.Correction), w.offset+w.bytes/2)
	}
	return w, false
}

func (s *sumByKey[T]) merge(m *merger[T], partial blocks.Partial[T], sibling *waitingSum) (blocks.Partial[T], error) {
	sibling.stored.Lock()
	defer sibling.stored.Unlock()
	if sibling.err != nil || sibling.bytes == 0 {
		return partial, sibling.err
	}
	// The first half of the buffer is for a sibling that takes the place of an
	// empty partial.
	cells := int(sibling.bytes / 2 / blocks.TypeOf[T]().Size())
	values := m.buffer.Take(4 * cells)
	if partial.Sum != nil {
		values = values[2*cells:]
	}
	other := blocks.Partial[T]{Sum: values[:cells], Correction: values[cells : 2*cells]}
	if _, err := s.file.ReadAt(memory.Bytes(values[:2*cells]), sibling.offset); err != nil {
		return partial, err
	}
	s.mu.Lock()
	s.unused[sibling.bytes] = append(s.unused[sibling.bytes], sibling.offset)
	s.mu.Unlock()
	if partial.Sum == nil {
		return other, nil
	}
	m.workspace.Merge(partial, other)
	return partial, nil
}

func (s *sumByKey[T]) Close() {
	s.mergers.drain(func(m *merger[T]) {
		if m.workspace != nil {
			m.workspace.Free()
		}
		m.buffer.Free()
	})
	_ = s.file.Close() // Nothing in it is needed any more.
}
