package main

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapmm/mapmm/internal/testenv"
)

func TestVerifyStaysUnderTheCap(t *testing.T) {
	testenv.Long(t)
	for name, c := range map[string]struct{ a, b, density, extension string }{
		"tall":        {"6000000x2", "2x2", "1", ".npy"},
		"long inner":  {"2x6000000", "6000000", "1", ".npy"},
		"wide":        {"2x2", "2x6000000", "1", ".npy"},
		"huge sparse": {"1000000000x1000000000", "1000000000x1000000000", "1.5e-12", ".npz"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, a, b, result := t.TempDir(), "A"+c.extension, "B"+c.extension, "C"+c.extension
			newDriver(t, dir, "generate", c.a, "--density", c.density, "-o", a).succeeds()
			newDriver(t, dir, "generate", c.b, "--density", c.density, "--seed", "1", "-o", b).succeeds()
			newDriver(t, dir, "multiply", a, b, "-o", result).succeeds()
			peakOf(t, dir, 128*mib, "verify", a, b, result)
			newDriver(t, dir, "verify", a+"?normalize=l1", b, result, "--memory", "128MiB").fails(1, `row \d+ of .*`)
		})
	}
}

func TestNormalizeStaysUnderTheCap(t *testing.T) {
	testenv.Long(t)
	dir := t.TempDir()
	// A table of the rows' lengths would fill the cap.
	newDriver(t, dir, "generate", "1000000000x1000000000", "--density", "8e-12", "-o", "A.npz").succeeds()
	newDriver(t, dir, "generate", "1000000000x3", "--density", "1e-6", "-o", "B.npz").succeeds()
	peakOf(t, dir, 128*mib, "multiply", "A.npz?normalize=l2", "B.npz", "--transpose-a", "-o", "C.npz")

	const rows = 6_000_000
	newDriver(t, dir, "generate", fmt.Sprint(rows, "x16"), "--dtype", "float32", "-o", "A.npy").succeeds()
	peakOf(t, dir, 128*mib, "multiply", "A.npy?normalize=l2", "A.npy?normalize=l2", "--transpose-a", "--dtype", "float64", "-o", "C.npy")
	var trace float64
	for i := range 16 {
		trace += npyRows(t, filepath.Join(dir, "C.npy"), 16, i, 1)[i]
	}
	assert.InDelta(t, rows, trace, 1e-6)
}
