package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
)

// Some shapes are read in place, some in one box, and some in many with ragged edges.
const saveTensors = `
import os, sys
import numpy as np, scipy.sparse as sp
os.chdir(sys.argv[1])
rng = np.random.default_rng(1)
for n, shape in enumerate([(5, 7), (3, 4, 5), (2, 0, 3), (3, 5, 600), (700, 130, 3), (3, 40001, 2), (7, 1, 90, 11, 13)]):
    t = rng.integers(-99, 99, shape).astype(np.int16)
    names = [f"{n}c.npy", f"{n}f.npy", f"{n}s.npz", f"{n}cz.npz", f"{n}fz.npz"]
    for save, name, order in zip([np.save, np.save, np.savez, np.savez_compressed, np.savez_compressed], names, "CFCCF"):
        save(name, t.copy(order))
    if 0 < t.size < 100:
        names.append(f"{n}coo.npz")
        sp.save_npz(names[-1], sp.coo_array(t))
    for mode, size in enumerate(shape):
        cols = int(np.prod(shape[:mode] + shape[mode + 1:]))
        np.save(f"{n}-{mode}.npy", np.ascontiguousarray(np.moveaxis(t, mode, 0).reshape(size, cols), dtype=float))
        for name in names:
            print(f"{name}?mode={mode + 1} {n}-{mode}.npy")
`

func TestArraysUnfoldAlongAnyModeAsInNumPy(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for line := range strings.Lines(testenv.Python(t, saveTensors, dir)) {
		var descriptor, reference string
		_, err := fmt.Sscan(line, &descriptor, &reference)
		require.NoError(t, err, line)
		newDriver(t, dir, "convert", descriptor, "-o", "got.npy").succeeds()
		requireSameFile(t, filepath.Join(dir, reference), filepath.Join(dir, "got.npy"), descriptor)
	}
}

func requireSameFile(t *testing.T, want, got, what string) {
	t.Helper()
	wanted, err := os.ReadFile(want)
	require.NoError(t, err)
	found, err := os.ReadFile(got)
	require.NoError(t, err)
	require.True(t, bytes.Equal(wanted, found), "%s differs from its reference", what)
}

func TestSystemDSRowsAndTensorsEqualTheirReferences(t *testing.T) {
	dir, samples := t.TempDir(), testenv.Shared(t, "systemds", "samples")
	for _, c := range [][2]string{
		{"small.libsvm", "small.npy"}, {"small_default.libsvm", "small.npy"},
		{"tensor_2x3x4.ijv", "tensor.npy"}, {"tensor_2x3x4.ijv?mode=2", "tensor.npy?mode=2"}, {"tensor_2x3x4.ijv?mode=3", "tensor.npy?mode=3"},
	} {
		newDriver(t, dir, "convert", filepath.Join(samples, c[0]), "-o", "got.npy").succeeds()
		newDriver(t, dir, "convert", filepath.Join(samples, "npy", c[1]), "-o", "want.npy").succeeds()
		requireSameFile(t, filepath.Join(dir, "want.npy"), filepath.Join(dir, "got.npy"), c[0])
	}
}

// Train and test files have different widths, and tools disagree on what to do about it.
func TestLibsvmMeetsLongerWeights(t *testing.T) {
	dir, path := t.TempDir(), testenv.Shared(t, "data", "transfusion_W2.libsvm")
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bare.libsvm"), content, 0o600))
	weights, indices, count := "%%MatrixMarket matrix array real general\n124 1\n", 0, 0
	for i := range 124 {
		weights += fmt.Sprintln(i + 1)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "w.mtx"), []byte(weights), 0o600))
	for field := range strings.FieldsSeq(string(content)) {
		var index int
		if _, err := fmt.Sscanf(field, "%d:1", &index); err == nil {
			indices, count = indices+index, count+1
		}
	}

	newDriver(t, dir, "multiply", "bare.libsvm", "w.mtx", "-o", "y.npy").fails(1, "bare.libsvm has no index 0 and none above 119.* 124 .*base=1.*base=0.*")
	for descriptor, want := range map[string]int{path: indices, "bare.libsvm?base=1": indices, "bare.libsvm?base=0": indices + count} {
		newDriver(t, dir, "multiply", descriptor, "w.mtx", "-o", "y.npy").succeeds()
		require.Equal(t, figure(want), decoded[inspected](t, dir, "inspect", "y.npy").Sum, descriptor)
	}
}

// The graph's rows are skewed, so threads get shares of very different lengths.
func TestASquaredGraphEqualsSciPysOnAnyThreads(t *testing.T) {
	t.Parallel()
	dir, path := t.TempDir(), testenv.Shared(t, "data", "wiki-Vote.txt")
	newDriver(t, dir, "multiply", path, path, "-o", "1.npz").fails(1, ".*add format=edges.*")
	for _, threads := range []string{"1", "4"} {
		newDriver(t, dir, "multiply", path+"?format=edges", path+"?format=edges", "--threads", threads, "-o", threads+".npz").succeeds()
	}
	requireSameFile(t, filepath.Join(dir, "1.npz"), filepath.Join(dir, "4.npz"), "the product on 4 threads")
	const differences = `
import sys, numpy as np, scipy.sparse as sp
i, j = np.loadtxt(sys.argv[1], dtype=int).T
a = sp.csr_array((np.ones(len(i)), (i, j)), shape=[max(i.max(), j.max()) + 1] * 2)
print((a @ a != sp.load_npz(sys.argv[2])).nnz)`
	require.Equal(t, "0\n", testenv.Python(t, differences, path, filepath.Join(dir, "4.npz")))
}
