package blocks

import "math/bits"

// Block is what a task yields: a Dense, a *Sparse or a Partial.
type Block interface{ isBlock() }

func (Dense[T]) isBlock()   {}
func (*Sparse[T]) isBlock() {}
func (Partial[T]) isBlock() {}

// Partial is an unfinished stable sum: for each cell of a tile, row by row, a
// sum and its correction. Both are nil if the sum is of empty blocks only.
type Partial[T Float] struct{ Sum, Correction []T }

// Merge adds other to p in place. Both are non-empty. The order of the two
// does not matter.
func (w *Workspace[T]) Merge(p, other Partial[T]) {
	w.kernels.Merge(p.Sum, p.Correction, other.Sum, other.Correction, false)
}

// Resolve stores the finished cells of a non-empty p in the row-major dst.
func (w *Workspace[T]) Resolve(dst Dense[T], p Partial[T]) {
	if dst.RowStride == dst.Cols {
		w.kernels.Resolve(dst.Data[:len(p.Sum)], p.Sum, p.Correction)
		return
	}
	for i := range dst.Rows {
		from, to := i*dst.Cols, (i+1)*dst.Cols
		w.kernels.Resolve(dst.Row(i), p.Sum[from:to], p.Correction[from:to])
	}
}

// SumTiles returns how many tiles of storage a sum over so many leaves borrows at most.
func SumTiles(leaves int64) int64 { return 2 * int64(bits.Len64(uint64(leaves))) }

// sum adds up a tile's leaves, the products of its inner blocks, along a binary
// tree over their indices. It merges depth-first, so it holds one node a level.
// The leaves must start at a multiple of a power of two that is at least their
// count: then the result is a node of the whole product's tree.
type sum[T Float] struct {
	*Workspace[T]
	dst   Dense[T]
	stack []node[T]
}

// node is the sum of 2^level leaves. A nil part is zero.
type node[T Float] struct {
	level           int
	sum, correction *values[T]
}

func (s *sum[T]) cells() int { return s.dst.Rows * s.dst.Cols }

func (s *sum[T]) push(leaf node[T]) {
	for len(s.stack) > 0 && s.stack[len(s.stack)-1].level == leaf.level {
		leaf = s.merge(s.pop(), leaf)
		leaf.level++
	}
	s.stack = append(s.stack, leaf)
}

func (s *sum[T]) pop() node[T] {
	top := s.stack[len(s.stack)-1]
	s.stack = s.stack[:len(s.stack)-1]
	return top
}

func (s *sum[T]) merge(a, b node[T]) node[T] {
	if a.sum == nil || (a.correction == nil && b.correction != nil) {
		a, b = b, a
	}
	if b.sum == nil {
		return a
	}
	fresh := a.correction == nil
	if fresh {
		a.correction = s.borrow(s.cells())
	}
	var correction []T
	if b.correction != nil {
		correction = b.correction.data
	}
	s.kernels.Merge(a.sum.data, a.correction.data, b.sum.data, correction, fresh)
	s.release(b)
	return a
}

func (s *sum[T]) release(n node[T]) {
	s.giveBack(n.correction)
	s.giveBack(n.sum)
}

// root folds what a ragged count of leaves left on the stack. The result is
// valid until the workspace is used again.
func (s *sum[T]) root() Partial[T] {
	var root node[T]
	for len(s.stack) > 0 {
		root = s.merge(s.pop(), root)
	}
	if root.sum == nil {
		return Partial[T]{}
	}
	if root.correction == nil {
		root.correction = s.borrow(s.cells())
		clear(root.correction.data)
	}
	s.release(root)
	return Partial[T]{root.sum.data, root.correction.data}
}

// resolve stores the whole sum in dst.
func (s *sum[T]) resolve() {
	if root := s.root(); root.Sum != nil {
		s.Resolve(s.dst, root)
	} else {
		s.dst.Clear()
	}
}
