package main

import "github.com/mapmm/mapmm/blocks"

// The ways in which an operand's file may differ from rows that are multiplied as they lie.
const (
	// byColumns is Fortran order, or CSC.
	byColumns = "by columns"
	// transposed is a file of the transpose, which the product is told to turn.
	transposed = "transposed"
)

func sparse(entries int64) operand { return operand{Format: "npz", Entries: entries} }

// sweep returns shapes, densities and layouts far from those of the main table,
// where a cliff would show. Each is a few hundred megabytes.
func sweep(scale float64) (list []workload) {
	stored := func(o operand, how string) operand {
		o.Stored = how
		return o
	}
	skewed := operand{Format: "npz", Entries: 1.5e6, Skewed: true}
	fortran, turned := stored(npy, byColumns), stored(npy, transposed)
	rows, inner, cols, all := growth{rows: 1}, growth{inner: 1}, growth{cols: 1}, growth{0.5, 0.5, 0.5}
	graph := growth{1, 1, 1}
	f32, f64 := blocks.Float32, blocks.Float64
	for _, w := range []workload{
		{"scale", 3e7, 1, 1, f64, npy, npy, use{}, rows},
		{"points", 1e7, 3, 3, f64, npy, npy, use{}, rows},
		{"points32", 1e7, 4, 4, f32, npy, npy, use{}, rows},
		{"dot", 1, 3e7, 1, f64, npy, npy, use{}, inner},
		{"long-rows", 5000, 10_000, 8, f64, npy, npy, use{}, rows},
		{"few-rows", 20, 2e6, 20, f64, npy, npy, use{}, inner},
		{"vecmat", 1, 2000, 30_000, f64, npy, npy, use{}, cols},
		{"short-wide", 16, 16, 2e6, f64, npy, npy, use{}, cols},
		{"rank-one", 7000, 1, 7000, f64, npy, npy, use{}, growth{rows: 0.5, cols: 0.5}},
		{"square32", 4000, 4000, 4000, f32, npy, npy, use{}, all},
		{"fortran", 200_000, 300, 32, f64, fortran, fortran, use{}, rows},
		{"fortran-matvec", 100_000, 600, 1, f64, fortran, npy, use{}, rows},
		{"at-b", 300, 100_000, 300, f64, turned, npy, use{}, inner},
		{"at-v", 500, 120_000, 1, f64, turned, npy, use{}, inner},
		{"a-bt32", 1000, 384, 100_000, f32, npy, turned, use{}, cols},
		{"at-bt", 2500, 2500, 2500, f64, turned, turned, use{}, all},
		{"spmv", 2e6, 2e6, 1, f64, sparse(2e7), npy, use{}, growth{rows: 1, inner: 1}},
		{"spmv-transposed", 1e6, 2e6, 1, f64, stored(sparse(2e7), transposed), npy, use{}, growth{rows: 1, inner: 1}},
		{"spmm-csc", 300_000, 2000, 64, f64, stored(sparse(8e6), byColumns), npy, use{}, rows},
		{"spmm-half-full", 3000, 3000, 256, f64, sparse(4e6), npy, use{}, rows},
		{"spmm32", 300_000, 20_000, 128, f32, sparse(8e6), npy, use{}, rows},
		{"lookup", 20_000, 1e6, 64, f64, sparse(20_000), npy, use{}, growth{rows: 1, inner: 1}},
		{"dense-sparse", 20_000, 2000, 1000, f64, npy, sparse(20_000), use{}, rows},
		{"rows-sparse", 16, 200_000, 200_000, f64, npy, sparse(1e7), use{}, growth{inner: 1, cols: 1}},
		{"hypersparse", 1e7, 1e7, 1e7, f64, sparse(1e7), sparse(1e7), use{}, graph},
		{"power-law", 150_000, 150_000, 150_000, f64, skewed, skewed, use{}, graph},
		{"sparse-gram", 2000, 1e6, 2000, f64, stored(sparse(5e6), transposed), sparse(5e6), use{}, inner},
		{"sparse-half-full", 1000, 1000, 1000, f64, sparse(5e5), sparse(5e5), use{}, rows},
	} {
		list = append(list, w.scaled(scale))
	}
	return list
}

// largeSparseB returns sparse products whose B is about twice the least cap.
func largeSparseB(scale float64) (list []workload) {
	for _, w := range []workload{
		{"large-b-long-rows", 60_000, 200_000, 250_000, blocks.Float64, sparse(6e5), sparse(2e7), use{}, growth{1, 1, 1}},
		{"large-b-short-rows", 300_000, 2e6, 2e6, blocks.Float64, sparse(3e6), sparse(2e7), use{}, growth{1, 1, 1}},
	} {
		list = append(list, w.scaled(scale))
	}
	return list
}
