package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mapmm/mapmm/internal/testenv"
	"github.com/mapmm/mapmm/mapmm"
)

func TestALinkRaisesTheRankOfItsTarget(t *testing.T) {
	path := filepath.Join(t.TempDir(), "two.edges")
	require.NoError(t, os.WriteFile(path, []byte("0 1\n"), 0o644))
	ranks, err := pageRank(t.Context(), path, mapmm.Options{})
	require.NoError(t, err)
	// Node 1 has all that node 0 has, and a damped share of that besides.
	assert.InDeltaSlice(t, []float64{1 / (2 + damping), (1 + damping) / (2 + damping)}, ranks, 1e-7)
}

func TestRanksMatchSciPy(t *testing.T) {
	path := testenv.Shared(t, "data", "wiki-Vote.txt")
	var want []float64
	require.NoError(t, json.Unmarshal([]byte(testenv.Python(t, `
import sys, numpy as np, scipy.sparse as sp
source, target = np.loadtxt(sys.argv[1], int).T
n = max(source.max(), target.max()) + 1
degree = np.bincount(source, minlength=n)
links, x = sp.csr_matrix((1 / degree[source], (target, source)), (n, n)), np.full(n, 1 / n)
for _ in range(20):
    x = 0.85 * (links @ x + x[degree == 0].sum() / n) + 0.15 / n
print(x.tolist())`, path)), &want))
	ranks, err := pageRank(t.Context(), path, mapmm.Options{})
	require.NoError(t, err)
	assert.InEpsilonSlice(t, want, ranks, 1e-11)
}
