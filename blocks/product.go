package blocks

import (
	"iter"

	"github.com/mapmm/mapmm/internal/kernel"
)

// RunLength is the number of terms in one uninterrupted chain of multiply-adds.
const RunLength = kernel.RunLength

// Inner is the inner dimension of a product, cut into leaves: the stretches
// whose products are added up by the stable sum.
type Inner struct {
	Len, LeafSize int64
}

// Leaves returns the number of leaves. Even an empty dimension has one.
func (in Inner) Leaves() int64 { return max(1, Range{0, in.Len}.Count(in.LeafSize)) }

// Indices returns the inner indices of a range of leaves.
func (in Inner) Indices(leaves Range) Range {
	whole := Range{0, in.Len}
	return Range{leaves.From * in.LeafSize, whole.Step(in.LeafSize, leaves.To-1).To}
}

// Align rounds a length down to one that Steps can take: whole leaves, or else
// whole runs.
func (in Inner) Align(length int64) int64 {
	switch {
	case length >= in.Len:
		return max(1, in.Len)
	case length >= in.LeafSize:
		return length - length%in.LeafSize
	default:
		return min(in.LeafSize, max(RunLength, length-length%RunLength))
	}
}

// Steps cuts r into steps of an aligned length, such that none splits a run.
func (in Inner) Steps(r Range, length int64) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for from := r.From; from < r.To; {
			n := min(length, r.To-from)
			if length < in.LeafSize {
				n = min(n, in.LeafSize-from%in.LeafSize)
			}
			if !yield(Range{from, from + n}) {
				return
			}
			from += n
		}
	}
}

// product is what the products with a dense result share: a current leaf, and
// the sum of the leaves before it.
type product[T Float] struct {
	sum[T]
	inner Inner
	// direct says that there is one leaf in all, which is computed in dst itself.
	direct  bool
	started bool
	leaf    node[T]
}

func (p *product[T]) start(w *Workspace[T], dst Dense[T], inner Inner) {
	*p = product[T]{sum: sum[T]{Workspace: w, dst: dst, stack: p.stack[:0]}, inner: inner, direct: inner.Leaves() == 1}
}

// open returns the tile of the current leaf, and whether it has a value yet.
func (p *product[T]) open() (tile Dense[T], started bool) {
	started, p.started = p.started, true
	if p.direct {
		return p.dst, started
	}
	if !started {
		p.leaf.sum = p.borrow(p.cells())
	}
	return RowMajor(p.dst.Rows, p.dst.Cols, p.leaf.sum.data), started
}

// endsLeaf reports whether a leaf ends before inner index k.
func (p *product[T]) endsLeaf(k int64) bool { return k%p.inner.LeafSize == 0 || k == p.inner.Len }

func (p *product[T]) closeLeaf() {
	if !p.direct {
		p.push(p.leaf)
		p.leaf, p.started = node[T]{}, false
	}
}

// Finish stores the product in its destination. All leaves must have been added.
func (p *product[T]) Finish() {
	if !p.direct || !p.started {
		p.resolve()
	}
}

// Partial returns the sum of the leaves that were added, for a product that
// covers only some. It is valid until the workspace is used again.
func (p *product[T]) Partial() Partial[T] { return p.root() }
