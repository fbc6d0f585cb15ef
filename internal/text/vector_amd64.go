package text

import (
	"os"

	"golang.org/x/sys/cpu"
)

// vectorized says that the routines below are in use.
var vectorized = mayVectorize()

func mayVectorize() bool {
	return cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT && os.Getenv("MAPMM_KERNEL") != "portable"
}

//go:noescape
func findStarts(text *byte, size int, separator byte, starts *int, most int) (count int)

//go:noescape
func addIndices(text *byte, at, rows, cols *int, n int, axis *vectorAxis) (good int)

//go:noescape
func measureDecimals(text *byte, s *stretch, n int, point byte)

//go:noescape
func cutDecimals(text *byte, s *stretch, n int, tables *vectorTables)

//go:noescape
func roundDecimals(s *stretch, n int, tables *vectorTables)
