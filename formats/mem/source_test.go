package mem_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

const unknown = formats.Unknown

// read returns all cells of a source.
func read(t testing.TB, source formats.Source) (blocks.Dense[float64], error) {
	var result mem.DenseResult[float64]
	_, err := mapmm.Convert(t.Context(), mapmm.From(source), &result, mapmm.Options{Type: blocks.Float64})
	return result.Cells, err
}

func product(t testing.TB, a, b mapmm.Operand) *mat.Dense {
	var result mem.DenseResult[float64]
	must(mapmm.Multiply(t.Context(), a, b, &result, mapmm.Options{Type: blocks.Float64, BlockSize: 16}))
	return result.Cells.Gonum()
}

// wholeNumbers has products that are exact, an empty last row, and a last column that is not.
func wholeNumbers(rng *rand.Rand, rows, cols int) *mat.Dense {
	m := mat.NewDense(rows, cols, nil)
	m.Apply(func(i, _ int, _ float64) float64 {
		if i == rows-1 || rng.IntN(3) > 0 {
			return 0
		}
		return float64(rng.IntN(19) - 9)
	}, m)
	m.Set(0, cols-1, 1)
	return m
}

// compress lists each line's entries backwards, each split into two.
func compress[I mem.Index, T blocks.Float](m mat.Matrix) (pointers, lines, indices []I, values []T) {
	rows, cols := m.Dims()
	pointers = []I{0}
	for i := range rows {
		for j := cols - 1; j >= 0; j-- {
			if v := T(m.At(i, j)); v != 0 {
				lines, indices, values = append(lines, I(i), I(i)), append(indices, I(j), I(j)), append(values, v-1, 1)
			}
		}
		pointers = append(pointers, I(len(values)))
	}
	return pointers, lines, indices, values
}

func converted[T mem.Numeric](values []float64) (out []T) {
	for _, v := range values {
		out = append(out, T(v))
	}
	return out
}

// everyAdapter returns m in each form.
func everyAdapter[I mem.Index, T blocks.Float](m *mat.Dense) map[string]formats.Source {
	r, c := m.Dims()
	rows, cols := int64(r), int64(c)
	var lines [][]T
	for i := range r {
		lines = append(lines, converted[T](m.RawRowView(i)))
	}
	var columns []mem.Column
	for j := range c {
		v := mat.Col(nil, j, m)
		columns = append(columns, []mem.Column{
			mem.Numbers(converted[T](v)), mem.Numbers(converted[int8](v)), mem.Numbers(converted[int16](v)),
			mem.Numbers(converted[int32](v)), mem.NumbersWithMissing(converted[int64](v), 99),
		}[j%5])
	}
	rowEnds, is, js, byRow := compress[I, T](m)
	colEnds, _, rowIndices, byCol := compress[I, T](m.T())
	wide := mat.NewDense(r+2, c+3, nil).Slice(1, r+1, 2, c+2).(*mat.Dense)
	wide.Copy(m)
	return map[string]formats.Source{
		"flat":         must(mem.Flat(rows, unknown, converted[T](m.RawMatrix().Data))),
		"column-major": must(mem.Dense(blocks.ColMajor(r, c, converted[T](mat.DenseCopyOf(m.T()).RawMatrix().Data)))),
		"rows":         must(mem.Rows(lines)),
		"columns":      must(mem.Columns(columns...)),
		"gonum view":   must(mem.Gonum(wide)),
		"CSR":          must(mem.CSR(unknown, unknown, rowEnds, js, byRow)),
		"CSC":          must(mem.CSC(rows, unknown, colEnds, rowIndices, byCol)),
		"COO":          must(mem.COO(rows, cols, is, js, byRow)),
	}
}

func TestEveryAdapterOnEitherSideEqualsGonum(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, shape := range [][2]int{{2, 1}, {2, 9}, {70, 41}, {300, 60}} {
		m := wholeNumbers(rng, shape[0], shape[1])
		var inner, outer mat.Dense
		inner.Mul(m.T(), m)
		outer.Mul(m, m.T())
		plain := mapmm.From(must(mem.Gonum(m)))
		for _, sources := range []map[string]formats.Source{everyAdapter[int32, float32](m), everyAdapter[int64, float64](m), everyAdapter[int, float64](m)} {
			for form, source := range sources {
				a := mapmm.From(source)
				assert.True(t, mat.Equal(m, must(read(t, source)).Gonum()), "%s %v", form, shape)
				assert.True(t, mat.Equal(&inner, product(t, a.T(), a)), "%s %v", form, shape)
				assert.True(t, mat.Equal(&inner, product(t, plain.T(), a)), "%s %v", form, shape)
				assert.True(t, mat.Equal(&outer, product(t, a, plain.T())), "%s %v", form, shape)
			}
		}
	}
}

