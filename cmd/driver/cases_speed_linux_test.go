package main

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mat"

	"github.com/mapmm/mapmm/formats/all"
	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

// These are jobs that users of other tools have found slow. No test takes a time, so they check what lies behind it.

func TestNoBlockSizeMakesAJobSpillOrIdle(t *testing.T) {
	testenv.Long(t)
	for name, c := range map[string]struct{ m, k, n int }{"tall": {100_000, 200, 20}, "wide": {20, 200, 100_000}, "square": {1500, 1500, 1500}} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			generateIn(t, dir, map[string]string{"A.npy": fmt.Sprint(c.m, "x", c.k), "B.npy": fmt.Sprint(c.k, "x", c.n)})
			for _, blockSize := range []string{"64", "16384", fmt.Sprint(mapmm.DefaultBlockSize)} {
				done := decoded[productJSON](t, dir, "multiply", "A.npy", "B.npy", "--block-size", blockSize, "--threads", "2", "--memory", "128MiB", "-o", "C.npy")
				assert.Zero(t, done.SpilledBytes, blockSize)
				assert.Equal(t, 2, done.Threads, blockSize)
			}
			checkSomeRows(t, dir, c.m, c.k, c.n)
		})
	}
}

func TestProgressCoversTheWritingOfALargeTable(t *testing.T) {
	testenv.Long(t)
	const side, period = 5000, 7
	dir := t.TempDir()
	var column []byte
	for i := range side {
		column = fmt.Appendln(column, i%period)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "u.csv"), column, 0o600))
	u, err := mapmm.Open(t.Context(), all.Opener{}, filepath.Join(dir, "u.csv"))
	require.NoError(t, err)
	defer func() { require.NoError(t, u.Close()) }()
	target, err := all.Target(filepath.Join(dir, "C.csv"))
	require.NoError(t, err)

	var last mapmm.Progress
	var written, longestStep float64
	_, err = mapmm.Multiply(t.Context(), u, u.T(), target, mapmm.Options{Threads: 2, Progress: func(p mapmm.Progress) {
		if last = p; p.Stage == mapmm.Writing {
			written, longestStep = p.Fraction, max(longestStep, p.Fraction-written)
		}
	}})
	require.NoError(t, err)
	assert.Equal(t, mapmm.Progress{Stage: mapmm.Writing, Fraction: 1, Bytes: 8 * side * side}, last)
	assert.Less(t, longestStep, 0.05)

	var lines [period][]byte
	for i := range lines {
		cells := make([]string, side)
		for j := range cells {
			cells[j] = fmt.Sprint(i * (j % period))
		}
		lines[i] = []byte(strings.Join(cells, ",") + "\n")
	}
	want := sha256.New()
	for i := range side {
		want.Write(lines[i%period])
	}
	assert.Equal(t, hex.EncodeToString(want.Sum(nil)), digestOf(t, dir, "C.csv"))
}

func TestALargeGramMatrixEqualsThoseOfGonumAndNumPy(t *testing.T) {
	testenv.Long(t)
	const rows, cols, band = 10_000, 512, 8
	dir := t.TempDir()
	generateIn(t, dir, map[string]string{"A.npy": "10000x512"})
	newDriver(t, dir, "multiply", "A.npy", "A.npy", "--transpose-b", "-o", "C.npy").succeeds()
	a := mat.NewDense(rows, cols, npyRows(t, filepath.Join(dir, "A.npy"), cols, 0, rows))
	for _, first := range []int{0, rows / 3, rows - band} {
		var want mat.Dense
		want.Mul(a.Slice(first, first+band, 0, cols), a.T())
		assert.True(t, mat.EqualApprox(&want, mat.NewDense(band, rows, npyRows(t, filepath.Join(dir, "C.npy"), rows, first, band)), cols*0x1p-50), first)
	}
	assert.Equal(t, "True\n", testenv.Python(t, `
import os, sys, numpy as np
os.chdir(sys.argv[1])
a, c = np.load("A.npy"), np.load("C.npy", mmap_mode="r")
print(abs(c[::23] - a[::23] @ a.T).max() < 512 * 2.0**-50)`, dir))
}
