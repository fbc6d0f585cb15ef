package mapmm_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/internal/generate"
	"github.com/mapmm/mapmm/mapmm"
)

func TestChainsMatchGonum(t *testing.T) {
	for seed := range seedsOf(t, 24) {
		rng := rand.New(rand.NewPCG(seed, 3))
		operands, matrices, text := map[string]mapmm.Operand{}, []mat.Matrix{}, ""
		opts, rows, allSparse := randomOptions(rng, 1024), pick(rng, 1, 9, 150), rng.IntN(3) == 0
		for _, name := range []string{"A", "B", "C", "D"} {
			m := matrix[float64]{Dense: blocks.NewDense[float64](rows, pick(rng, 1, 9, 150)), sparse: allSparse || rng.IntN(3) == 0, turned: rng.IntN(2) == 0}
			for i := range m.Data {
				m.Data[i] = float64(rng.IntN(7)-3) * float64(rng.IntN(2)) // Whole numbers are exact in any order.
			}
			operand, _, _ := pair[float64]{m, m}.open(t)
			if c := clusterOf(t); c != nil {
				opts.Executor, operand = c.client, store(t, c, m, operand)
			}
			operands[name], matrices, rows, text = operand, append(matrices, m.Gonum()), m.Cols, text+" @ "+name
		}
		var want mat.Dense
		want.Product(matrices...)
		for text, want := range map[string]mat.Matrix{text[3:]: &want, "((A @ B) @ (C @ D)).T": want.T()} {
			e, err := mapmm.ParseExpression(text)
			require.NoError(t, err)
			var got mem.DenseResult[float64]
			done, err := mapmm.Eval(t.Context(), e, operands, &got, opts)
			require.NoError(t, err, seed)
			assert.Len(t, done.Products, 3)
			require.True(t, mat.Equal(want, got.Cells.Gonum()), "%d: %s", seed, text)
		}
	}
}

func evaluate[T blocks.Float](t *testing.T, text string, operands map[string]mapmm.Operand, opts mapmm.Options) (blocks.Dense[T], mapmm.Evaluation) {
	t.Helper()
	e, err := mapmm.ParseExpression(text)
	require.NoError(t, err)
	var got mem.DenseResult[T]
	done, err := mapmm.Eval(t.Context(), e, operands, &got, opts)
	require.NoError(t, err, text)
	return got.Cells, done
}

// randomChain returns an expression of so many factors, and its value by one Multiply after another.
func randomChain(t *testing.T, rng *rand.Rand, factors int, operands map[string]mapmm.Operand, blockSize int64) (string, mapmm.Operand) {
	if factors == 1 {
		name := pick(rng, "A", "A", "B")
		if rng.IntN(2) == 0 {
			return name + ".T", operands[name].T()
		}
		return name, operands[name]
	}
	split := 1 + rng.IntN(factors-1)
	left, a := randomChain(t, rng, split, operands, blockSize)
	right, b := randomChain(t, rng, factors-split, operands, blockSize)
	var product mem.DenseResult[float64]
	done, err := mapmm.Multiply(t.Context(), a, b, &product, mapmm.Options{BlockSize: blockSize})
	require.NoError(t, err)
	return "(" + left + " @ " + right + ")", mapmm.From(matrix[float64]{Dense: product.Cells, sparse: done.Plan.HasSparseResult()}.source(t))
}

func TestAChainHasTheBitsOfItsProducts(t *testing.T) {
	for seed := range seedsOf(t, 40) {
		rng := rand.New(rand.NewPCG(seed, 7))
		side, opts := pick(rng, 1, 30, 130, 300), randomOptions(rng, pick(rng, 8, 1024))
		operands := map[string]mapmm.Operand{}
		for _, name := range []string{"A", "B"} {
			m := randomMatrix[float64](rng, side, side, pick(rng, 0, 0.02, 0.3, 0.3))
			m.sparse, m.turned = rng.IntN(3) > 0, false
			operand := mapmm.From(m.source(t))
			if c := clusterOf(t); c != nil {
				opts.Executor, operand = c.client, store(t, c, m, operand)
			}
			if rng.IntN(3) == 0 {
				operand = normalized(t, operand)
			}
			operands[name] = operand
		}
		text, product := randomChain(t, rng, 3+rng.IntN(3), operands, opts.BlockSize)
		var want mem.DenseResult[float64]
		_, err := mapmm.Convert(t.Context(), product, &want, mapmm.Options{})
		require.NoError(t, err)
		got, _ := evaluate[float64](t, text, operands, opts)
		requireSameBits(t, want.Cells, got, seed, text)
	}
}

