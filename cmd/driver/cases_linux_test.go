package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// These are jobs that users of other tools have seen run out of memory, or change from run to run.

// roomy is a cap that hides nothing: a job that takes what it may is far above the peaks that are allowed here.
const roomy = 3840 * mib

func generateIn(t *testing.T, dir string, shapes map[string]string) {
	for file, shape := range shapes {
		newDriver(t, dir, "generate", shape, "--seed", fmt.Sprint(file[0]), "-o", file).succeeds()
	}
}

func TestAPermutationTimesItsTransposeIsTheIdentity(t *testing.T) {
	testenv.Long(t)
	const side = 1_000_000
	dir, order := t.TempDir(), rand.New(rand.NewPCG(1, 1)).Perm(side)
	writeCells(t, filepath.Join(dir, "P.mtx"), side, side, side, func(i int) (int64, int64, float64) { return int64(i), int64(order[i]), 1 })
	assert.Less(t, peakOf(t, dir, roomy, "multiply", "P.mtx", "P.mtx", "--transpose-b", "--threads", "2", "-o", "C.npz"), int64(256*side))
	assert.Less(t, sizeOf(t, dir, "C.npz"), int64(25*side))
	assert.Equal(t, "1000000 0\n", testenv.Python(t, `
import sys, scipy.sparse as sp
c = sp.load_npz(sys.argv[1])
print(c.nnz, (c != sp.eye_array(1_000_000)).nnz)`, filepath.Join(dir, "C.npz")))
}

func TestThePeakOfXtYDoesNotGrowWithTheRows(t *testing.T) {
	testenv.Long(t)
	dir := t.TempDir()
	var peaks []int64
	for _, rows := range []int{40_000, 160_000, 640_000} {
		generateIn(t, dir, map[string]string{"X.npy": fmt.Sprint(rows, "x64"), "Y.npy": fmt.Sprint(rows, "x16")})
		peaks = append(peaks, peakOf(t, dir, roomy, "multiply", "X.npy", "Y.npy", "--transpose-a", "--threads", "2", "-o", "C.npy"))
		newDriver(t, dir, "verify", "X.npy", "Y.npy", "C.npy", "--transpose-a").succeeds()
	}
	// The operands grow by 366 MiB.
	assert.Less(t, slices.Max(peaks), peaks[0]+8*mib)
}

func TestThePlanForetellsThePeakOfThreeLargeBlocks(t *testing.T) {
	testenv.Long(t)
	const side = 4096
	dir := t.TempDir()
	generateIn(t, dir, map[string]string{"A.npy": "4096x4096", "B.npy": "4096x4096"})
	job := []string{"A.npy", "B.npy", "--block-size", "4096", "--threads", "2", "-o", "C.npy"}
	peak := peakOf(t, dir, roomy, append([]string{"multiply"}, job...)...)
	planned := decoded[planJSON](t, dir, append([]string{"explain", "--memory", fmt.Sprint(roomy)}, job...)...).ProjectedMemory
	t.Logf("planned %d MiB", planned/mib)
	assert.Less(t, peak, planned)
	assert.Less(t, planned, min(2*peak, 3*side*side*8))
	checkSomeRows(t, dir, side, side, side)
}

func TestAThresholdNeedsMemoryOnlyForItsMatches(t *testing.T) {
	testenv.Long(t)
	// Of a row's 11 words, 9 are those of its group of 4, one is that of 500 rows, and one its own.
	const rows, group, words, common = 100_000, 4, 11, 200
	dir := t.TempDir()
	writeCells(t, filepath.Join(dir, "A.mtx"), rows, 4*rows+common, rows*words, func(e int) (i, j int64, _ float64) {
		switch i = int64(e / words); e % words {
		case 9:
			return i, 3*rows + i, 1
		case 10:
			return i, 4*rows + i%common, 1
		}
		return i, i/group*9 + int64(e%words), 1
	})
	want := []byte("row,column,\n")
	for i := range rows {
		for j := i / group * group; j < (i/group+1)*group; j++ {
			if j != i {
				want = fmt.Appendf(want, "%d,%d,\n", i, j)
			}
		}
	}
	for _, k := range [][]string{nil, {"--top-k", fmt.Sprint(rows)}} {
		args := []string{"multiply", "A.mtx?normalize=l2", "A.mtx?normalize=l2", "--transpose-b", "--threshold", "0.8", "--skip-diagonal", "--threads", "2", "-o", "C.csv"}
		// The product's 50 million entries would take 800 MB.
		assert.Less(t, peakOf(t, dir, roomy, append(args, k...)...), int64(200*mib))
		var got []byte
		for line := range strings.Lines(filesIn(t, dir)["C.csv"]) {
			cut := strings.LastIndexByte(line, ',') + 1
			if cosine, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64); len(got) > 0 {
				require.NoError(t, err)
				require.InDelta(t, 9.0/words, cosine, 1e-15)
			}
			got = append(append(got, line[:cut]...), '\n')
		}
		assert.Equal(t, digest(string(want)), digest(string(got)))
	}
}

