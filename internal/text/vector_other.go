//go:build !amd64

package text

// With no vector routines, cursors read all text, and none of these is called.
var vectorized = false

func findStarts(*byte, int, byte, *int, int) int                 { return 0 }
func addIndices(_ *byte, _, _, _ *int, _ int, _ *vectorAxis) int { return 0 }
func measureDecimals(*byte, *stretch, int, byte)                 {}
func cutDecimals(*byte, *stretch, int, *vectorTables)            {}
func roundDecimals(*stretch, int, *vectorTables)                 {}
