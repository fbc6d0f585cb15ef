// Package freivalds owns the check of a product C = A × B that does not compute it.
//
// For a few random vectors x, each row of C x must equal that of A (B x), but for rounding.
// The same pass sums the magnitudes that bound the rounding. A vector's elements are hashes
// of their indices, so only B x has to be kept, and only for rows that have entries. If that
// does not fit in memory, it is made again for each batch of C's rows, a window at a time.
//
// The package shares the readers with the engine, and none of its arithmetic.
package freivalds
