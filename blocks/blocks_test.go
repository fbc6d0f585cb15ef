package blocks_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
)

func span(from, to int64) blocks.Range { return blocks.Range{From: from, To: to} }

func TestGridHasRaggedEdges(t *testing.T) {
	grid := blocks.Grid{Box: blocks.Box{Rows: span(1, 6), Cols: span(0, 4)}, TileRows: 3, TileCols: 4}
	assert.Equal(t, []blocks.Box{{Rows: span(1, 4), Cols: span(0, 4)}, {Rows: span(4, 6), Cols: span(0, 4)}}, slices.Collect(grid.Tiles()))

	huge := blocks.Grid{Box: blocks.Whole(blocks.MaxDimension, 0), TileRows: blocks.MaxDimension - 1, TileCols: 1}
	down, across := huge.Dims()
	assert.Equal(t, [2]int64{2, 0}, [2]int64{down, across})
	assert.Equal(t, span(blocks.MaxDimension-1, blocks.MaxDimension), huge.Tile(1, 0).Rows)
}

func TestInnerStepsNeverSplitARun(t *testing.T) {
	inner := blocks.Inner{Len: 1700, LeafSize: 1000}
	assert.Equal(t, []blocks.Range{span(0, 512), span(512, 1000), span(1000, 1512), span(1512, 1700)},
		slices.Collect(inner.Steps(span(0, 1700), inner.Align(700))))
	assert.Equal(t, []blocks.Range{span(0, 1000), span(1000, 1700)}, slices.Collect(inner.Steps(span(0, 1700), inner.Align(1600))))
}

func TestGonumConversions(t *testing.T) {
	m := mat.NewDense(2, 3, []float64{1, 0, 3, 0, 5, 0})
	view := blocks.FromGonum(m.T())
	assert.True(t, mat.Equal(m.T(), view.Gonum()))
	view.Set(2, 0, 7)
	assert.Equal(t, 7.0, m.At(0, 2), "a dense matrix is viewed, not copied")

	var sparse blocks.Sparse[float64]
	sparse.AppendDense(0, 0, view)
	assert.Equal(t, 3, sparse.Len())
	assert.True(t, mat.Equal(m, sparse.Gonum(3, 2).T()))

	assert.True(t, mat.Equal(mat.NewDense(1, 2, []float64{0.5, 2}), blocks.RowMajor(1, 2, []float32{0.5, 2}).Gonum()))
	assert.True(t, blocks.NewDense[float64](0, 3).Gonum().IsEmpty())
}

// pairSum is a sum and its correction, written out from docs/numerics.md.
type pairSum struct{ sum, correction float64 }

func (a pairSum) plus(b pairSum) pairSum {
	sum := a.sum + b.sum
	fromB := sum - a.sum
	return pairSum{sum, (a.correction + b.correction) + ((a.sum - (sum - fromB)) + (b.sum - fromB))}
}

func tree(leaves []pairSum) pairSum {
	if len(leaves) == 1 {
		return leaves[0]
	}
	half := 1
	for 2*half < len(leaves) {
		half *= 2
	}
	return tree(leaves[:half]).plus(tree(leaves[half:]))
}

// documented returns one cell in the order that the manual promises.
func documented(a, b []float64, leafSize int, sparse bool) float64 {
	var leaves []pairSum
	for from := 0; from < len(a); from += leafSize {
		var terms []int
		for k := from; k < min(from+leafSize, len(a)); k++ {
			if !sparse || a[k] != 0 {
				terms = append(terms, k)
			}
		}
		var leaf pairSum
		for run := range slices.Chunk(terms, blocks.RunLength) {
			chain := 0.0
			for _, k := range run {
				chain = math.FMA(a[k], b[k], chain)
			}
			if sparse {
				leaf = leaf.plus(pairSum{sum: chain})
			} else {
				leaf.sum += chain
			}
		}
		leaves = append(leaves, leaf)
	}
	root := tree(leaves)
	return root.sum + root.correction
}