func TestOnlyAnInferredDimensionWidens(t *testing.T) {
	ramp := mapmm.From(mem.Vector([]float64{1, 10, 100}))
	sparseRamp := mapmm.From(must(mem.COO(3, 1, []int{0, 1, 2}, []int{0, 0, 0}, []float64{1, 10, 100})))
	for form, a := range map[string]mapmm.Operand{
		"CSR": mapmm.From(must(mem.CSR(1, unknown, []int{0, 1}, []int{1}, []float64{2}))),
		"CSC": mapmm.From(must(mem.CSC(unknown, 1, []int{0, 1}, []int{1}, []float64{2}))).T(),
		"COO": mapmm.From(must(mem.COO(unknown, unknown, []int{0}, []int{1}, []float64{2}))),
	} {
		for _, b := range []mapmm.Operand{ramp, sparseRamp} {
			assert.Equal(t, 20.0, product(t, a, b).At(0, 0), form)
			assert.Equal(t, 20.0, product(t, b.T(), a.T()).At(0, 0), form)
		}
	}
	_, err := mapmm.Explain(t.Context(), mapmm.From(must(mem.CSR(1, 2, []int{0, 1}, []int{1}, []float64{2}))), ramp, mapmm.Options{})
	assert.ErrorContains(t, err, "the inner dimensions are 2 and 3")
}

func TestSlicesAreNotCopied(t *testing.T) {
	values, indices := []float64{0, 0}, []int{0, 1}
	sources := []formats.Source{
		must(mem.Flat(1, 2, values)), must(mem.Rows([][]float64{values})), mem.Vector(values), must(mem.Columns(mem.Numbers(values))),
		must(mem.Gonum(mat.NewDense(2, 1, values).T())), must(mem.Gonum(mat.NewVecDense(2, values))),
		must(mem.CSR(1, 2, []int{0, 2}, indices, values)), must(mem.CSC(2, 1, []int{0, 2}, indices, values)), must(mem.COO(1, 2, []int{0, 0}, indices, values)),
	}
	values[1] = 7
	for _, source := range sources {
		assert.Equal(t, []float64{0, 7}, must(read(t, source)).Data)
	}
}

func TestColumns(t *testing.T) {
	source := must(mem.Columns(
		mem.NumbersWithMissing([]int64{math.MaxInt64, math.MaxInt64 - 1}, math.MaxInt64), mem.Numbers([]int8{-128, 127}),
		mem.NumbersWithMissing([]float32{0.5, -999}, -999), mem.Bools([]bool{true, false}), mem.Numbers([]uint64{math.MaxUint64, 0}),
	))
	assert.Equal(t, fmt.Sprint([]float64{math.NaN(), -128, 0.5, 1, 1 << 64, 1 << 63, 127, math.NaN(), 0, 0}), fmt.Sprint(must(read(t, source)).Data))
	assert.Equal(t, blocks.Float64, source.Info().Type)
	assert.Equal(t, blocks.Float32, must(mem.Columns(mem.NumbersWithMissing([]float32{1}, 0))).Info().Type)
	values, _ := source.(formats.DenseSource).Dense()
	assert.ErrorContains(t, values.ReadFloat32(9, make([]float32, 2)), "outside an array of 10")
}

func TestGonumTypes(t *testing.T) {
	data := []float64{1, 2, 3, 4, 5, 6, 7, 8, 9}
	for _, c := range []struct {
		m      mat.Matrix
		sparse bool
	}{
		{mat.NewSymDense(3, data), false}, {mat.NewTriDense(3, mat.Upper, data).T(), false}, {mat.NewDense(3, 3, data).ColView(1), false},
		{mat.NewDiagDense(9, data), true}, {mat.NewBandDense(3, 4, 1, 1, data).T(), true}, {mat.NewSymBandDense(3, 2, data), true},
		{mat.NewTridiag(3, data[:2], data[2:5], data[5:7]), true}, {mat.NewTriBandDense(3, 2, mat.Lower, data).TTri(), true},
	} {
		source := must(mem.Gonum(c.m))
		assert.True(t, mat.Equal(c.m, must(read(t, source)).Gonum()), "%T", c.m)
		assert.Equal(t, c.sparse, source.Info().Sparse, "%T", c.m)
	}
}

type vast struct{ mat.Matrix }

func (vast) Dims() (rows, cols int) { return 1 << 30, 1 << 30 }