func TestAThresholdSparesTheDenseProductAndCutsFullSums(t *testing.T) {
	testenv.Long(t)
	dir := t.TempDir()
	generateIn(t, dir, map[string]string{"A.npy": "20000x50"})
	// In blocks of 8, some sums pass the threshold and then fall back.
	done := decoded[productJSON](t, dir, "multiply", "A.npy", "A.npy", "--transpose-b", "--threshold", "8", "--block-size", "8", "--memory", "128MiB", "-o", "C.npz")
	assert.Zero(t, done.SpilledBytes)
	assert.Less(t, sizeOf(t, dir, "C.npz"), int64(3.2e9/1000))
	assert.Equal(t, "right\n", testenv.Python(t, `
import os, sys, numpy as np, scipy.sparse as sp
os.chdir(sys.argv[1])
a, c = np.load("A.npy"), sp.load_npz("C.npz")
for start in 0, 9900, 19_700:
    rows = a[start : start + 300]
    band = rows @ a.T
    assert ((rows[:, :40] @ a[:, :40].T >= 8) & (band < 8)).any()
    assert abs(c[start : start + 300].toarray() - band * (band >= 8)).max() < 1e-13
print("right")`, dir))
}

func TestAGramMatrixThatOneRowMakesDenseStaysUnderTheCap(t *testing.T) {
	testenv.Long(t)
	const users, items = 20_000, 4000
	dir := t.TempDir()
	// Each user has rated one item, and the last one has rated all.
	writeCells(t, filepath.Join(dir, "A.mtx"), users+1, items, users+items, func(e int) (int64, int64, float64) {
		return int64(min(e, users)), int64(e % items), 1
	})
	// The result has 16 million entries, where even rows would give 29,000.
	assert.Regexp(t, `about 1[2-6],\d{3},\d{3} entries`, decoded[planJSON](t, dir, "explain", "A.mtx", "A.mtx", "--transpose-a").Reasons[0].Choice)
	peakOf(t, dir, 128*mib, "multiply", "A.mtx", "A.mtx", "--transpose-a", "-o", "C.npz")
	assert.Greater(t, sizeOf(t, dir, "C.npz"), int64(128*mib))
	assert.Equal(t, "True\n", testenv.Python(t, `
import sys, numpy as np, scipy.sparse as sp
print((sp.load_npz(sys.argv[1]).toarray() == 1 + 5 * np.eye(4000)).all())`, filepath.Join(dir, "C.npz")))
}

func TestASumThatCancelsIsExactOnAnyThreadsAndWorkers(t *testing.T) {
	testenv.Long(t)
	const side, inner = 8, 400_000
	c := testenv.NewCluster(t, 3)
	terms := []float64{1e16, 1, -1e16}
	writeCells(t, filepath.Join(c.Dir, "A.mtx"), side, inner, 3*side, func(e int) (int64, int64, float64) {
		return int64(e / 3), int64(e%3*(inner-side)/2 + e/3), terms[(e+e/3)%3]
	})
	newDriver(t, c.Dir, "convert", "A.mtx", "-o", "A.npy").succeeds()
	require.NoError(t, os.WriteFile(filepath.Join(c.Dir, "B.csv"), []byte(strings.Repeat("1,1,1,1,1,1,1,1\n", inner)), 0o600))
	newDriver(t, c.Dir, "convert", "B.csv", "-o", "B.npy").succeeds()

	j := newJob(t, c.Dir, "multiply", "A.npy", "B.npy", "--threads", "1", "-o", "C.npy")
	j.args = slices.Delete(j.args, 3, 5)
	for _, threads := range []int{2, 7} {
		assert.Equal(t, threads, decoded[productJSON](t, c.Dir, append([]string{"--threads", fmt.Sprint(threads)}, j.args...)...).Threads)
		j.check(t)
	}
	for _, w := range j.on(t, c).Workers {
		assert.Positive(t, w.Tasks)
	}
	assert.Equal(t, slices.Repeat([]float64{1}, side*side), npyRows(t, filepath.Join(c.Dir, "C.npy"), side, 0, side))
}