func TestProductsFollowTheDocumentedOrder(t *testing.T) {
	const m, k, n, leafSize = 5, 4321, 7, 600
	rng := rand.New(rand.NewPCG(1, 1))
	a, b := blocks.NewDense[float64](m, k), blocks.ColMajor(k, n, make([]float64, k*n))
	for _, data := range [][]float64{a.Data, b.Data} {
		for i := range data {
			data[i] = float64(rng.IntN(4)) * math.Ldexp(rng.NormFloat64(), rng.IntN(30))
		}
	}
	check := func(got blocks.Dense[float64], leafSize int, sparse bool) {
		t.Helper()
		for i := range m {
			for j := range n {
				require.Equal(t, documented(a.Row(i), b.T().Row(j), leafSize, sparse), got.At(i, j), "cell (%d, %d)", i, j)
			}
		}
	}
	workspace, err := blocks.NewWorkspace[float64]()
	require.NoError(t, err)
	defer workspace.Free()
	inner, got := blocks.Inner{Len: k, LeafSize: leafSize}, blocks.NewDense[float64](m, n)

	var dense blocks.DenseProduct[float64]
	dense.Start(workspace, got, inner)
	dense.Add(0, a, blocks.InPlace(b))
	dense.Finish()
	check(got, leafSize, false)

	var left, right blocks.Sparse[float64]
	left.AppendDense(0, 0, a)
	right.AppendDense(0, 0, b)
	rows := blocks.NewDense[float64](k, n)
	rows.CopyFrom(b)
	var mixed blocks.MixedProduct[float64]
	mixed.Start(workspace, got, 0, inner)
	for step := range inner.Steps(span(0, k), 100) {
		var part blocks.Sparse[float64]
		part.AppendColumns(&left, step)
		mixed.Add(&part, 0, rows)
		mixed.Advance(step.To)
	}
	mixed.Finish()
	check(got, leafSize, true)

	var table blocks.Table[float64]
	defer table.Free()
	table.Reset(right.Len(), k, n)
	require.True(t, table.Append(&right))
	table.Seal()
	var sparse blocks.SparseProduct[float64]
	defer sparse.Free()
	got.Clear()
	sparse.Start(workspace, &table, func(piece *blocks.Sparse[float64]) error {
		piece.Scatter(blocks.Whole(m, n), got)
		return nil
	})
	require.NoError(t, sparse.Add(&left))
	require.NoError(t, sparse.Finish())
	check(got, k, true)
}

// Rows of each length take a different way through the product, as do terms that often meet.
func TestSparseRowsOfAnyLengthFollowTheDocumentedOrder(t *testing.T) {
	const m, k = 150, 600
	workspace, err := blocks.NewWorkspace[float64]()
	require.NoError(t, err)
	defer workspace.Free()
	for _, c := range []struct{ n, spacing, perRow int }{{1, 1, 1}, {40, 1, 9}, {1500, 1, 4}, {1500, 1 << 40, 4}, {1500, 3, 120}} {
		rng := rand.New(rand.NewPCG(2, uint64(c.n)))
		fill := func(d blocks.Dense[float64], perRow func() int) blocks.Dense[float64] {
			for i := range d.Rows {
				for range perRow() {
					// Whole numbers cancel, and the others round.
					d.Set(i, rng.IntN(d.Cols), []float64{1, -1, rng.NormFloat64()}[rng.IntN(3)])
				}
			}
			return d
		}
		a := fill(blocks.NewDense[float64](m, k), func() int { return rng.IntN(1 << rng.IntN(11)) })
		b := fill(blocks.ColMajor(k, c.n, make([]float64, k*c.n)), func() int { return rng.IntN(2*c.perRow + 1) })
		var left, right, want, got blocks.Sparse[float64]
		left.AppendDense(0, 0, a)
		right.AppendDense(0, 0, b)
		for i := range m {
			for j := range c.n {
				want.Append(int64(i), int64(j*c.spacing), documented(a.Row(i), b.T().Row(j), k, true))
			}
		}

		var table blocks.Table[float64]
		table.Reset(right.Len(), int64(k*c.spacing), int64(c.n*c.spacing))
		for cell := range right.Cells() {
			var one blocks.Sparse[float64]
			one.Append(cell.Row*int64(c.spacing), cell.Col*int64(c.spacing), cell.Val)
			require.True(t, table.Append(&one))
		}
		table.Seal()
		var product blocks.SparseProduct[float64]
		product.Start(workspace, &table, func(piece *blocks.Sparse[float64]) error {
			got.AppendColumns(piece, span(0, blocks.MaxDimension))
			return nil
		})
		// Pages end anywhere, also inside a row.
		for cells := range slices.Chunk(slices.Collect(left.Cells()), 777) {
			var page blocks.Sparse[float64]
			for _, cell := range cells {
				page.Append(cell.Row, cell.Col*int64(c.spacing), cell.Val)
			}
			require.NoError(t, product.Add(&page))
		}
		require.NoError(t, product.Finish())
		assert.Equal(t, want, got, "%+v", c)
		product.Free()
		table.Free()
	}
}
