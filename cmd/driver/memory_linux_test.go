package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

const mib = 1 << 20

// peakOf runs the driver under a cap, and returns its peak resident bytes.
func peakOf(t *testing.T, dir string, limit int64, args ...string) (peak int64) {
	t.Helper()
	args = append([]string{driverBinary(t), "--memory", fmt.Sprint(limit), "--scratch", "."}, args...)
	p := newProcess(t, dir, testenv.Program(t, "bench/stopwatch"), args...)
	p.succeeds()
	var seconds float64
	_, err := fmt.Sscan(p.stdout.String(), &seconds, &peak)
	require.NoError(t, err)
	t.Logf("%.2f s, peak %d MiB of %d", seconds, peak/mib, limit/mib)
	assert.Less(t, peak, limit)
	return peak
}

// npyRows reads rows of a float64 .npy file in C order, with none of the product's code.
func npyRows(t *testing.T, path string, cols, first, count int) []float64 {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	var headerLength uint16
	require.NoError(t, binary.Read(io.NewSectionReader(file, 8, 2), binary.LittleEndian, &headerLength))
	cells := make([]float64, count*cols)
	start := 10 + int64(headerLength) + 8*int64(first)*int64(cols)
	require.NoError(t, binary.Read(io.NewSectionReader(file, start, math.MaxInt32), binary.LittleEndian, cells))
	return cells
}

// checkSomeRows holds the first, the last and some other rows of C.npy to a plain loop over A.npy and B.npy.
func checkSomeRows(t *testing.T, dir string, m, k, n int) {
	b := npyRows(t, filepath.Join(dir, "B.npy"), n, 0, k)
	for _, i := range []int{0, m / 7, m / 2, m - m/5, m - 1} {
		want := make([]float64, n)
		for at, a := range npyRows(t, filepath.Join(dir, "A.npy"), k, i, 1) {
			for j := range want {
				want[j] += a * b[at*n+j]
			}
		}
		require.InDeltaSlice(t, want, npyRows(t, filepath.Join(dir, "C.npy"), n, i, 1), float64(k)*0x1p-50)
	}
}

func TestDenseJobsStayUnderTheCap(t *testing.T) {
	testenv.Long(t)
	tall := 150_000
	if testenv.Full() {
		tall = 1_000_000
	}
	for name, c := range map[string]struct {
		m, k, n int
		limit   int64
	}{
		"tall, 4 GB at full size": {tall, 500, 64, 256 * mib},
		"nothing fits":            {4200, 4200, 4200, 128 * mib},
		"long inner":              {8, 3_000_000, 8, 128 * mib},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			newDriver(t, dir, "generate", fmt.Sprint(c.m, "x", c.k), "-o", "A.npy").succeeds()
			newDriver(t, dir, "generate", fmt.Sprint(c.k, "x", c.n), "--seed", "1", "-o", "B.npy").succeeds()
			peak := peakOf(t, dir, c.limit, "multiply", "A.npy", "B.npy", "-o", "C.npy")
			plan := decoded[planJSON](t, dir, "explain", "A.npy", "B.npy", "--memory", fmt.Sprint(c.limit))
			assert.Less(t, peak, plan.ProjectedMemory)
			checkSomeRows(t, dir, c.m, c.k, c.n)
		})
	}
}

func TestOnePassOverWideRowsStaysUnderTheCap(t *testing.T) {
	testenv.Long(t)
	dir := t.TempDir()
	newDriver(t, dir, "generate", "2048x12000", "-o", "X.npy").succeeds()
	newDriver(t, dir, "generate", "12000", "-o", "v.npy").succeeds()
	args := []string{"X.T @ X @ v", "X=X.npy", "v=v.npy", "--threads", "2", "-o", "g.npy"}
	peak := peakOf(t, dir, 128*mib, append([]string{"eval"}, args...)...)
	plans := decoded[struct{ Products []planJSON }](t, dir, append([]string{"explain", "--memory", "128MiB"}, args...)...).Products
	require.True(t, plans[0].OnePass)
	assert.Less(t, peak, plans[0].ProjectedMemory)
}

func TestShuffledCellsOfFiveTimesTheCap(t *testing.T) {
	testenv.Long(t)
	const rows, cols, entries, limit = 500_000, 200_000, 22_000_000, 128 * mib
	dir, rng := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	newDriver(t, dir, "generate", fmt.Sprint(cols, "x1"), "-o", "B.npy").succeeds()
	b, want := npyRows(t, filepath.Join(dir, "B.npy"), 1, 0, cols), make([]float64, rows)
	writeCells(t, filepath.Join(dir, "A.mtx"), rows, cols, entries, func(int) (i, j int64, v float64) {
		i, j, v = rng.Int64N(rows), rng.Int64N(cols), rng.Float64()
		want[i] += v * b[j]
		return i, j, v
	})
	info, err := os.Stat(filepath.Join(dir, "A.mtx"))
	require.NoError(t, err)
	require.Greater(t, info.Size(), int64(5*limit))
	peakOf(t, dir, limit, "multiply", "A.mtx", "B.npy", "-o", "C.npy")
	require.InDeltaSlice(t, want, npyRows(t, filepath.Join(dir, "C.npy"), 1, 0, rows), 1e-13)
}

func TestHugeSparseShapeCostsOnlyItsEntries(t *testing.T) {
	// A cycle through scattered nodes: its square leads from each to the next but one.
	const side, entries = 1_000_000_000, 100_000
	node := func(e int) int64 { return int64(e%entries) * 982_451_653 % side }
	dir := t.TempDir()
	for name, hop := range map[string]int{"A.mtx": 1, "want.mtx": 2} {
		writeCells(t, filepath.Join(dir, name), side, side, entries, func(e int) (int64, int64, float64) {
			return node(e), node(e + hop), math.Pow(3, float64(hop))
		})
	}
	peakOf(t, dir, 128*mib, "multiply", "A.mtx", "A.mtx", "-o", "C.mtx")
	newDriver(t, dir, "convert", "want.mtx", "-o", "want.mtx").succeeds()
	files := filesIn(t, dir)
	assert.Equal(t, digest(files["want.mtx"]), digest(files["C.mtx"]))
}

func TestASparseBLargerThanTheCap(t *testing.T) {
	testenv.Long(t)
	dir := t.TempDir()
	newDriver(t, dir, "generate", "40000x1000000", "--density", "1e-5", "-o", "A.npz").succeeds()
	newDriver(t, dir, "generate", "1000000x1000000", "--density", "1.2e-5", "--seed", "1", "-o", "B.npz").succeeds()
	peakOf(t, dir, 128*mib, "multiply", "A.npz", "B.npz", "-o", "C.npz")
	newDriver(t, dir, "multiply", "A.npz", "B.npz", "-o", "want.npz").succeeds()
	files := filesIn(t, dir)
	assert.Equal(t, digest(files["want.npz"]), digest(files["C.npz"]))
}
