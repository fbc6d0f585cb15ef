package text

import "golang.org/x/sys/cpu"

// vectorized says that the routines below can run.
var vectorized = cpu.X86.HasAVX2 && cpu.X86.HasFMA && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT

//go:noescape
func findStarts(text *byte, size int, separator byte, starts *int, most int) (count int)

//go:noescape
func addIndices(text *byte, at, rows, cols *int, n int, axis *vectorAxis) (good int)

//go:noescape
func cutDecimals(text *byte, at *int, n int, point byte, tables *vectorTables, parts *decimalParts, signs *float64)

//go:noescape
func roundDecimals(parts *decimalParts, n int, values *float64)
