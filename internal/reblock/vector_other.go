//go:build !amd64

package reblock

// With no vector routines, none of these is called.
var vectorized = false

func vectorBounds(_ *narrow, _ int, _, _ *narrow)      {}
func vectorRise(*narrow, int, int64, int64) int        { return 0 }
func vectorHalves(*uint32, *narrow, int, *prefixTerms) {}
