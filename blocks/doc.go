// Package blocks owns the in-memory pieces of a matrix: dense and sparse
// blocks, the grid that they lie on, and their products.
//
// The products fix the order of every addition, so a cell's bits depend on the
// operands and the block size, never on how the work was cut up. The order is
// described in docs/numerics.md.
package blocks
