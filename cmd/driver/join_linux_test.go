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

	"github.com/mapmm/mapmm/internal/testenv"
)

// An id is written once for each of its pairs, so a part of the result must not hold them.
func TestLongIDsOfPairsStayUnderTheCap(t *testing.T) {
	testenv.Long(t)
	const rows, kept = 1000, 20
	dir, table := t.TempDir(), []byte("text,x\n")
	id := func(i int) string { return fmt.Sprint(strings.Repeat("x", 4000), i) }
	for i := range rows {
		table = fmt.Appendf(table, "%s,%d\n", id(i), i+1)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "A.csv"), table, 0o600))
	for _, output := range []string{"C.csv", "C.parquet"} {
		peakOf(t, dir, 128*mib, "multiply", "A.csv?id=text", "A.csv?id=text", "--transpose-b", "--top-k", fmt.Sprint(kept), "-o", output)
	}
	want := sha256.New()
	_, _ = fmt.Fprintln(want, "row,column,value")
	for i := range rows {
		for j := rows - 1; j >= rows-kept; j-- {
			_, _ = fmt.Fprintf(want, "%s,%s,%d\n", id(i), id(j), (i+1)*(j+1))
		}
	}
	assert.Equal(t, hex.EncodeToString(want.Sum(nil)), digestOf(t, dir, "C.csv"))
}

func TestJoinsStayUnderTheCap(t *testing.T) {
	testenv.Long(t)
	dir := t.TempDir()
	testenv.Python(t, `
import os, sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
os.chdir(sys.argv[1])
np.save("ones.npy", np.ones((50_000, 1), np.float32))
x = np.random.default_rng(0).integers(-3, 4, (20_000, 50)).astype(float)
pq.write_table(pa.table({"name": [f"row {i}" for i in range(len(x))], "x": list(x)}), "x.parquet")
np.save("x.npy", x)`, dir)
	for _, args := range [][]string{
		{"ones.npy", "ones.npy", "--top-k", "2", "--skip-diagonal", "-o", "ones.npz"},
		{"x.parquet?id=name", "x.parquet?id=name", "--threshold", "90", "--top-k", "20000", "-o", "alike.parquet"},
		{"x.npy", "x.npy", "--threshold", "50", "--threads", "16", "-o", "many.npz"},
	} {
		peakOf(t, dir, 128*mib, append([]string{"multiply", "--transpose-b"}, args...)...)
	}
	assert.Equal(t, "right\n", testenv.Python(t, `
import os, sys, numpy as np, scipy.sparse as sp, pyarrow.parquet as pq
os.chdir(sys.argv[1])
ones = sp.load_npz("ones.npz")
assert ones.indices.tolist() == [1, 2, 0, 2] + [0, 1] * 49_998 and (ones.data == 1).all()

x, many, alike = np.load("x.npy"), sp.load_npz("many.npz"), pq.read_table("alike.parquet").to_pandas()
assert many.nnz > 10e6
for start in 0, 9000, 19_500:
    band = x[start : start + 500] @ x.T
    assert (many[start : start + 500].toarray() == band * (band >= 50)).all()
    want = [(f"row {start + i}", f"row {j}", row[j]) for i, row in enumerate(band) for j in sorted(np.flatnonzero(row >= 90), key=lambda j: -row[j])]
    assert list(alike[alike.row.isin({row for row, _, _ in want})].itertuples(index=False, name=None)) == want
print("right")`, dir))
}
