package mem_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/blocks"
	"github.com/mapmm/mapmm/formats"
	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

// score prints the product of a source and some weights.
func score(source formats.Source, weights ...float64) {
	var scores mem.DenseResult[float64]
	if _, err := mapmm.Multiply(context.Background(), mapmm.From(source), mapmm.From(mem.Vector(weights)), &scores, mapmm.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(scores.Cells.Data)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

func ExampleDense() {
	score(must(mem.Dense(blocks.ColMajor(2, 2, []float64{1, 2, 3, 4}))), 10, 1)
	// Output: [13 24]
}

func ExampleFlat() {
	score(must(mem.Flat(formats.Unknown, 2, []float32{1, 2, 3, 4, 5, 6})), 10, 1)
	// Output: [12 34 56]
}

func ExampleRows() {
	score(must(mem.Rows([][]float64{{1, 2}, {3, 4}})), 10, 1)
	// Output: [12 34]
}

func ExampleVector() {
	score(mem.Vector([]float64{1, 2}), 10, 1)
	// Output: [12]
}

func ExampleGonum() {
	score(must(mem.Gonum(mat.NewDense(2, 2, []float64{1, 2, 3, 4}).T())), 10, 1)
	// Output: [13 24]
}

func ExampleCSR() {
	// The last row is empty. The columns are inferred, so they widen to the three weights.
	score(must(mem.CSR(formats.Unknown, formats.Unknown, []int32{0, 2, 3, 3}, []int32{0, 1, 1}, []float32{1, 2, 3})), 10, 1, 100)
	// Output: [12 3 0]
}

func ExampleCSC() {
	score(must(mem.CSC(3, 2, []int{0, 1, 3}, []int{0, 0, 1}, []float64{1, 2, 3})), 10, 1)
	// Output: [12 3 0]
}

func ExampleCOO() {
	// The two entries at (1, 1) are summed.
	score(must(mem.COO(2, 2, []int{1, 0, 1}, []int{1, 0, 1}, []float64{1, 2, 3})), 10, 1)
	// Output: [20 4]
}

func ExampleColumns() {
	score(must(mem.Columns(
		mem.NumbersWithMissing([]int8{3, -1, 5}, -1),
		mem.Bools([]bool{true, true, false}),
		mem.Numbers([]float32{0.5, 0.5, 0.25}),
	)), 10, 1, 1)
	// Output: [31.5 NaN 50.25]
}

func ExampleDataset() {
	train := mem.Dataset{Values: must(mem.Rows([][]float64{{1, 2}, {3, 4}})), Labels: []float64{1, -1}}
	if err := train.Check(); err != nil {
		log.Fatal(err)
	}
	var xty mem.DenseResult[float64]
	must(mapmm.Multiply(context.Background(), mapmm.From(train.Values).T(), mapmm.From(mem.Vector(train.Labels)), &xty, mapmm.Options{}))
	fmt.Println(xty.Cells.Data)
	// Output: [-2 -2]
}

func ExampleBatches() {
	all := must(mem.Batches(context.Background(), func(yield func(mem.Dataset, error) bool) {
		row := make([]float64, 2)
		for i := range 3 {
			row[0], row[1] = float64(i), 1
			values, err := mem.Flat(1, 2, row)
			if !yield(mem.Dataset{Values: values, QueryIDs: []int64{int64(i / 2)}}, err) {
				return
			}
		}
	}, ""))
	defer all.Values.Close() //nolint:errcheck // It only frees scratch.
	score(all.Values, 10, 1)
	fmt.Println(all.QueryIDs)
	// Output:
	// [1 11 21]
	// [0 0 1]
}

func ExampleSparseResult() {
	a := mapmm.From(must(mem.COO(1<<40, 2, []int64{1 << 39}, []int64{1}, []float64{3})))
	var gram mem.SparseResult[float64]
	must(mapmm.Multiply(context.Background(), a, a.T(), &gram, mapmm.Options{}))
	for cell := range gram.Entries.Cells() {
		fmt.Println(cell)
	}
	// Output: {549755813888 549755813888 9}
}
