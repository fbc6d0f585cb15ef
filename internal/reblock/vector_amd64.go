package reblock

import (
	"os"

	"golang.org/x/sys/cpu"
)

// vectorized says that the routines below are in use.
var vectorized = mayVectorize()

func mayVectorize() bool {
	return cpu.X86.HasAVX2 && os.Getenv("MAPMM_KERNEL") != "portable"
}

//go:noescape
func vectorBounds(records *narrow, n int, least, greatest *narrow)

//go:noescape
func vectorRise(records *narrow, n int, slack, zero int64) (risen int)

//go:noescape
func vectorHalves(halves *uint32, records *narrow, n int, terms *prefixTerms)