// normalized returns an operand with its rows scaled, from the same file if it has one.
func normalized(t *testing.T, operand mapmm.Operand) mapmm.Operand {
	if operand.Descriptor() == "" {
		return mapmm.From(formats.Normalize(operand.Source(), formats.L2))
	}
	return openFile(t, operand.Descriptor()+"?normalize=l2")
}

func openFile(t *testing.T, descriptor string) mapmm.Operand {
	operand, err := mapmm.Open(t.Context(), all.Opener{}, descriptor)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, operand.Close()) })
	return operand
}

func randomFile(t *testing.T, path string, rows, cols int64, density float64) mapmm.Operand {
	source, err := generate.Spec{Shape: generate.Shape{Rows: rows, Cols: cols}, Density: density, Type: blocks.Float64}.Source()
	require.NoError(t, err)
	target, err := all.Target(path)
	require.NoError(t, err)
	_, err = mapmm.Convert(t.Context(), mapmm.From(source), target, mapmm.Options{})
	require.NoError(t, err)
	return openFile(t, path)
}

func TestAVectorBetweenProductsIsARowOrAColumn(t *testing.T) {
	dir, opts := t.TempDir(), mapmm.Options{}
	if c := clusterOf(t); c != nil {
		dir, opts.Executor = c.dir, c.client
	}
	// u is [0 2 1], as a sparse tensor of one dimension and as a dense one.
	path := filepath.Join(dir, "u.tns")
	require.NoError(t, os.WriteFile(path, []byte("2 2\n3 1\n"), 0o600))
	for _, u := range []mapmm.Operand{openFile(t, path), mapmm.From(mem.Vector([]float64{0, 2, 1}))} {
		require.True(t, u.Source().Info().Vector)
		for _, sparse := range []bool{false, true} {
			m := matrix[float64]{Dense: blocks.RowMajor(3, 3, []float64{1, 0, 2, 0, 3, 0, 4, 5, 0}), sparse: sparse}
			for text, want := range map[string][]float64{
				"(u @ M) @ M": {4, 33, 8}, "M @ (u @ M)": {4, 33, 71}, "(M @ u) @ M": {42, 68, 4}, "M @ (M @ u)": {22, 18, 38},
			} {
				got, _ := evaluate[float64](t, text, map[string]mapmm.Operand{"u": u, "M": mapmm.From(m.source(t))}, opts)
				assert.Equal(t, want, got.Data, text)
			}
		}
	}
}

func TestANameIsParsedOnce(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"x.csv": "1,2\n0,3\n", "x.ijv": "1 1 1\n1 2 2\n2 2 3\n"} {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		source := &countingScanner{Scanner: openFile(t, path).Source().(formats.Scanner)}
		operands := map[string]mapmm.Operand{"X": mapmm.From(source), "v": vectorOf(t, 2, 1.0)}
		for text, want := range map[string][]float64{
			"X.T @ (X @ v)": {2, 13}, "X @ (X.T @ v)": {6, 9}, "X @ (X @ (X @ v))": {26, 27}, "X @ X": {1, 8, 0, 9},
			"(X @ X.T) @ (X.T @ X)": {17, 88, 24, 129}, "(v.T @ X) @ X.T": {6, 9}, "X.T @ (X.T @ (X @ v))": {2, 43},
		} {
			source.scans.Store(0)
			got, _ := evaluate[float64](t, text, operands, mapmm.Options{})
			assert.Equal(t, want, got.Data, "%s of %s", text, name)
			assert.Equal(t, int64(1), source.scans.Load(), "%s of %s", text, name)
		}
	}
}
