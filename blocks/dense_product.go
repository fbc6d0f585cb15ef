package blocks

import (
	"github.com/mapmm/mapmm/internal/kernel"
	"github.com/mapmm/mapmm/internal/memory"
)

// DenseProduct is a tile of dense × dense in progress. It is fed the inner
// dimension in ascending steps that Inner.Steps made.
type DenseProduct[T Float] struct {
	product[T]
	skip kernel.Skip
}

// skipFrom is the least side of a tile at which looking for an empty block
// costs nothing beside the multiply.
const skipFrom = 16

// Start begins a product whose result is the row-major dst.
func (p *DenseProduct[T]) Start(w *Workspace[T], dst Dense[T], inner Inner) {
	p.start(w, dst, inner)
	p.skip = kernel.Skip{}
}

// SkipBelow lets cell (i, j) of a product that has just started hold anything if j < i+diagonal.
func (p *DenseProduct[T]) SkipBelow(diagonal int) { p.skip = kernel.Below(diagonal) }

// Add multiplies a by b, whose inner indices start at k.
func (p *DenseProduct[T]) Add(k int64, a Dense[T], b Packed[T]) {
	work := memory.View[T](p.work[:])
	p.eachLeaf(k, a, func(a Dense[T], from, to int) {
		left, right := a.matrix(), b.right.Inner(from, to)
		// 0 × NaN is NaN, so zeros may be skipped only opposite finite values.
		if min(p.dst.Rows, p.dst.Cols) >= skipFrom &&
			((left.IsZero() && right.IsFinite()) || (right.IsZero() && left.IsFinite())) {
			return
		}
		right.Skip = p.skip
		tile, started := p.open()
		p.kernels.Gemm(tile.matrix(), left, right, started, work)
	})
}

// AddDot multiplies a row-major a by the vector x in the dot-product order,
// which gives other bits than Add.
func (p *DenseProduct[T]) AddDot(k int64, a Dense[T], x []T) {
	p.eachLeaf(k, a, func(a Dense[T], from, to int) {
		tile, started := p.open()
		p.kernels.Dot(tile.Data, tile.RowStride, a.matrix(), x[from:to], started)
	})
}

// eachLeaf calls multiply on the columns of a that fall in each leaf.
func (p *DenseProduct[T]) eachLeaf(k int64, a Dense[T], multiply func(a Dense[T], from, to int)) {
	for from := 0; from < a.Cols; {
		to := from + int(min(int64(a.Cols-from), p.inner.LeafSize-(k+int64(from))%p.inner.LeafSize))
		multiply(Dense[T](a.matrix().Slice(0, a.Rows, from, to)), from, to)
		if p.endsLeaf(k + int64(to)) {
			p.closeLeaf()
		}
		from = to
	}
}
