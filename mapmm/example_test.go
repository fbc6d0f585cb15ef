package mapmm_test

import (
	"context"
	"fmt"
	"log"

	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/formats/mem"
	"github.com/mapmm/mapmm/mapmm"
)

func ExampleMul() {
	a := mat.NewDense(2, 3, []float64{1, 2, 3, 4, 5, 6})
	gram, err := mapmm.Mul(context.Background(), a, a.T())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(mat.Formatted(gram))
	// Output:
	// ⎡14  32⎤
	// ⎣32  77⎦
}

func ExampleMultiply() {
	// The edges 0 → 1 and 1 → 2, as compressed sparse rows.
	edges, err := mem.CSR(3, 3, []int{0, 1, 2, 2}, []int{1, 2}, []float64{0.5, 4})
	if err != nil {
		log.Fatal(err)
	}
	graph := mapmm.From(edges)
	var twoSteps mem.SparseResult[float64]
	if _, err := mapmm.Multiply(context.Background(), graph, graph, &twoSteps, mapmm.Options{Memory: 256 << 20}); err != nil {
		log.Fatal(err)
	}
	for cell := range twoSteps.Entries.Cells() {
		fmt.Println(cell.Row, "→", cell.Col, cell.Val)
	}
	// Output: 0 → 2 2
}