func TestMalformedInputsAreErrors(t *testing.T) {
	fails := func(want string) func(formats.Source, error) {
		return func(source formats.Source, err error) {
			t.Helper()
			if err == nil {
				_, err = mapmm.Inspect(t.Context(), mapmm.From(source), mapmm.Options{})
				_, turned := mapmm.Inspect(t.Context(), mapmm.From(source).T(), mapmm.Options{})
				require.ErrorContains(t, turned, want)
			}
			assert.ErrorContains(t, err, want)
		}
	}
	one, two := []float64{1}, []float64{1, 2}
	fails("needs 4 values and has 2")(mem.Dense(blocks.RowMajor(2, 2, two)))
	fails("strides of 2 and 2")(mem.Dense(blocks.Dense[float64]{Data: two, Rows: 2, Cols: 2, RowStride: 2, ColStride: 2}))
	fails("2 values do not make a -1 × 3 matrix")(mem.Flat(unknown, 3, two))
	fails("do not make")(mem.Flat(unknown, unknown, one))
	fails("do not make")(mem.Flat(1<<62, 4, []float64{}))
	fails("is not a shape")(mem.Flat(-2, -1, two))
	fails("row 1 has 2 values and row 0 has 1")(mem.Rows([][]float64{one, two}))
	fails("column 1 has 2 values and column 0 has 1")(mem.Columns(mem.Numbers(one), mem.Numbers(two)))
	fails("column 0 was not made by")(mem.Columns(mem.Column{}))
	fails("is nil")(mem.Gonum(nil))
	fails("is nil")(mem.Gonum(mat.Transpose{Matrix: (*mat.Dense)(nil)}))
	fails("does not fit in memory")(mem.Gonum(vast{}))
	fails("0 pointers")(mem.CSR(unknown, 1, []int{}, nil, one[:0]))
	fails("2 pointers, 1 indices and 1 values do not make a 2 × 2 CSR")(mem.CSR(2, 2, []int{0, 1}, []int{0}, one))
	fails("do not make a 2 × 1 CSC")(mem.CSC(2, 1, []int{0, 1}, []int{0}, two))
	fails("end at 1, but it has 2 values")(mem.CSR(1, 2, []int{0, 1}, []int{0, 1}, two))
	fails("start at 1")(mem.CSR(1, 2, []int{1, 1}, []int{0}, one))
	fails("must ascend")(mem.CSC(2, 2, []int{0, 3, 2}, []int{0, 1}, two))
	fails("column index 2")(mem.CSR(1, 2, []int{0, 1}, []int{2}, one))
	fails("row index -1")(mem.CSC(unknown, 1, []int{0, 2}, []int{-1, 0}, two))
	fails("no place for the index -1")(mem.CSC(unknown, 1, []int{0, 1}, []int{-1}, one))
	fails("no place for the index 0")(mem.CSR(1, 0, []int{0, 1}, []int{0}, one))
	fails("column index 9223372036854775807")(mem.CSR(1, unknown, []int64{0, 1}, []int64{math.MaxInt64}, one))
	fails("is not a shape")(mem.CSR(1, math.MaxInt64, []int{0, 1}, []int{0}, one))
	fails("do not make a COO")(mem.COO(1, 1, []int{0}, []int{0, 0}, two))
	fails("entry 1 is at (0, 2), outside 1 × 2")(mem.COO(1, 2, []int{0, 0}, []int{0, 2}, two))
	fails("entry 0 is at (-1, 0)")(mem.COO(unknown, unknown, []int{-1}, []int{0}, one))
}

func TestEmptyShapes(t *testing.T) {
	for want, source := range map[[2]int]formats.Source{
		{0, 0}: must(mem.Rows[float64](nil)), {2, 0}: must(mem.Rows([][]float64{{}, {}})), {0, 1}: must(mem.Columns(mem.Bools(nil))),
		{0, 3}: must(mem.Flat[float32](unknown, 3, nil)), {1, 0}: must(mem.CSR[int, float64](unknown, unknown, []int{0, 0}, nil, nil)),
		{0, 2}: must(mem.COO[int, float64](unknown, 2, nil, nil, nil)),
	} {
		cells := must(read(t, source))
		assert.Equal(t, want, [2]int{cells.Rows, cells.Cols})
	}
}

// FuzzIndices requires an error or the right sum, whatever the index arrays hold.
func FuzzIndices(f *testing.F) {
	f.Add([]byte{0, 1, 3}, []byte{2, 1, 1}, int8(-1), int8(3))
	f.Add([]byte{0, 2, 1}, []byte{255, 1, 1}, int8(3), int8(-1))
	f.Fuzz(func(t *testing.T, first, second []byte, rows, cols int8) {
		var a, b []int32
		var ones []float64
		for _, v := range first {
			a = append(a, int32(int8(v)))
		}
		for _, v := range second {
			b, ones = append(b, int32(int8(v))), append(ones, 1)
		}
		for _, adapter := range []func(int64, int64, []int32, []int32, []float64) (formats.Source, error){
			mem.CSR[int32, float64], mem.CSC[int32, float64], mem.COO[int32, float64],
		} {
			source, err := adapter(int64(rows), int64(cols), a, b, ones)
			if err != nil {
				continue
			}
			if found, err := mapmm.Inspect(t.Context(), mapmm.From(source), mapmm.Options{}); err == nil {
				require.Equal(t, float64(len(ones)), found.Sum)
			}
		}
	})
}
