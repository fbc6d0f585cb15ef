package mapmm_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/memory"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

// TestMain fails the run if any call, failed ones included, kept a buffer.
func TestMain(m *testing.M) {
	status := m.Run()
	testenv.RemovePrograms()
	if left := memory.Mapped(); left != 0 && status == 0 {
		fmt.Printf("FAIL: %d bytes of buffers were never freed\n", left)
		status = 1
	}
	os.Exit(status)
}

// matrix is a test operand: its cells, and how it is stored.
type matrix[T blocks.Float] struct {
	blocks.Dense[T]
	sparse bool
	// turned stores the transpose, and multiplies by that transposed.
	turned bool
	// opaque hides that the cells are in memory, so that they are read like a file's.
	opaque bool
}

// randomMatrix has values of many magnitudes, so that any change in the order
// of the additions shows in the bits.
func randomMatrix[T blocks.Float](rng *rand.Rand, rows, cols int, density float64) matrix[T] {
	m := matrix[T]{Dense: blocks.NewDense[T](rows, cols), turned: rng.IntN(2) == 0, opaque: rng.IntN(3) > 0}
	for i := range m.Data {
		if rng.Float64() < density {
			m.Data[i] = T(math.Ldexp(rng.NormFloat64(), rng.IntN(12)))
		}
	}
	return m
}

type opaqueSource struct{ formats.DenseSource }

type opaqueArray struct{ formats.Array }

func (s opaqueSource) Dense() (formats.Array, int64) {
	values, stride := s.DenseSource.Dense()
	return opaqueArray{values}, stride
}

func (m matrix[T]) source(t testing.TB) formats.Source {
	t.Helper()
	stored := m.Dense
	if m.turned {
		stored = blocks.NewDense[T](m.Cols, m.Rows)
		stored.CopyFrom(m.T())
	}
	if m.sparse {
		pointers, indices, values := []int32{0}, []int32{}, []T{}
		for i := range stored.Rows {
			for j, v := range stored.Row(i) {
				if v != 0 {
					indices, values = append(indices, int32(j)), append(values, v)
				}
			}
			pointers = append(pointers, int32(len(values)))
		}
		source, err := mem.CSR(int64(stored.Rows), int64(stored.Cols), pointers, indices, values)
		require.NoError(t, err)
		return source
	}
	source, err := mem.Dense(stored)
	require.NoError(t, err)
	if m.opaque {
		return opaqueSource{source.(formats.DenseSource)}
	}
	return source
}

// catalog is an opener of sources by name.
type catalog map[string]formats.Source

func (c catalog) Open(_ context.Context, name string) (formats.Source, error) { return c[name], nil }

// pair is the two operands of a product.
type pair[T blocks.Float] struct{ a, b matrix[T] }

func (p pair[T]) String() string {
	describe := func(m matrix[T]) string {
		return fmt.Sprintf("%d × %d (sparse %t, turned %t, opaque %t)", m.Rows, m.Cols, m.sparse, m.turned, m.opaque)
	}
	return describe(p.a) + " times " + describe(p.b)
}

func (p pair[T]) open(t testing.TB) (a, b mapmm.Operand, opener catalog) {
	t.Helper()
	opener = catalog{"a": p.a.source(t), "b": p.b.source(t)}
	open := func(name string, turned bool) mapmm.Operand {
		operand, err := mapmm.Open(t.Context(), opener, name)
		require.NoError(t, err)
		if turned {
			return operand.T()
		}
		return operand
	}
	return open("a", p.a.turned), open("b", p.b.turned), opener
}

// multiply returns the product's cells by way of a dense or a sparse target.
// In a test on a cluster, it runs there too, and holds that to the same bits.
func (p pair[T]) multiply(t testing.TB, opts mapmm.Options, sparseTarget bool) (blocks.Dense[T], *mapmm.Plan) {
	t.Helper()
	a, b, opener := p.open(t)
	if remote, ok := opts.Executor.(*remoteExecutor); ok {
		remote.opener = opener
	}
	cells, plan := p.multiplyOpened(t, a, b, opts, sparseTarget)
	if c := clusterOf(t); c != nil {
		opts.Executor = c.client
		there, plan := p.multiplyOpened(t, store(t, c, p.a, a), store(t, c, p.b, b), opts, sparseTarget)
		requireSameBits(t, cells, there, p, opts, plan.Job)
	}
	return cells, plan
}

func (p pair[T]) multiplyOpened(t testing.TB, a, b mapmm.Operand, opts mapmm.Options, sparseTarget bool) (blocks.Dense[T], *mapmm.Plan) {
	t.Helper()
	// The target starts dirty, to show any cell that is not stored.
	dense := mem.DenseResult[T]{Cells: blocks.NewDense[T](p.a.Rows, p.b.Cols)}
	for i := range dense.Cells.Data {
		dense.Cells.Data[i] = 12345
	}
	var sparse mem.SparseResult[T]
	var target formats.Target = &dense
	if sparseTarget {
		target = &sparse
	}
	summary, err := mapmm.Multiply(t.Context(), a, b, target, opts)
	require.NoError(t, err, "%v", p)
	if sparseTarget {
		requireCanonical(t, &sparse.Entries)
		sparse.Entries.Scatter(blocks.Whole(sparse.Rows, sparse.Cols), dense.Cells)
	}
	return dense.Cells, summary.Plan
}

func requireCanonical[T blocks.Float](t testing.TB, s *blocks.Sparse[T]) {
	t.Helper()
	last := blocks.Cell[T]{Row: -1}
	for cell := range s.Cells() {
		if cell.Val == 0 || cell.Row < last.Row || (cell.Row == last.Row && cell.Col <= last.Col) {
			t.Fatalf("entry %v follows %v", cell, last)
		}
		last = cell
	}
}

func requireSameBits[T blocks.Float](t testing.TB, want, got blocks.Dense[T], context ...any) {
	t.Helper()
	require.Equal(t, [2]int{want.Rows, want.Cols}, [2]int{got.Rows, got.Cols})
	for i := range want.Rows {
		for j := range want.Cols {
			if w, g := want.At(i, j), got.At(i, j); math.Float64bits(float64(w)) != math.Float64bits(float64(g)) {
				t.Fatalf("cell (%d, %d) is %v, not %v: %+v", i, j, g, w, context)
			}
		}
	}
}

// requireProduct checks got against a plain triple loop, within the rounding
// bound of any order of summation.
func (p pair[T]) requireProduct(t testing.TB, got blocks.Dense[T]) {
	t.Helper()
	epsilon := 0x1p-52
	if blocks.TypeOf[T]() == blocks.Float32 {
		epsilon = 0x1p-23
	}
	for i := range p.a.Rows {
		for j := range p.b.Cols {
			var want, magnitude float64
			for k := range p.a.Cols {
				x, y := float64(p.a.At(i, k)), float64(p.b.At(k, j))
				if (p.a.sparse && x == 0) || (p.b.sparse && y == 0) {
					continue
				}
				want, magnitude = want+x*y, magnitude+math.Abs(x*y)
			}
			g := float64(got.At(i, j))
			ok := math.Abs(g-want) <= float64(p.a.Cols)*epsilon*magnitude && (g != 0 || !math.Signbit(g))
			if math.IsNaN(want) {
				ok = math.Float64bits(g) == 0x7FF8000000000000
			} else if math.IsInf(want, 0) {
				ok = g == want
			}
			if !ok {
				t.Fatalf("cell (%d, %d) is %v, not %v: %v", i, j, g, want, p)
			}
		}
	}
}
